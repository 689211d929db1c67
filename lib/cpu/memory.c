/* Keeping within max_memory: how many threads a frame has room for.
 *
 * What a thread holds depends on the non-zero levels of its slice, from almost nothing to six
 * bytes a sample. Buffers are sized for the most and cost only what has been written, so whenever
 * the number of threads changes, their pages go back to the system. */
#include <sys/mman.h>
#include <unistd.h>

#include "cpu/cpu.h"
#include "plan/layout.h"

enum {
    MOVE_BYTES = 1 << 20,
};

void dcti_discard(const void *data, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = -(uintptr_t)data % page;
    if (size >= lead + page)
        madvise((uint8_t *)data + lead, (size - lead) / page * page, MADV_DONTNEED);
}

void dcti_move(uint8_t *to, uint8_t *from, size_t size) {
    for (size_t at = 0; at < size; at += MOVE_BYTES) {
        const size_t part = size - at < MOVE_BYTES ? size - at : MOVE_BYTES;
        memcpy(to + at, from + at, part);
        dcti_discard(from + at, part);
    }
}

void dcti_discard_buffer(const byte_buffer *buffer) {
    dcti_discard(buffer->data, buffer->capacity);
}

static void discard_workers(const cpu_context *cpu) {
    for (int i = 0; i < cpu->threads; i++) {
        dcti_discard_buffer(&cpu->workers[i].units);
        dcti_discard_buffer(&cpu->workers[i].plain);
    }
}

void dcti_discard_scratch(const cpu_context *cpu) {
    discard_workers(cpu);
    for (int i = 0; i < slot_count(cpu->threads); i++)
        dcti_discard_buffer(&cpu->slots[i]);
}

/* ---- Encoding ---- */

/* The bytes that a level takes in a thread: a pair, a symbol and raw bits. A PSNR target has the
 * decoder hold them as well. */
static double held_bytes(const encode_plan *plan) {
    return (sizeof(uint32_t) + 1 + plan->header.shape.depth / 8.0) * (1 + plan->goal.wants_psnr);
}

/* And in the frame. */
static double coded_bytes(const encode_plan *plan) {
    return (double)noise_bits(&plan->header.shape) / 8;
}

size_t dcti_encoder_scratch(const cpu_context *cpu, const encode_plan *plan) {
    return (size_t)(cpu->encoders * held_bytes(plan) * (double)cpu->most_held);
}

/* What the decoder holds, on however few threads, to measure for a PSNR target. */
static double measuring_bytes(const encode_plan *plan, size_t levels) {
    const frame_header *header = &plan->header;
    if (!plan->goal.wants_psnr)
        return 0;
    const int units = slice_units(&plan->grid, header->slice_rows, 0);
    const size_t slot =
        unit_list_bytes(units, levels) + (header->filtered ? units * sizeof(float[TILE_AREA]) : 0);
    return (double)(slot * (size_t)min_int(slot_count(1), header->slices) +
                    (converts_to_rgb(&plan->check) ? dcti_chroma_bytes(&plan->grid) : 0));
}

/* The levels that a slice may have with so many threads. */
static double fitting_levels(const encode_plan *plan, double room, int threads) {
    return room / (threads * held_bytes(plan) + plan->header.slices * coded_bytes(plan));
}

bool dcti_encoder_is_cramped(const encode_plan *plan, uint64_t limit, size_t levels) {
    return limit &&
           fitting_levels(plan, (double)limit - measuring_bytes(plan, levels), 1) < (double)levels;
}

size_t dcti_fit_encoders(cpu_context *cpu, const encode_plan *plan, uint64_t limit,
                         size_t expected) {
    const double room = (double)limit - measuring_bytes(plan, expected);
    double levels = INFINITY;
    int threads = min_int(cpu->threads, plan->header.slices);
    for (; limit && threads > 1; threads--) {
        levels = fitting_levels(plan, room, threads);
        if (levels >= (double)expected)
            break;
    }
    const size_t allowed = limit && threads > 1 ? (size_t)fmin(levels, UINT32_MAX) : SIZE_MAX;
    if (limit && (threads != cpu->encoders || cpu->most_held > allowed)) {
        discard_workers(cpu);
        for (int i = 0; i < cpu->slice_count; i++)
            if (cpu->slices[i].size == 0)
                dcti_discard_buffer(&cpu->slices[i]);
        cpu->most_held = 0;
    }
    cpu->encoders = threads;
    return allowed;
}

/* ---- Decoding ---- */

uint64_t dcti_decoder_bytes(int threads, const phased_work *job, slice_needs each) {
    const int slots = job->waits_from < job->phases ? slot_count(threads) : threads;
    return (uint64_t)threads * each.worker +
           (uint64_t)min_int(slots, job->items.end - job->items.begin) * each.slot;
}

int dcti_fit_decoders(cpu_context *cpu, const phased_work *job, uint64_t limit, slice_needs needs) {
    int threads = min_int(cpu->threads, job->items.end - job->items.begin);
    while (threads > 1 && dcti_decoder_bytes(threads, job, needs) > limit)
        threads--;
    slice_needs *held = &cpu->most_needed;
    held->worker = held->worker > needs.worker ? held->worker : needs.worker;
    held->slot = held->slot > needs.slot ? held->slot : needs.slot;
    if (threads != cpu->decoders || dcti_decoder_bytes(threads, job, *held) > limit) {
        dcti_discard_scratch(cpu);
        *held = needs;
    }
    return cpu->decoders = threads;
}
