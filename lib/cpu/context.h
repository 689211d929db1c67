/* A CPU back end's own state, and its entries. */
#ifndef DCTILE_CPU_CONTEXT_H
#define DCTILE_CPU_CONTEXT_H

#include "cpu/scratch.h"
#include "cpu/stages.h"
#include "plan/backend.h"

/* The weights of a plan and of all like it. Size plays no part in them, so a context has few. */
typedef struct weight_table {
    _Alignas(CACHE_LINE) float weights[MAX_PLANES][WEIGHED_SIZES][TILE_AREA];
    encode_plan plan;
    struct weight_table *next;
} weight_table;

typedef struct cpu_context {
    const cpu_stages *stages;
    const tables *rules;
    shortcuts *lookup; /* NULL for the reference */
    thread_pool *pool;
    scratch_store store;
    weight_table *weights;
} cpu_context;

/* Makes the table if the context has none for such a plan. NULL without memory. */
const weight_table *dcti_cpu_weights(cpu_context *cpu, const encode_plan *plan);

dctile_status dcti_cpu_encode(void *self, const encode_call *call);
dctile_status dcti_cpu_decode(void *self, const decode_call *call);
dctile_status dcti_cpu_transform(void *self, const transform_call *call);

/* The fastest that the build and the processor have. Those of 16 lanes count only if `lanes` is so
 * many. */
const cpu_stages *dcti_best_stages(int lanes);

/* Surveys the job's pixels, if the plan asks for that. */
survey dcti_cpu_survey(const cpu_context *cpu, const frame_job *job, const encode_plan *plan);

/* Decodes the slices that have just been coded for a job, by a plan that measures, and gives their
 * squared error against its input. False without memory. */
bool dcti_cpu_measure(cpu_context *cpu, const frame_job *job, const decode_plan *check,
                      scratch_buffer *const *slices, uint64_t max_memory, frame_error *error);

#endif
