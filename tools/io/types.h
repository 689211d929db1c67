/* The types of file: how each is recognised, read and written. One table has a row for each. */
#ifndef DCTILE_IO_TYPES_H
#define DCTILE_IO_TYPES_H

#include "formats.h"

/* For messages. */
#define EXTENSIONS_WRITTEN ".png, .y4m, .mkv, .yuv, .rgb or .raw"
#define EXTENSIONS_CODED ".dcti, .mov or .mkv"

struct file_type {
    const char *phrase;     /* such as "a JPEG" */
    const char *extensions; /* each between dots; new files get the first */
    const char *magic;      /* NULL if there is none, or it is too short to trust */
    size_t offset;          /* of the magic */

    const char *name;  /* as --format spells it; NULL if dctile does not write it */
    const char *muxer; /* libavformat's, for a container that dctile writes */
    bool coded;        /* dctile's own frames can be written to it */
    bool pixels;       /* decoded frames can */
    bool bare;         /* it holds samples alone, in any layout, as --size and --pix-fmt say */
    bool one_frame;    /* more go to numbered files, or down a pipe */
    bool has_rate;

    bool (*begin)(file_reading *file, problem *why);                /* or NULL */
    read_result (*look_ahead)(file_reading *file, problem *why);    /* whether a frame follows */
    bool (*read)(file_reading *file, picture *frame, problem *why); /* NULL passes over it */
    void (*end)(file_reading *file);                                /* or NULL */

    dctile_layout (*layout_for)(const dctile_info *info); /* to decode to; NULL for the usual one */
    uint32_t (*depth_for)(const dctile_shape *shape);     /* to write; NULL for any */
    bool (*write)(file_writing *file, const picture *frame, uint64_t number, problem *why);
};

/* These give NULL if there is none. The extension may be in either case. Bare samples have no
 * signature. */
const file_type *type_named(const char *name);
const file_type *type_of_path(const char *path);
const file_type *type_of_content(dctile_bytes head);

/* For what only FFmpeg can tell. */
const file_type *unknown_type(void);

/* An output_rules.check, which keeps a file of another type from being replaced. */
bool check_same_type(const output_rules *rules, const char *path, dctile_bytes head, problem *why);

#endif
