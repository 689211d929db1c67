/* Bytes to a file or a pipe. A file takes its name only once it is complete, so a failure leaves
 * what was there before. Pipes and devices are written directly. */
#ifndef DCTILE_IO_OUTPUT_H
#define DCTILE_IO_OUTPUT_H

#include "messages.h"

typedef struct output output;

/* Makes interrupts remove unfinished files, and a closed pipe or a file size limit an ordinary
 * error. Call it before any thread starts. */
void output_guard_signals(void);

/* Opens a path, or standard output for "-". Returns NULL on failure. */
output *output_open(const char *path, problem *why);

const char *output_name(const output *out);

/* Whether the bytes go to a pipe, a device or standard output. */
bool output_is_stream(const output *out);

bool output_write(output *out, const void *data, size_t size, problem *why);

/* Frees `out`, which may be NULL. With `keep` the file takes its name; without, it is removed and
 * *why is left alone. Returns whether it was kept. */
bool output_close(output *out, bool keep, problem *why);

#endif
