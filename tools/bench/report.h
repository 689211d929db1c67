/* The benchmark's output: a table on standard output, and the same figures as CSV. Each row is
 * flushed, so that a later crash loses none, and a child process can add its own. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "frames.h"

/* What a row is about. A number that does not apply is NaN. */
typedef struct subject {
    const char *codec;
    const frame *source;
    char setting[40];
    double quality;
    double bytes; /* coded, of the whole batch */
    double psnr;
} subject;

typedef struct figure {
    const char *name; /* ends with the unit */
    double value;
} figure;

/* A subject with no setting and no numbers. */
subject subject_of(const char *codec, const frame *source);

/* Appends to the setting. */
void subject_note(subject *row, const char *format, ...) __attribute__((format(printf, 2, 3)));

void report_to_csv(const char *path);
void report_begin(const char *suite, const char *summary, const char *device);
void report_row(const subject *row, const figure *figures, size_t count);

/* REPORT(&row, {"name_ms", value}, ...) */
#define REPORT(row, ...)                                                                           \
    report_row((row), (const figure[]){__VA_ARGS__}, COUNT_OF(((const figure[]){__VA_ARGS__})))

#endif
