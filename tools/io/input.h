/* Bytes from a file or a pipe, with look-ahead, so that content can be examined without seeking. */
#ifndef DCTILE_IO_INPUT_H
#define DCTILE_IO_INPUT_H

#include "messages.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct input {
    char name[PATH_MAX]; /* for messages */
    int descriptor;
    bool regular;
    uint64_t size;     /* of a regular file, from where reading began */
    uint64_t position; /* the bytes consumed */
    int error;         /* the errno that ended reading, or 0 */
    int threads;       /* that may share a large read; set it after opening */
    const atomic_bool *cancel;
    bool draining; /* an interrupt has come, and only `undrained` more bytes are to be read */
    int undrained;
    bool ended; /* a read has found the end, which stays the end even if the file grows */
    uint8_t *buffer;
    size_t start, end, capacity;
} input;

/* Opens a path, or standard input for "-". Once *cancel is true, a wait on a pipe ends with an
 * error; cancel may be NULL. Call input_close() whatever the result. */
bool input_open(input *in, const char *path, const atomic_bool *cancel, problem *why);
void input_close(input *in);

/* These three return how many of `size` bytes there were: fewer at the end, or with `error` set. */

/* Leaves the bytes unconsumed at *data, until the next call. Memory grows only as bytes arrive. */
size_t input_peek(input *in, size_t size, const uint8_t **data);
size_t input_read(input *in, void *data, size_t size);
uint64_t input_skip(input *in, uint64_t size);

/* Like input_read(), but on a pipe it waits only for the first byte. */
size_t input_read_some(input *in, void *data, size_t size);

/* In a regular file. */
bool input_seek(input *in, uint64_t position);

/* Whether the command is recording into this file. */
bool input_is_recorded(const input *in);

/* Whether reading has met the end of a file that is still being recorded, so that a frame which
 * seems cut short is only unfinished. */
bool input_is_growing(const input *in);

/* False, with the cause, if reading has failed. */
bool input_check(const input *in, problem *why);

/* Explains a frame of which only `got` bytes of `size` came. Returns false. */
bool input_cut_short(const input *in, uint64_t frame, uint64_t got, uint64_t size, problem *why);

#endif
