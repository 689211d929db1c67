/* What encode, decode and filter share: IN to OUT, or many inputs to a folder. */
#ifndef DCTILE_PIPELINE_CONVERT_H
#define DCTILE_PIPELINE_CONVERT_H

#include "pipeline.h"
#include "tools/commands/commands.h"

typedef struct conversion {
    source_kind reads;
    bool writes_coded;
    /* The type to write where neither --format nor OUT's name gives one. */
    const file_type *(*natural_type)(const source *frames, const frame_slot *first);
    /* NULL, or what sizes a frame's pixels for that type. */
    bool (*prepare)(const settings *chosen, const file_type *type, frame_slot *slot, problem *why);
    coding_step *code;
} conversion;

/* Converts one of the operands, with the settings of the chooser. */
bool convert_file(const conversion *kind, chooser *choice, int place, problem *why);

/* A failed input is reported, and the others are still converted. */
exit_status convert_files(const conversion *kind, const settings *chosen);

#endif
