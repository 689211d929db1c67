/* Encoding on the CPU: a task for each frame, which shares out its slices in each pass of rate
 * control. */
#include <assert.h>
#include <stdatomic.h>

#include "cpu/context.h"

typedef struct batch_encoder {
    cpu_context *cpu;
    const encode_call *call;
    uint64_t limit;      /* of the store, or 0 */
    int at_once;         /* frames */
    uint64_t free_bytes; /* that a slice may take before it has shown how dense it is */
} batch_encoder;

typedef struct encoder {
    const batch_encoder *batch;
    const encode_plan *plan;
    frame_job job;
    surface_pair unpacking;
    atomic_bool out_of_memory;
    frame_guess *guesses;               /* of the probe under way, by slice */
    scratch_buffer *slices[MAX_SLICES]; /* as last coded */
} encoder;

/* ---- The memory of a slice ---- */

/* A level takes a pair, a symbol and raw bits. */
static size_t level_bytes(const encode_plan *plan, size_t levels) {
    return levels * (8 * (sizeof(uint32_t) + 1) + plan->header.shape.depth) / 8;
}

static int full_slice_units(const encode_plan *plan) {
    return slice_units(&plan->grid, plan->header.slice_rows, 0);
}

typedef struct slice_memory {
    pair_watch watch;
    const encoder *work;
    scratch_buffer *room;
    int units;
} slice_memory;

/* Claims for the whole slice, as if the rest were a little denser than what has been seen. */
static void claim_for_slice(pair_watch *watch, int units, uint32_t pairs) {
    const slice_memory *own = (const slice_memory *)watch;
    const uint64_t forecast = (uint64_t)pairs * (uint64_t)own->units / (uint64_t)units * 9 / 8;
    watch->expected =
        min_u32((uint32_t)forecast, pairs + (uint32_t)(own->units - units) * TILE_AREA);
    dcti_claim(&own->work->batch->cpu->store, own->room,
               level_bytes(own->work->plan, watch->expected));
}

/* The most that a unit adds to a section. */
static size_t section_room(int i) {
    return i == SECTION_TOKEN_BITS ? MAX_UNIT_SECTION : i < SECTION_COUNTS ? TILE_AREA : CELLS;
}

/* The list of units comes first, and the streams go over it once its pairs are spent. Then come the
 * sections. All slices of a frame are laid out as full ones, so that they write the same pages. */
static bool borrow_slice_memory(slice_memory *own, plain_slice *plain) {
    const batch_encoder *batch = own->work->batch;
    const int units = full_slice_units(own->work->plan);
    size_t offsets[MAX_SECTIONS + 1] = {unit_list_bytes(units, (size_t)units * TILE_AREA) +
                                        MAX_STREAMS * deflate_room(1)};
    for (int i = 0; i < MAX_SECTIONS; i++)
        offsets[i + 1] = offsets[i] + (size_t)units * section_room(i) + BUFFER_SLACK;
    own->room = dcti_borrow(&batch->cpu->store, SCRATCH_CLAIMED, offsets[MAX_SECTIONS]);
    if (!own->room)
        return false;
    for (int i = 0; i < MAX_SECTIONS; i++)
        plain->data[i] = own->room->bytes.data + offsets[i];
    const uint64_t free_levels = batch->free_bytes / level_bytes(own->work->plan, 1);
    own->watch = (pair_watch){(uint32_t)fmin((double)free_levels, UINT32_MAX), claim_for_slice};
    return true;
}

/* ---- A slice ---- */

/* Codes the streams into `packed`, and makes a slice of the sections. NULL without memory. */
static scratch_buffer *pack_slice(const encoder *work, int slice, const plain_slice *plain,
                                  uint8_t *packed) {
    cpu_context *cpu = work->batch->cpu;
    section sections[MAX_SECTIONS];
    const uint8_t *bodies[MAX_SECTIONS];
    size_t bytes = MAX_DIRECTORY_BYTES + CRC_BYTES;
    for (int i = 0; i < MAX_SECTIONS; i++) {
        sections[i] = (section){.bytes = plain->size[i]};
        bodies[i] = plain->data[i];
        if (is_stream(i) && plain->size[i]) {
            sections[i].symbols = plain->size[i];
            sections[i].bytes =
                cpu->stages->deflate(plain->data[i], plain->size[i],
                                     chunk_shift_of(&work->job.header, plain->size[i]), packed);
            bodies[i] = packed;
            packed += sections[i].bytes;
        }
        bytes += sections[i].bytes;
    }
    scratch_buffer *out = dcti_borrow(&cpu->store, SCRATCH_CODED, bytes);
    if (out)
        out->bytes.size =
            dcti_write_slice(&work->job.header, slice, sections, bodies, out->bytes.data);
    return out;
}

/* For the units of a probe. */
static frame_guess guess_slice(const frame_job *job, int slice, const unit_list *units) {
    frame_guess guess = {0};
    for (int p = 0, unit = 0; p < job->grid->planes; p++) {
        const plane_grid *plane = &job->grid->plane[p];
        const span rows = slice_tile_rows(plane, job->header.slice_rows, slice);
        for (int tile = rows.begin * plane->columns; tile < rows.end * plane->columns;
             tile++, unit++) {
            if (!is_probed(tile, job->probe_shift))
                continue;
            const unit_head *head = &units->heads[unit];
            const uint32_t *pairs = units->pairs + units->first[unit];
            const uint32_t sizes = quarter_sizes(partition_of(head->mode));
            unit_guess own = guess_head(head);
            for (int i = 0; i < head->pairs; i++)
                guess_pair(sizes, i ? (int)pair_position(pairs[i - 1]) : 0, pairs[i], &own);
            guess.bits += (uint64_t)own.bits;
            guess.growth += (uint64_t)own.growth;
        }
    }
    return guess;
}

/* Or probes it, if the job is a probe. */
static void code_slice(void *argument, int slice, int phase) {
    encoder *work = argument;
    cpu_context *cpu = work->batch->cpu;
    const frame_job *job = &work->job;
    slice_memory memory = {.work = work,
                           .units = slice_units(job->grid, job->header.slice_rows, slice)};
    plain_slice plain = {0};
    (void)phase;
    if (!borrow_slice_memory(&memory, &plain)) {
        work->out_of_memory = true;
        return;
    }
    unit_list units = unit_list_at(memory.room->bytes.data, memory.units);
    units.watch = &memory.watch;
    cpu->stages->analyse(job, slice, &units);
    if (job->probe_shift) {
        work->guesses[slice] = guess_slice(job, slice, &units);
        dcti_return(&cpu->store, memory.room);
        return;
    }
    size_t levels = 0;
    for (int unit = 0; unit < memory.units; unit++)
        levels += units.heads[unit].pairs;
    dcti_settle(&cpu->store, memory.room, level_bytes(work->plan, levels));

    span next = {0};
    for (int p = 0; p < job->grid->planes; p++) {
        const int count = slice_plane_units(&job->grid->plane[p], job->header.slice_rows, slice);
        next = make_span(next.end, next.end + count);
        cpu->stages->write_tokens(job, p, &units, next, &plain);
    }
    work->slices[slice] = pack_slice(work, slice, &plain, memory.room->bytes.data);
    if (!work->slices[slice])
        work->out_of_memory = true;
    dcti_return(&cpu->store, memory.room);
}

/* ---- A frame ---- */

static void return_slices(encoder *work) {
    for (size_t i = (size_t)work->job.header.slices; i-- > 0;) {
        assert(i < MAX_SLICES);
        dcti_return(&work->batch->cpu->store, work->slices[i]);
        work->slices[i] = NULL;
    }
}

/* Codes every slice at the header's step. False without memory. */
static bool code_slices(encoder *work) {
    frame_header *header = &work->job.header;
    return_slices(work);
    share_tasks(work->batch->cpu->pool, header->slices, code_slice, work);
    header->frame_size = header->header_size;
    for (int i = 0; i < header->slices && !work->out_of_memory; i++)
        header->frame_size += work->slices[i]->bytes.size;
    return !work->out_of_memory;
}

static void join_slices(encoder *work, const uint8_t *start, uint8_t *out) {
    const frame_header *header = &work->job.header;
    memcpy(out, start, slice_table_offset(header));
    uint8_t *at = out + header->frame_size;
    for (size_t i = (size_t)header->slices; i-- > 0;) {
        assert(i < MAX_SLICES && work->slices[i]);
        const size_t size = work->slices[i]->bytes.size;
        dcti_list_slice(header, out, (int)i, (dctile_bytes){work->slices[i]->bytes.data, size});
        dcti_drain(&work->batch->cpu->store, work->slices[i], at -= size,
                   header->frame_size * (uint64_t)work->batch->at_once);
        work->slices[i] = NULL;
    }
    stamp_header(out, header->features, header->frame_size, header->step, header->timestamp);
    dcti_seal(out, header->header_size, 0);
}

/* Decodes the slices just coded, and compares them with the input. */
static bool measure_error(const encoder *work, frame_error *error) {
    const uint64_t limit = work->batch->limit;
    const uint64_t share = limit ? limit / (uint64_t)work->batch->at_once + 1 : 0;
    uint64_t held = 0; /* more than the frame's size, if an earlier pass was larger */
    for (int i = 0; i < MAX_SLICES && work->slices[i]; i++)
        held += work->slices[i]->counted;
    return dcti_cpu_measure(work->batch->cpu, &work->job, &work->plan->check, work->slices,
                            limit_less(share, held), error);
}

/* False without memory. */
static bool run_probes(encoder *work, rate_state *rate) {
    frame_job *job = &work->job;
    frame_guess guesses[MAX_SLICES];
    work->guesses = guesses;
    while (rate->phase == PHASE_PROBE && !rate->refused) {
        job->header.step = rate->step;
        job->probe_shift = probe_shift(job->grid, rate->probes);
        share_tasks(work->batch->cpu->pool, job->header.slices, code_slice, work);
        if (work->out_of_memory)
            break;
        frame_guess all = {0};
        for (int slice = 0; slice < job->header.slices; slice++) {
            all.bits += guesses[slice].bits;
            all.growth += guesses[slice].growth;
        }
        after_probe(rate, &work->plan->goal, all, job->probe_shift);
    }
    work->guesses = NULL;
    job->probe_shift = 0;
    return !work->out_of_memory;
}

/* Leaves the slices of the last pass. */
static dctile_status search_for_step(encoder *work, float quality) {
    const rate_goal *goal = &work->plan->goal;
    frame_header *header = &work->job.header;
    rate_state rate =
        begin_rate(goal, quality, dcti_cpu_survey(work->batch->cpu, &work->job, work->plan));
    work->job.finest_step = rate.finest;
    if (!run_probes(work, &rate))
        return DCTILE_ERROR_MEMORY;
    for (header->step = -1; rate.phase != PHASE_DONE && !rate.refused;) {
        const bool coded = header->step == rate.step && work->job.climb == rate.climb;
        work->job.climb = rate.climb;
        frame_error error;
        header->step = rate.step;
        if ((!coded && !code_slices(work)) ||
            (rate.phase == PHASE_ERROR && !measure_error(work, &error)))
            return DCTILE_ERROR_MEMORY;
        if (rate.phase == PHASE_ERROR)
            after_error_pass(&rate, goal, error);
        else
            after_size_pass(&rate, goal, header->frame_size);
    }
    return (dctile_status)rate_status(&rate);
}

static void unpack_slice(void *argument, int slice, int phase) {
    const encoder *work = argument;
    const frame_header *header = &work->job.header;
    (void)phase;
    for (int y = slice * header->slice_rows;
         y < min_int((slice + 1) * header->slice_rows, (int)header->shape.height); y++)
        work->batch->cpu->stages->unpack(&work->unpacking, work->job.frame, y);
}

/* Makes a planar copy of the input, and has the job read that. NULL without memory. */
static scratch_buffer *unpack_input(encoder *work) {
    cpu_context *cpu = work->batch->cpu;
    scratch_buffer *planes =
        dcti_borrow(&cpu->store, SCRATCH_SURFACES, dcti_unpacked_bytes(work->plan));
    if (!planes)
        return NULL;
    surface_room room = {.data = planes->bytes.data};
    work->unpacking = dcti_plan_unpacking(work->plan, work->job.input.pixels, &room);
    share_tasks(cpu->pool, work->job.header.slices, unpack_slice, work);
    work->job.input.pixels = work->unpacking.to;
    return planes;
}

static void encode_frame(void *argument, int item, int phase) {
    const batch_encoder *batch = argument;
    cpu_context *cpu = batch->cpu;
    const encode_set *set = &batch->call->sets[item / batch->call->frames];
    const encode_plan *plan = set->plan;
    const int i = item % batch->call->frames;
    const dctile_controls controls =
        set->controls ? set->controls[i] : (dctile_controls){.quality = -1};
    encoder work = {.batch = batch,
                    .plan = plan,
                    .job = {.rules = cpu->rules,
                            .lookup = cpu->lookup,
                            .grid = &plan->grid,
                            .header = plan->header,
                            .input = plan->input,
                            .how = plan->how,
                            .weights = dcti_cpu_weights(cpu, plan)->weights,
                            .frame = i}};
    (void)phase;
    work.job.input.pixels = dcti_make_surface(&set->pixels);
    work.job.header.timestamp = controls.timestamp;
    scratch_buffer *planes = plan->unpacks ? unpack_input(&work) : NULL;
    const dctile_status status =
        plan->unpacks && !planes ? DCTILE_ERROR_MEMORY : search_for_step(&work, controls.quality);
    set->results[i] = status == DCTILE_ERROR_MEMORY
                          ? (dctile_result){.status = status}
                          : encode_result(status, work.job.header.frame_size, set->capacity);
    dcti_return(&cpu->store, planes);
    if (set->results[i].status == DCTILE_OK)
        join_slices(&work, set->header, set->output + (size_t)i * set->capacity);
    return_slices(&work);
}

/* ---- A call ---- */

/* One slice is set aside for the claimant that goes on regardless. Any frame may turn out to be
 * noise, and as many are begun as would then fit. A quarter of the rest is free to the threads, so
 * that the slices which wait hold little. */
static void share_memory(batch_encoder *batch) {
    const encode_call *call = batch->call;
    const int threads = dcti_pool_threads(batch->cpu->pool);
    uint64_t frame = 0, slice = 0;
    for (int i = 0; i < call->count; i++) {
        const encode_plan *plan = call->sets[i].plan;
        const size_t own = noise_bytes(&plan->header.shape, (size_t)plan->grid.units * TILE_AREA) +
                           dcti_unpacked_bytes(plan);
        const size_t levels = level_bytes(plan, (size_t)full_slice_units(plan) * TILE_AREA);
        frame = own > frame ? own : frame;
        slice = levels > slice ? levels : slice;
    }
    const uint64_t limit = limit_less(call->max_memory, slice);
    batch->limit = limit;
    batch->at_once = count_within(limit, frame, min_int(threads, call->count * call->frames));
    dcti_set_limit(&batch->cpu->store, limit, frame * (uint64_t)(batch->at_once - 1));
    batch->free_bytes =
        limit ? limit_less(limit, frame * (uint64_t)batch->at_once) / 4 / (uint64_t)threads
              : UINT64_MAX;
}

dctile_status dcti_cpu_encode(void *self, const encode_call *call) {
    batch_encoder batch = {.cpu = self, .call = call};
    /* The tasks then only look them up. */
    for (int i = 0; i < call->count; i++)
        if (!dcti_cpu_weights(batch.cpu, call->sets[i].plan))
            return DCTILE_ERROR_MEMORY;
    share_memory(&batch);
    dcti_share(batch.cpu->pool, &(shared_work){.items = {0, call->count * call->frames},
                                               .phases = 1,
                                               .most_begun = batch.at_once,
                                               .outer = true,
                                               .run = encode_frame,
                                               .argument = &batch});
    return DCTILE_OK;
}
