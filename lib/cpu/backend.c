/* Opening and closing a CPU back end. */
#include <sched.h>

#include "config.h"
#include "cpu/vector/vector.h"

static void close_cpu(void *self) {
    cpu_context *cpu = self;
    for (int i = 0; i < cpu->threads && cpu->workers; i++) {
        free(cpu->workers[i].units.data);
        free(cpu->workers[i].plain.data);
    }
    for (int i = 0; i < slot_count(cpu->threads) && cpu->slots; i++)
        free(cpu->slots[i].data);
    for (int i = 0; i < cpu->slice_count; i++)
        free(cpu->slices[i].data);
    free(cpu->workers);
    free(cpu->slots);
    free(cpu->lookup);
    free(cpu->slices);
    free(cpu->chroma.data);
    free(cpu->unscaled.data);
    free(cpu);
}

/* Takes the vector stages where the build and the processor have them. False without memory. */
static bool choose_stages(cpu_context *cpu, dctile_backend kind) {
    cpu->stages = &dcti_reference_stages;
    if (kind == DCTILE_BACKEND_REFERENCE)
        return true;
#ifdef HAVE_VECTOR_STAGES
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2"))
        return true;
#endif
    cpu->lookup = aligned_alloc(CACHE_LINE, sizeof *cpu->lookup);
    if (!cpu->lookup)
        return false;
    dcti_make_shortcuts(cpu->rules, cpu->lookup);
    cpu->stages = &dcti_vector_stages;
#endif
    return true;
}

/* A container or a batch job may have only a few of the machine's processors. */
static int allowed_processors(void) {
    cpu_set_t allowed;
    /* That fails where the machine has more of them than the set holds. */
    return sched_getaffinity(0, sizeof allowed, &allowed) ? MAX_THREADS : CPU_COUNT(&allowed);
}

dctile_status dcti_cpu_open(const dctile_context_options *options, const tables *shared,
                            const backend **calls, void **self) {
    static const backend cpu_calls = {.close = close_cpu,
                                      .encode_setup = dcti_cpu_encode_setup,
                                      .encode = dcti_cpu_encode,
                                      .decode = dcti_cpu_decode,
                                      .transform = dcti_cpu_transform};
    cpu_context *cpu = aligned_alloc(CACHE_LINE, sizeof *cpu);
    *calls = &cpu_calls;
    *self = cpu;
    if (!cpu)
        return DCTILE_ERROR_MEMORY;
    memset(cpu, 0, sizeof *cpu);
    const int threads = options->threads ? options->threads : allowed_processors();
    cpu->rules = shared;
    cpu->threads = clamp_int(threads, 1, MAX_THREADS);
    cpu->workers = calloc((size_t)cpu->threads, sizeof *cpu->workers);
    cpu->slots = calloc((size_t)slot_count(cpu->threads), sizeof *cpu->slots);
    return cpu->workers && cpu->slots && choose_stages(cpu, options->backend) ? DCTILE_OK
                                                                              : DCTILE_ERROR_MEMORY;
}

bool dcti_reserve_units(byte_buffer *buffer, size_t skip, int count, size_t pairs,
                        unit_list *units) {
    if (!reserve(buffer, skip + unit_list_bytes(count, pairs)))
        return false;
    units->heads = (unit_head *)(buffer->data + skip);
    units->first = (uint32_t *)(units->heads + count);
    units->pairs = units->first + count;
    return true;
}
