/* Converts a tree of folders into another of the same shape. */
#ifndef DCTILE_PIPELINE_TREE_H
#define DCTILE_PIPELINE_TREE_H

#include "convert.h"

/* Whether the operands are one folder and its output. */
bool is_tree(const settings *chosen);

/* It goes on past a bad file, and lists those at the end. It leaves alone what an earlier run has
 * converted, unless --force is given. */
exit_status convert_tree(const conversion *kind, const settings *chosen);

#endif
