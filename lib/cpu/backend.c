/* Opening and closing a CPU back end. */
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "config.h"
#include "cpu/context.h"
#include "cpu/reference/reference.h"
#include "cpu/vector/vector.h"

static void close_cpu(void *self) {
    cpu_context *cpu = self;
    dcti_free_store(&cpu->store);
    for (weight_table *table = cpu->weights, *next; table; table = next) {
        next = table->next;
        free(table);
    }
    free(cpu->lookup);
    free(cpu);
}

#if defined HAVE_VECTOR_STAGES && defined __x86_64__
/* Not every compiler has a name for it in __builtin_cpu_supports(). */
static bool has_f16c(void) {
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && c & bit_F16C;
}

/* VBMI also leaves out the first processors with AVX-512, which slowed down to run it. */
const cpu_stages *dcti_best_stages(int lanes) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_f16c() ||
        !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2"))
        return &dcti_reference_stages;
    return lanes >= 16 && __builtin_cpu_supports("avx512vbmi") &&
                   __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")
               ? &dcti_wide_stages
               : &dcti_vector_stages;
}
#else
const cpu_stages *dcti_best_stages(int lanes) {
    (void)lanes;
#ifdef HAVE_VECTOR_STAGES
    return &dcti_vector_stages;
#else
    return &dcti_reference_stages;
#endif
}
#endif

/* False without memory. */
static bool choose_stages(cpu_context *cpu, dctile_backend kind) {
    cpu->stages =
        kind == DCTILE_BACKEND_REFERENCE ? &dcti_reference_stages : dcti_best_stages(INT32_MAX);
    if (cpu->stages == &dcti_reference_stages)
        return true;
#ifdef HAVE_VECTOR_STAGES
    cpu->lookup = aligned_alloc(CACHE_LINE, sizeof *cpu->lookup);
    if (!cpu->lookup)
        return false;
    dcti_make_shortcuts(cpu->rules, cpu->lookup);
#endif
    return true;
}

dctile_status dcti_cpu_open(const dctile_context_options *options, const tables *shared,
                            thread_pool *pool, const backend **calls, void **self) {
    static const backend cpu_calls = {.close = close_cpu,
                                      .encode = dcti_cpu_encode,
                                      .decode = dcti_cpu_decode,
                                      .transform = dcti_cpu_transform};
    cpu_context *cpu = malloc(sizeof *cpu);
    *calls = &cpu_calls;
    *self = cpu;
    if (!cpu)
        return DCTILE_ERROR_MEMORY;
    *cpu = (cpu_context){.rules = shared, .pool = pool, .store = EMPTY_STORE};
    return choose_stages(cpu, options->backend) ? DCTILE_OK : DCTILE_ERROR_MEMORY;
}

const weight_table *dcti_cpu_weights(cpu_context *cpu, const encode_plan *plan) {
    weight_table *table = cpu->weights;
    while (table && !dcti_same_weights(&table->plan, plan))
        table = table->next;
    if (table)
        return table;
    table = aligned_alloc(CACHE_LINE, sizeof *table);
    if (!table)
        return NULL;
    for (int p = 0; p < plan->grid.planes; p++)
        for (int size = 0; size < WEIGHED_SIZES; size++)
            for (int i = 0; i < TILE_AREA; i++)
                table->weights[p][size][i] =
                    dcti_coefficient_weight(plan, p, size, i / TILE, i % TILE);
    table->plan = *plan;
    table->next = cpu->weights;
    return cpu->weights = table;
}
