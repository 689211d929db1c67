/* Names such as shot%04d.png, which stand for a sequence of files. */
#ifndef DCTILE_IO_NUMBERED_H
#define DCTILE_IO_NUMBERED_H

#include "messages.h"

#include <stdint.h>

/* Without a suffix, it is the name of one file, whatever it holds. */
typedef struct numbered_name {
    const char *path;   /* the caller's */
    int prefix;         /* the bytes before the % */
    int digits;         /* the fewest */
    const char *suffix; /* what follows the d */
} numbered_name;

/* Numbered if the last part of the path holds %d or %0Nd, and no file has that very name. */
numbered_name numbered_parse(const char *path);

void numbered_path(const numbered_name *name, uint64_t number, char path[PATH_MAX]);

/* Finds the lowest and highest numbers among the files that exist. False if there are none, or if
 * the sequence seems to go on under names that are padded otherwise. */
bool numbered_range(const numbered_name *name, uint64_t *first, uint64_t *last, problem *why);

/* Calls `visit` for each of the files that exist, in no order, until it is false. */
bool numbered_visit(const numbered_name *name, bool (*visit)(const char *path, problem *why),
                    problem *why);

#endif
