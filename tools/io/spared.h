/* The files that this run must not overwrite: its inputs, and what it has written. They are known
 * by device and inode, whatever names or links lead to them. */
#ifndef DCTILE_IO_SPARED_H
#define DCTILE_IO_SPARED_H

#include "numbered.h"

#include <sys/stat.h>

/* Adds the files that each of these names stands for. A name may be numbered, or "-". */
bool spare_inputs(char *const *paths, int count, problem *why);

/* False, with errno set, without memory. */
bool spare_output(const struct stat *file);

bool is_input(const struct stat *file);

/* False, with the cause, if the file is spared. */
bool check_not_spared(const char *name, const struct stat *file, problem *why);

/* The same for every file that exists of a numbered name. */
bool check_none_spared(const numbered_name *name, problem *why);

void forget_spared(void);

#endif
