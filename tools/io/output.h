/* Bytes to a file or a pipe. A file takes its name only once it is complete, so a failure leaves
 * what was there before. A recording cannot be made again, so it takes its name with its first
 * frame and keeps every whole one. Pipes and devices are written directly. */
#ifndef DCTILE_IO_OUTPUT_H
#define DCTILE_IO_OUTPUT_H

#include "messages.h"

#include <dctile.h>

typedef struct output output;
typedef struct file_type file_type;

enum {
    SNIFF_BYTES = 20, /* tell a file's type, and reach a PNG's IHDR even after a transfer as text */
};

typedef struct output_rules {
    const file_type *type;
    bool coded; /* the frames are dctile's own */
    /* Is asked, with its first SNIFF_BYTES, whether an older file may be replaced. */
    bool (*check)(const struct output_rules *rules, const char *path, dctile_bytes head,
                  problem *why);
    bool recording;
    bool force; /* a file of another type may be replaced, and one that a recording follows */
} output_rules;

/* Opens a path, or standard output for "-". Returns NULL on failure. */
output *output_open(const char *path, output_rules rules, problem *why);

const char *output_name(const output *out);

/* Whether the bytes go to a pipe, a device or standard output. */
bool output_is_stream(const output *out);

bool output_write(output *out, const void *data, size_t size, problem *why);

/* Where the next bytes go, in a file. */
bool output_seek(output *out, uint64_t position, problem *why);

/* Says that the bytes so far are whole frames, and how many more. */
bool output_end_frames(output *out, uint64_t frames, problem *why);

/* Frees `out`, which may be NULL. With `keep` the file takes its name. Without, it is removed, or
 * if it is a recording cut back to whole frames, and *why is left alone. True if all of it was
 * kept. */
bool output_close(output *out, bool keep, problem *why);

/* Does that to every open file, from any thread, for a process that is about to die. Other threads
 * that then touch a file wait for good. */
void output_abandon_all(void);

#endif
