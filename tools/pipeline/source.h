/* The frames that --frames chooses from an input of any type. */
#ifndef DCTILE_PIPELINE_SOURCE_H
#define DCTILE_PIPELINE_SOURCE_H

#include "coded_reader.h"
#include "coder.h"

typedef enum source_kind {
    SOURCE_PICTURES, /* dctile frames in a container are decoded */
    SOURCE_CODED,    /* dctile frames */
    SOURCE_HEADERS,  /* the same, passing over all but the headers */
    SOURCE_ANY,      /* either, as they come */
} source_kind;

typedef struct source {
    const settings *chosen;
    source_kind kind;
    const char *name;
    picture_reader *reader;
    const file_type *type;
    bool is_coded; /* so are the frames that it delivers */
    coded_reader coded;
    coder decoder;      /* for SOURCE_PICTURES */
    bool may_be_empty;  /* set this if it is no fault that --frames chooses nothing */
    uint64_t next;      /* the number of the frame that follows */
    uint64_t delivered; /* the frames handed out */
    bool has_sought;    /* once only, since the index may lead back to the first frame */
    bool warned;        /* of samples above the depth */
    atomic_bool cancel; /* ends a wait on a pipe, from another thread */
} source;

/* Call source_close() whatever the result. */
bool source_open(source *frames, const char *path, source_kind kind, const settings *chosen,
                 problem *why);

/* The first call never gives READ_END: an input without a chosen frame is a failure. */
read_result source_next(source *frames, frame_slot *slot, problem *why);

/* After a frame, an estimate of those still to come; FRAMES_UNKNOWN where nothing tells. */
uint64_t source_frames_left(const source *frames);

/* Whether --frame-rate replaces the times that the input has. */
bool source_is_retimed(const source *frames, const frame_slot *slot);

void source_close(source *frames);

#endif
