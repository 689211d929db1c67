/* Encoding on the CPU: a task for each slice, and as many passes as rate control asks for. */
#include <stdatomic.h>

#include "cpu/cpu.h"

enum {
    STRIP_WIDTH = 16 * TILE, /* whole tiles in subsampled planes too */
    STRIP_UNITS = MAX_PLANES * STRIP_WIDTH / TILE * MAX_SLICE_ROWS / TILE,
};

typedef struct encoder {
    cpu_context *cpu;
    const encode_plan *plan;
    frame_job job;
    uint64_t max_memory;
    size_t allowed;        /* the levels that a slice may have, with the threads now at work */
    atomic_size_t densest; /* the most that one had, or was on course for when it gave up */
    atomic_bool out_of_memory;
} encoder;

dctile_status dcti_cpu_encode_setup(void *self, const encode_plan *plan, const uint8_t *header,
                                    size_t batch) {
    cpu_context *cpu = self;
    (void)batch; /* frames are coded one after another */
    cpu->header = header;
    for (int p = 0; p < plan->grid.planes; p++)
        for (int size = 0; size < SIZES; size++)
            for (int i = 0; i < TILE_AREA; i++)
                cpu->weights[p][size][i] =
                    dcti_coefficient_weight(plan, p, size, i / TILE, i % TILE);
    if (plan->header.slices <= cpu->slice_count)
        return DCTILE_OK;
    byte_buffer *slices = realloc(cpu->slices, (size_t)plan->header.slices * sizeof *slices);
    if (!slices)
        return DCTILE_ERROR_MEMORY;
    for (cpu->slices = slices; cpu->slice_count < plan->header.slices; cpu->slice_count++)
        slices[cpu->slice_count] = (byte_buffer){0};
    return DCTILE_OK;
}

/* The most that a unit adds to a section. */
static size_t section_room(int i) {
    return i == SECTION_TOKEN_BITS ? MAX_UNIT_SECTION : i < SECTION_COUNTS ? TILE_AREA : CELLS;
}

static bool reserve_plain(byte_buffer *buffer, int units, plain_slice *plain) {
    size_t offsets[SECTIONS + 1] = {0};
    for (int i = 0; i < SECTIONS; i++)
        offsets[i + 1] = offsets[i] + (size_t)units * section_room(i) + BUFFER_SLACK;
    if (!reserve(buffer, offsets[SECTIONS]))
        return false;
    for (int i = 0; i < SECTIONS; i++)
        plain->data[i] = buffer->data + offsets[i];
    return true;
}

/* Units do not depend on each other, so a strip of columns is analysed as a frame of its own. Its
 * units take their places among the slice's, and their pairs follow the `used` ones. */
static size_t analyse_strip(const encoder *work, int slice, int left, const unit_list *units,
                            size_t used) {
    const frame_grid *whole = work->job.grid;
    dctile_shape shape = whole->shape;
    shape.width = (uint32_t)min_int((int)shape.width - left, STRIP_WIDTH);
    const frame_grid grid = make_grid(&shape);
    frame_job job = work->job;
    job.grid = &grid;
    for (int c = 0; c < grid.planes; c++) {
        const int shift = job.input.model == MODEL_DIRECT ? grid.plane[c].shift_x : 0;
        job.input.pixels.channel[c].data =
            sample_address(&job.input.pixels, c, 0, left >> shift, 0);
    }
    unit_head heads[STRIP_UNITS];
    uint32_t first[STRIP_UNITS];
    work->cpu->stages->analyse(&job, slice, &(unit_list){heads, first, units->pairs + used});

    size_t levels = 0;
    for (int p = 0, unit = 0; p < grid.planes; p++) {
        const plane_grid *plane = &grid.plane[p];
        const span rows = slice_tile_rows(plane, job.header.slice_rows, slice);
        for (int row = rows.begin; row < rows.end; row++) {
            const int place = unit_at(&work->job, slice, p, left / TILE >> plane->shift_x, row);
            for (int column = 0; column < plane->columns; column++, unit++) {
                units->heads[place + column] = heads[unit];
                units->first[place + column] = (uint32_t)used + first[unit];
                levels += heads[unit].pairs;
            }
        }
    }
    return levels;
}

static void note_levels(encoder *work, size_t levels) {
    for (size_t most = work->densest;
         levels > most && !atomic_compare_exchange_weak(&work->densest, &most, levels);)
        continue;
}

/* Returns the slice's levels. It gives up, with more than are allowed, if this slice or another
 * turns out to have that many. */
static size_t analyse_slice(encoder *work, int slice, int count, const unit_list *units) {
    const int width = work->job.grid->plane[0].width;
    size_t levels = 0;
    if ((size_t)count * TILE_AREA <= work->allowed) {
        work->cpu->stages->analyse(&work->job, slice, units);
        for (int unit = 0; unit < count; unit++)
            levels += units->heads[unit].pairs;
    } else {
        int left = 0;
        for (; left < width && levels <= work->allowed; left += STRIP_WIDTH) {
            if (work->densest > work->allowed)
                return SIZE_MAX;
            levels += analyse_strip(work, slice, left, units, levels);
        }
        levels = levels * (size_t)width / (size_t)min_int(left, width);
    }
    note_levels(work, levels);
    return levels;
}

/* Gives back the pairs that lie before those of every unit from `next` on. */
static void discard_pairs(const unit_list *units, int next, int count, size_t levels) {
    for (int unit = next; unit < count; unit++)
        levels = units->first[unit] < levels ? units->first[unit] : levels;
    dcti_discard(units->pairs, levels * sizeof *units->pairs);
}

/* Up to `spent` pairs are given back as they become tokens. */
static void write_tokens(const encoder *work, int slice, const unit_list *units, size_t spent,
                         plain_slice *plain) {
    const frame_job *job = &work->job;
    const int count = slice_units(job->grid, job->header.slice_rows, slice);
    span next = {0};
    for (int p = 0; p < job->grid->planes; p++) {
        const plane_grid *plane = &job->grid->plane[p];
        const span rows = slice_tile_rows(plane, job->header.slice_rows, slice);
        for (int row = rows.begin; row < rows.end; row++) {
            next = make_span(next.end, next.end + plane->columns);
            work->cpu->stages->write_tokens(job, p, units, next, plain);
            if (spent)
                discard_pairs(units, next.end, count, spent);
        }
    }
}

/* Codes the sections into `room`, and makes a slice of them. False without memory. */
static bool pack_slice(const encoder *work, const plain_slice *plain, byte_buffer *room,
                       byte_buffer *out) {
    size_t most = 0;
    for (int i = 0; i < STREAMS; i++)
        most += deflate_room(plain->size[i]);
    if (!reserve(room, most))
        return false;

    section sections[SECTIONS];
    const uint8_t *bodies[SECTIONS];
    uint8_t *packed = room->data;
    size_t bytes = MAX_DIRECTORY_BYTES + CRC_BYTES;
    for (int i = 0; i < SECTIONS; i++) {
        sections[i] = (section){.bytes = plain->size[i]};
        bodies[i] = plain->data[i];
        if (i < STREAMS && plain->size[i]) {
            sections[i].symbols = plain->size[i];
            sections[i].bytes = work->cpu->stages->deflate(plain->data[i], plain->size[i],
                                                           work->job.header.index_shift, packed);
            bodies[i] = packed;
            packed += sections[i].bytes;
        }
        bytes += sections[i].bytes;
    }
    if (!reserve(out, bytes))
        return false;
    out->size = dcti_write_slice(sections, bodies, out->data);
    return true;
}

/* False without memory. A slice that is too dense for now stays empty. */
static bool code_slice(encoder *work, int slice, worker *own) {
    const frame_job *job = &work->job;
    const int count = slice_units(job->grid, job->header.slice_rows, slice);
    unit_list units;
    plain_slice plain = {0};
    if (!dcti_reserve_units(&own->units, 0, count, (size_t)count * TILE_AREA, &units) ||
        !reserve_plain(&own->plain, count, &plain))
        return false;
    const size_t levels = analyse_slice(work, slice, count, &units);
    if (levels > work->allowed)
        return true;

    /* With no thread left to give up, each buffer holds pages only while it is in use. */
    const bool cramped = dcti_encoder_is_cramped(work->plan, work->max_memory, levels);
    byte_buffer *out = &work->cpu->slices[slice];
    if (cramped) {
        dcti_discard_buffer(out);
        dcti_discard_buffer(&own->plain);
    }
    write_tokens(work, slice, &units, cramped ? levels : 0, &plain);
    /* The pairs are spent, so the streams go over them. */
    const bool packed = pack_slice(work, &plain, &own->units, out);
    if (cramped) {
        dcti_discard_buffer(&own->units);
        dcti_discard_buffer(&own->plain);
    }
    return packed;
}

static void slice_task(void *argument, int slice, int thread) {
    encoder *work = argument;
    if (work->cpu->slices[slice].size == 0 && !code_slice(work, slice, &work->cpu->workers[thread]))
        work->out_of_memory = true;
}

/* Codes every slice at the header's step. It expects them to be as dense as in the last pass, and
 * if one is too dense for the memory, it goes on with fewer threads. */
static void code_slices(encoder *work) {
    cpu_context *cpu = work->cpu;
    frame_header *header = &work->job.header;
    for (int i = 0; i < cpu->slice_count; i++)
        cpu->slices[i].size = 0;
    work->densest = 0;
    do {
        work->allowed = dcti_fit_encoders(cpu, work->plan, work->max_memory, cpu->densest);
        dcti_run_tasks(cpu->encoders, header->slices, slice_task, work);
        cpu->densest = work->densest;
        cpu->most_held = cpu->densest > cpu->most_held ? cpu->densest : cpu->most_held;
    } while (cpu->densest > work->allowed && !work->out_of_memory);
    header->frame_size = header->header_size;
    for (int i = 0; i < header->slices; i++)
        header->frame_size += cpu->slices[i].size;
}

/* What max_memory leaves beside the slices and so much scratch. */
static uint64_t memory_left(const encoder *work, size_t scratch) {
    return limit_less(work->max_memory, work->job.header.frame_size + scratch);
}

static void join_slices(const encoder *work, uint8_t *out) {
    const frame_header *header = &work->job.header;
    /* With a PSNR target, the decoder may have filled what the encoder left. */
    const uint64_t left = memory_left(work, dcti_encoder_scratch(work->cpu, work->plan));
    const bool moves = left && (left < header->frame_size || work->plan->goal.wants_psnr);
    uint8_t *table = mempcpy(out, work->cpu->header, slice_table_offset(header));
    uint8_t *at = out + header->header_size;
    for (int i = 0; i < header->slices; i++) {
        const byte_buffer *slice = &work->cpu->slices[i];
        put_field(table + i * SLICE_LENGTH_BYTES, SLICE_LENGTH_BYTES, slice->size);
        if (moves)
            dcti_move(at, slice->data, slice->size);
        else
            memcpy(at, slice->data, slice->size);
        at += slice->size;
    }
    stamp_header(out, header->features, header->frame_size, header->step, header->timestamp);
    dcti_seal(out, header->header_size);
}

/* Decodes the slices just coded, and compares them with the input. The half of the scratch that was
 * set aside for this is the decoder's. */
static bool measure_error(const encoder *work, frame_error *error) {
    view check = work->plan->check;
    check.out = work->job.input.pixels;
    const uint64_t left = memory_left(work, dcti_encoder_scratch(work->cpu, work->plan) / 2);
    /* With no thread left to give up, the two take turns with the memory. */
    const bool take_turns =
        left && work->cpu->encoders == 1 &&
        (work->job.header.slices > 1 ||
         dcti_encoder_is_cramped(work->plan, work->max_memory, work->cpu->densest));
    if (take_turns)
        dcti_discard_scratch(work->cpu);
    const bool measured = dcti_cpu_measure(work->cpu, &work->job, &check,
                                           take_turns ? memory_left(work, 0) : left, error);
    if (take_turns)
        dcti_discard_scratch(work->cpu);
    return measured;
}

static dctile_result encode_frame(encoder *work, rate_state rate, uint8_t *out, size_t capacity) {
    const rate_goal *goal = &work->plan->goal;
    frame_header *header = &work->job.header;
    work->job.finest_step = rate.finest;
    for (header->step = -1; rate.phase != PHASE_DONE && !rate.refused;) {
        if (header->step != rate.step) {
            header->step = rate.step;
            code_slices(work);
        }
        frame_error error;
        if (work->out_of_memory || (rate.phase == PHASE_ERROR && !measure_error(work, &error)))
            return (dctile_result){.status = DCTILE_ERROR_MEMORY};
        if (rate.phase == PHASE_ERROR)
            after_error_pass(&rate, goal, error);
        else
            after_size_pass(&rate, goal, header->frame_size);
    }
    const dctile_result result = encode_result(rate_status(&rate), header->frame_size, capacity);
    if (result.status == DCTILE_OK && out)
        join_slices(work, out);
    return result;
}

dctile_status dcti_cpu_encode(void *self, const encode_call *call) {
    cpu_context *cpu = self;
    const encode_plan *plan = call->plan;
    for (size_t i = 0; i < call->count; i++) {
        encoder work = {.cpu = cpu,
                        .plan = plan,
                        .job = {.rules = cpu->rules,
                                .lookup = cpu->lookup,
                                .grid = &plan->grid,
                                .header = plan->header,
                                .input = plan->input,
                                .how = plan->how,
                                .weights = cpu->weights,
                                .frame = (int)i},
                        .max_memory = call->max_memory};
        const dctile_controls controls =
            call->controls ? call->controls[i] : (dctile_controls){.quality = -1};
        work.job.input.pixels = call->samples;
        work.job.header.timestamp = controls.timestamp;
        const survey found = dcti_cpu_survey(cpu, &work.job, call);
        call->results[i] =
            encode_frame(&work, begin_rate(&plan->goal, controls.quality, found),
                         call->output ? call->output + i * call->capacity : NULL, call->capacity);
    }
    return DCTILE_OK;
}
