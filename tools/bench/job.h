/* One case of a suite, and the quality at which dctile codes it. */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H

#include "report.h"

/* The peers code at this quality, and dctile at the lowest that has at least their PSNR. */
enum {
    JPEG_QUALITY = 90
};

typedef struct job {
    frame *source;
    dctile_tune tune;
    int effort;
    dctile_backend backend;
    size_t iterations;
    double quality;   /* fixed by the user, or NaN */
    double psnr;      /* the user's target in place of JPEG's, or NaN */
    double max_error; /* the user's bound in place of a quality, or NaN */
} job;

extern const char *const tuning_names[TUNINGS];

/* The job's options, with the quality left at its default. */
dctile_encode_options job_options(const job *task);

/* A row about dctile with the job's frame, tuning and effort. */
subject job_subject(const job *task);

/* The user's, or else that of JPEG. NaN if there is neither. */
double job_target_psnr(const job *task);

/* The job's options at the user's quality, or else at the lowest that reaches the target PSNR. */
dctile_encode_options job_options_matched(const job *task);

/* The job's options at the lowest quality that takes at least this many bytes. */
dctile_encode_options job_options_of_size(const job *task, double bytes);

#endif
