/* The types of file: how each is recognised, read and written. One table has a row for each. */
#ifndef DCTILE_IO_TYPES_H
#define DCTILE_IO_TYPES_H

#include "formats.h"

/* For messages. */
#define TYPES_READ "PNG, Y4M, raw video and .dcti"
#define EXTENSIONS_WRITTEN ".png, .y4m, .yuv, .rgb or .raw"

struct file_type {
    const char *phrase;     /* such as "a JPEG" */
    const char *extensions; /* each between dots; new files get the first */
    const char *magic;      /* NULL if there is none, or it is too short to trust */
    size_t offset;          /* of the magic */

    /* The rest is for the types that dctile reads and writes. */
    const char *name; /* as --format spells it */
    bool coded;       /* its frames are dctile's own, which the pipeline reads and writes itself */
    bool bare;        /* it holds samples alone, in any layout, as --size and --pix-fmt say */
    bool one_frame;   /* more go to numbered files, or down a pipe */
    bool has_rate;

    bool (*begin)(file_reading *file, problem *why);                /* or NULL */
    read_result (*look_ahead)(file_reading *file, problem *why);    /* whether a frame follows */
    bool (*read)(file_reading *file, picture *frame, problem *why); /* NULL passes over it */

    dctile_layout (*layout_for)(const dctile_info *info); /* to decode to; NULL for the usual one */
    uint32_t (*depth_for)(const dctile_shape *shape);     /* to write; NULL for any */
    bool (*write)(file_writing *file, const picture *frame, uint64_t number, problem *why);
};

/* These give NULL if there is none. The extension may be in either case. Bare samples have no
 * signature. */
const file_type *type_named(const char *name);
const file_type *type_of_path(const char *path);
const file_type *type_of_content(dctile_bytes head);

/* An output_rules.check, which keeps a file of another type from being replaced. */
bool check_same_type(const file_type *type, const char *path, dctile_bytes head, problem *why);

#endif
