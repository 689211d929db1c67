/* Lists the pictures and clips of a tree of folders, and makes the same folders under another. */
#ifndef DCTILE_PIPELINE_WALK_H
#define DCTILE_PIPELINE_WALK_H

#include "tools/io/types.h"

typedef struct tree_file {
    char *path;
    char *folder;     /* that it goes to, with a slash at the end */
    bool shares_stem; /* with another of its folder, as a.png does with a.jpg */
    char *failure;    /* NULL, or why it or its folder could not be converted */
} tree_file;

/* Start from {0}. */
typedef struct tree_listing {
    tree_file *files;
    size_t count;
    size_t others; /* files of no type that is wanted */
    byte_buffer room;
} tree_listing;

/* With `coded`, it lists the types that hold dctile frames, and otherwise those that hold pictures.
 * Links are followed, and hidden files left out. What cannot be entered is listed with a failure.
 */
bool walk_tree(char *from, const char *to, bool coded, tree_listing *listing, problem *why);

void free_listing(tree_listing *listing);

#endif
