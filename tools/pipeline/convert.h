/* What encode, decode and filter share: IN to OUT, or many inputs to a folder. */
#ifndef DCTILE_PIPELINE_CONVERT_H
#define DCTILE_PIPELINE_CONVERT_H

#include "pipeline.h"
#include "tools/commands/commands.h"

/* What a conversion's step is given as its job. */
typedef struct conversion_job {
    const settings *chosen;
    file_type output_type;
} conversion_job;

typedef struct conversion {
    source_kind reads;
    bool writes_coded;
    /* For pictures: the type to write where neither --format nor OUT's name gives one. */
    file_type (*natural_type)(const source *frames, const frame_slot *first);
    coding_step *code;
} conversion;

/* A failed input is reported, and the others are still converted. */
exit_status convert_files(const conversion *kind, const settings *chosen);

#endif
