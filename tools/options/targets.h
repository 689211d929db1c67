/* The names of the files that a conversion writes. */
#ifndef DCTILE_OPTIONS_TARGETS_H
#define DCTILE_OPTIONS_TARGETS_H

#include "options.h"

/* Whether the last operand is a folder, or ends in a slash to ask for one. */
bool target_is_folder(const settings *chosen);

/* The length of a file's name without its extension. A leading dot begins no extension. */
size_t stem_length(const char *name);

/* For qsort(), on paths: by their last parts, without the extensions. */
int compare_stems(const void *a, const void *b);

/* Checks the operands before anything is written. A failure is wrong usage. */
bool check_targets(const settings *chosen, bool writes_coded, bool joins, problem *why);

/* Creates OUT if it is a folder, and keeps the inputs from being overwritten. */
bool prepare_targets(const settings *chosen, problem *why);

/* The type of file that --format or OUT's name asks for, or NULL. */
const file_type *requested_type(const settings *chosen);

/* OUT itself, or in a folder the input's name with the type's extension. `target` points into
 * `path`. */
bool target_path(const settings *chosen, const char *input_path, const file_type *type,
                 bool many_frames, char path[PATH_MAX], numbered_name *target, problem *why);

#endif
