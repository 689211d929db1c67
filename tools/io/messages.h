/* Errors and warnings. Names and metadata are kept raw and made harmless when they are printed. */
#ifndef DCTILE_IO_MESSAGES_H
#define DCTILE_IO_MESSAGES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

/* Why a call failed: the file and the cause. */
typedef struct problem {
    char text[2 * PATH_MAX];
} problem;

void problem_set(problem *why, const char *format, ...) PRINTF_LIKE(2);

/* Records the cause and is false, for `return FAIL(why, ...)`. */
#define FAIL(why, ...) (problem_set((why), __VA_ARGS__), false)

/* Prints one line on standard error, after the program's name. */
void report(const char *format, ...) PRINTF_LIKE(1);

/* Prints text with control characters and bytes that are not UTF-8 spelled as \xNN. */
void print_text(FILE *stream, const char *text);

/* Prints text as a JSON string. Bytes that are not UTF-8 become U+FFFD. */
void print_json_string(FILE *stream, const char *text);

/* Shows a line on standard error that the next one, or the next report, replaces. NULL clears. */
void show_status(const char *line);

#endif
