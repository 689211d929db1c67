/* Decoding on the CPU.
 *
 * A slice goes through up to three phases: it is read into units, its first round of targets is
 * produced, and then a luma target that needs the first round's chroma. Filtering and upsampling
 * reach into the neighbouring slices, so those phases wait for the neighbours. Only the slices
 * under way hold memory, which therefore grows with the threads and not with the frame.
 *
 * Where even one thread's slices pass max_memory, the frame is decoded in sweeps. Each goes down
 * all the slices and reads them whole, but keeps and produces only some of their columns. */
#include <assert.h>
#include <stdatomic.h>

#include "core/filter.h"
#include "cpu/cpu.h"
#include "plan/layout.h"

enum {
    MAX_SLICES = DCTILE_MAX_SIDE / SLICE_ROW_STEP + 1,
    MAX_SWEEPS = 16, /* by then a slice's sections outweigh the rest */
    PHASE_READ = 0,
    PHASE_FIRST_ROUND,
    PHASE_LUMA,
};

typedef struct held_slice {
    unit_list units;
    float *tiles; /* every unit's samples, in a frame that is filtered */
} held_slice;

typedef struct decoder {
    cpu_context *cpu;
    frame_job job;
    view see;
    colour_matrix matrix;
    uint64_t max_memory;
    int index;
    /* A slice is damaged and is not to be concealed. The others are then only checked, for the
     * report, so that a small wrong file cannot make us fill a vast picture. */
    atomic_bool refused;
    dctile_bytes slices[MAX_SLICES];
    int32_t damage[MAX_SLICES];
    held_slice held[MAX_SLICES];
} decoder;

/* The tiles of a target within a slice and the sweep, with those that a halo reaches. */
static void target_tiles(const decoder *work, const target *to, int slice, int halo, span *columns,
                         span *rows) {
    const plane_grid *plane = &work->job.grid->plane[to->plane];
    const span own = slice_tile_rows(plane, work->job.header.slice_rows, slice);
    const span wanted = covering_tiles(&work->see, to->y, halo, plane->rows);
    const span across = covering_tiles(&work->see, to->x, halo, plane->columns);
    const span swept =
        swept_columns(&work->job, to->plane, (to->kind == TARGET_CHROMA) + (halo > 0));
    *columns = span_overlap(across, swept);
    *rows = span_overlap(own, wanted);
}

static void synthesise(const decoder *work, int slice, int plane, int unit, float *tile) {
    const unit_list *units = &work->held[slice].units;
    work->cpu->stages->synthesise(&work->job, plane, &units->heads[unit],
                                  units->pairs + units->first[unit], work->see.shift, tile);
}

static void synthesise_for_filter(const decoder *work, const target *to, int slice) {
    span columns, rows;
    target_tiles(work, to, slice, FILTER_HALO, &columns, &rows);
    for (int p = to->plane; p < to->plane + target_planes(to); p++)
        for (int row = rows.begin; row < rows.end; row++)
            for (int column = columns.begin; column < columns.end; column++) {
                const int unit = unit_at(&work->job, slice, p, column, row);
                synthesise(work, slice, p, unit, work->held[slice].tiles + unit * TILE_AREA);
            }
}

static size_t tile_bytes(const decoder *work, int units) {
    const bool filters = work->job.header.filtered && work->see.shift == 0;
    return filters ? (size_t)units * TILE_AREA * sizeof(float) : 0;
}

/* The pairs of a slice, which stay in its slot. Where every plane is filtered they have become
 * samples by the end of reading, and need only pass through the worker. */
static size_t held_pairs(const decoder *work, size_t pairs) {
    for (int p = 0; p < work->job.grid->planes; p++)
        if (!is_filtered(&work->see, &work->job.header, p))
            return pairs;
    return 0;
}

static dctile_status read_slice(decoder *work, int slice, int slot, int thread) {
    cpu_context *cpu = work->cpu;
    const frame_header *header = &work->job.header;
    const int units = slice_units(work->job.grid, header->slice_rows, slice);
    section sections[SECTIONS];
    plain_slice plain;
    dctile_status status = dcti_open_slice(header, work->slices[slice], units, sections);
    if (status == DCTILE_OK)
        status = dcti_inflate_slice(cpu->stages, &work->job, work->slices[slice].data, sections,
                                    &cpu->workers[thread].plain, &plain);
    if (status != DCTILE_OK)
        return status;

    held_slice *held = &work->held[slice];
    byte_buffer *buffer = &cpu->slots[slot];
    byte_buffer *passing = &cpu->workers[thread].units;
    const size_t pairs = token_count(sections), kept = held_pairs(work, pairs);
    if (!dcti_reserve_units(buffer, tile_bytes(work, units), units, kept, &held->units) ||
        (kept < pairs && !reserve(passing, unit_list_bytes(0, pairs))))
        return DCTILE_ERROR_MEMORY;
    if (kept < pairs)
        held->units.pairs = (uint32_t *)passing->data;
    held->tiles = (float *)buffer->data;
    if (!cpu->stages->read_tokens(&work->job, slice, &plain, &held->units))
        return DCTILE_ERROR_CORRUPT;
    for (const target *to = work->see.target; to < work->see.target + work->see.targets; to++)
        if (is_filtered(&work->see, header, to->plane) && !work->refused)
            synthesise_for_filter(work, to, slice);
    return DCTILE_OK;
}

static void filter_tile(const decoder *work, const target *to, int slice, int p, int column,
                        int row, float *tile) {
    const frame_header *header = &work->job.header;
    const plane_grid *plane = &work->job.grid->plane[p];
    const held_slice *own = &work->held[slice];
    const int unit = unit_at(&work->job, slice, p, column, row);
    if (header->strength[p] == 0) {
        memcpy(tile, own->tiles + unit * TILE_AREA, TILE_AREA * sizeof *tile);
        return;
    }
    span xs, ys;
    float window[WINDOW * WINDOW];
    filter_limits(&work->see, to, plane, header, work->damage, slice, &xs, &ys);
    const int inside = min_int(xs.end - column * TILE, TILE);
    int across[WINDOW]; /* from the start of a row of tiles to each column of the window */
    for (int i = 0; i < WINDOW; i++) {
        const int x = clamp_int(column * TILE + i - FILTER_HALO, xs.begin, xs.end - 1);
        across[i] = x / TILE * TILE_AREA + x % TILE;
    }
    const float *tiles = NULL;
    for (int j = 0, held_row = -1; j < WINDOW; j++) {
        const int y = clamp_int(row * TILE + j - FILTER_HALO, ys.begin, ys.end - 1);
        if (y / TILE != held_row) {
            held_row = y / TILE;
            const int from = slice_of_tile_row(plane, header->slice_rows, held_row);
            tiles = work->held[from].tiles + unit_at(&work->job, from, p, 0, held_row) * TILE_AREA;
        }
        const float *line = tiles + y % TILE * TILE;
        float *out = window + j * WINDOW;
        /* A slice's samples outgrow the nearer caches. */
        for (int i = 0; i < TILE; i += CACHE_LINE / (int)sizeof(float))
            __builtin_prefetch(line + min_int(column + 2, plane->columns - 1) * TILE_AREA + i);
        memcpy(out + FILTER_HALO, line + column * TILE_AREA, TILE * sizeof *out);
        for (int i = 0; i < FILTER_HALO; i++)
            out[i] = line[across[i]];
        for (int i = FILTER_HALO + inside; i < WINDOW; i++)
            out[i] = line[across[i]];
    }
    work->cpu->stages->filter(window, filter_resistance(header, p, own->units.heads[unit].offset),
                              tile);
}

static uint64_t produce(const decoder *work, const target *to, int slice) {
    const frame_job *job = &work->job;
    const sink out = make_sink(&work->see, to, job->grid, &job->header, &work->matrix, work->damage,
                               slice, work->index);
    _Alignas(CACHE_LINE) float tiles[3][TILE_AREA];
    span columns, rows;
    uint64_t error = 0;
    target_tiles(work, to, slice, 0, &columns, &rows);
    for (int row = rows.begin; row < rows.end; row++)
        for (int column = columns.begin; column < columns.end; column++) {
            for (int k = 0, p = to->plane; k < target_planes(to); k++, p++) {
                if (work->damage[slice]) {
                    for (int i = 0; i < TILE_AREA; i++)
                        tiles[k][i] = concealment(job->grid, p);
                } else if (is_filtered(&work->see, &job->header, p)) {
                    filter_tile(work, to, slice, p, column, row, tiles[k]);
                } else {
                    synthesise(work, slice, p, unit_at(&work->job, slice, p, column, row),
                               tiles[k]);
                }
            }
            error += work->cpu->stages->deliver(&out, column, row, (const float *)tiles);
        }
    return error;
}

static void run_phase(void *argument, int phase, int slice, int slot, int thread) {
    decoder *work = argument;
    frame_error *error = &work->cpu->workers[thread].error;
    if (phase == PHASE_READ)
        work->damage[slice] = read_slice(work, slice, slot, thread);
    if (work->damage[slice] && !work->see.conceal)
        work->refused = true;
    for (const target *to = work->see.target; to < work->see.target + work->see.targets; to++)
        if (phase == (to->kind == TARGET_LUMA ? PHASE_LUMA : PHASE_FIRST_ROUND) && !work->refused)
            *(to->plane < work->job.grid->colour_planes ? &error->colour : &error->alpha) +=
                produce(work, to, slice);
}

/* The most units of a slice that a sweep as wide as the present one holds. */
static int swept_units(const decoder *work, int slice) {
    int units = 0;
    for (int p = 0; p < work->job.grid->planes; p++) {
        const plane_grid *plane = &work->job.grid->plane[p];
        units += span_length(slice_tile_rows(plane, work->job.header.slice_rows, slice)) *
                 min_int(span_length(swept_columns(&work->job, p, SWEEP_MARGIN)), plane->columns);
    }
    return units;
}

/* The most that any of the slices takes. A slice whose directory is wrong will take nothing. */
static slice_needs measure_needs(const decoder *work, span slices) {
    const frame_header *header = &work->job.header;
    slice_needs most = {0};
    for (int slice = slices.begin; slice < slices.end; slice++) {
        const int units = slice_units(work->job.grid, header->slice_rows, slice);
        section sections[SECTIONS];
        if (!work->slices[slice].data ||
            !list_sections(header, work->slices[slice], units, sections))
            continue;
        const int swept = swept_units(work, slice);
        const size_t pairs = min_u32((uint32_t)token_count(sections), (uint32_t)swept * TILE_AREA);
        const size_t kept = held_pairs(work, pairs);
        const size_t own = plain_bytes(sections) + unit_list_bytes(0, pairs - kept);
        const size_t slot = tile_bytes(work, swept) + unit_list_bytes(units, kept);
        most.worker = own > most.worker ? own : most.worker;
        most.slot = slot > most.slot ? slot : most.slot;
    }
    return most;
}

/* Sets the first of the fewest sweeps that fit within `limit`, and returns their threads. */
static int fit_sweeps(decoder *work, const phased_work *plan, uint64_t limit) {
    const uint32_t columns = (uint32_t)work->job.grid->plane[0].columns;
    for (uint32_t sweeps = 1;; sweeps++) {
        work->job.sweep = make_span(0, 2 * (int)divide_up(columns, 2 * sweeps));
        const slice_needs needs = measure_needs(work, plan->items);
        if (sweeps == MAX_SWEEPS || dcti_decoder_bytes(1, plan, needs) <= limit)
            return dcti_fit_decoders(work->cpu, plan, limit, needs);
    }
}

/* False without memory. */
static bool run_slices(decoder *work, span slices, size_t chroma_bytes) {
    const bool filters = tile_bytes(work, 1) != 0;
    const phased_work plan = {.items = slices,
                              .phases = converts_to_rgb(&work->see) ? PHASE_LUMA + 1 : PHASE_LUMA,
                              .waits_from = filters ? PHASE_FIRST_ROUND : PHASE_LUMA,
                              .lends = filters,
                              .run = run_phase,
                              .argument = work};
    const uint64_t left = limit_less(work->max_memory, chroma_bytes);
    const int columns = work->job.grid->plane[0].columns;
    span *sweep = &work->job.sweep;
    *sweep = make_span(0, columns);
    const int threads = left ? fit_sweeps(work, &plan, left) : work->cpu->threads;
    for (const int width = sweep->end; sweep->begin < columns;
         *sweep = make_span(sweep->end, sweep->end + width)) {
        /* A slot's tiles have their places in the whole slice, so each sweep fills other pages. */
        if (width < columns)
            dcti_discard_scratch(work->cpu);
        dcti_run_phases(threads, &plan);
        for (int slice = slices.begin; slice < slices.end; slice++)
            if (work->damage[slice] == DCTILE_ERROR_MEMORY)
                return false;
    }
    return true;
}

/* The header has been admitted, and the slices found. */
static dctile_result decode_slices(decoder *work) {
    const frame_grid *grid = work->job.grid;
    const frame_header *header = &work->job.header;
    const size_t chroma_bytes = converts_to_rgb(&work->see) ? dcti_chroma_bytes(grid) : 0;
    if (converts_to_rgb(&work->see)) {
        if (!reserve(&work->cpu->chroma, chroma_bytes))
            return (dctile_result){.status = DCTILE_ERROR_MEMORY};
        dcti_place_chroma(&work->see, grid, work->cpu->chroma.data, 0);
    }
    const span slices = needed_slices(&work->see, grid, header);
    assert(slices.begin >= 0);
    if (!run_slices(work, slices, chroma_bytes))
        return (dctile_result){.status = DCTILE_ERROR_MEMORY};
    return report_damage(&work->see, header, work->damage, slices);
}

typedef struct shrinker {
    shrinking job;
    int frame;
} shrinker;

/* Takes a row of tiles of the output. */
static void shrink_task(void *argument, int row, int thread) {
    const shrinker own = *(const shrinker *)argument;
    (void)thread;
    for (int c = 0; c < own.job.to.channels; c++) {
        const plane_grid *plane = &own.job.to_grid.plane[c];
        for (int y = row * TILE; y < min_int((row + 1) * TILE, plane->height); y++)
            for (int x = 0; x < plane->width; x++)
                shrink_to_sample(&own.job, c, own.frame, x, y);
    }
}

static dctile_result decode_and_shrink(decoder *work) {
    cpu_context *cpu = work->cpu;
    shrinker shrink = {.frame = work->index};
    if (!reserve(&cpu->unscaled, dcti_unscaled_bytes(work->job.grid)))
        return (dctile_result){.status = DCTILE_ERROR_MEMORY};
    const size_t used =
        dcti_unscale(&work->see, work->job.grid, cpu->unscaled.data, 0, &shrink.job);
    work->max_memory = limit_less(work->max_memory, used);
    const dctile_result result = decode_slices(work);
    if (result.status <= DCTILE_CONCEALED)
        dcti_run_tasks(cpu->threads, shrink.job.to_grid.plane[0].rows, shrink_task, &shrink);
    return result;
}

static dctile_result decode_frame(decoder *work, dctile_bytes frame) {
    frame_header *header = &work->job.header;
    dctile_status status = dcti_read_header(frame.data, frame.size, header);
    if (status == DCTILE_OK)
        status = admit_frame(&work->see, &work->job.grid->shape, header, frame.size, &work->matrix);
    if (status != DCTILE_OK)
        return (dctile_result){.status = status};
    uint64_t offset = header->header_size;
    for (int slice = 0; slice < header->slices; slice++)
        work->slices[slice] = dcti_take_slice(frame, header, slice, &offset);
    return weighs_by_alpha(&work->see, work->job.grid) ? decode_and_shrink(work)
                                                       : decode_slices(work);
}

dctile_status dcti_cpu_decode(void *self, const decode_call *call, const dctile_bytes *frames) {
    cpu_context *cpu = self;
    for (size_t i = 0; i < call->count; i++) {
        decoder work = {.cpu = cpu,
                        .job = {.rules = cpu->rules, .lookup = cpu->lookup, .grid = &call->grid},
                        .see = call->see,
                        .max_memory = call->max_memory,
                        .index = (int)i};
        call->results[i] = decode_frame(&work, frames[i]);
    }
    return DCTILE_OK;
}

bool dcti_cpu_measure(cpu_context *cpu, const frame_job *job, const view *see, uint64_t max_memory,
                      frame_error *error) {
    decoder work = {
        .cpu = cpu, .job = *job, .see = *see, .max_memory = max_memory, .index = job->frame};
    make_matrix(&job->header, &work.matrix);
    for (int slice = 0; slice < job->header.slices; slice++)
        work.slices[slice] = (dctile_bytes){cpu->slices[slice].data, cpu->slices[slice].size};
    for (int i = 0; i < cpu->threads; i++)
        cpu->workers[i].error = (frame_error){0};
    const dctile_result result = decode_slices(&work);
    *error = (frame_error){0};
    for (int i = 0; i < cpu->threads; i++) {
        error->colour += cpu->workers[i].error.colour;
        error->alpha += cpu->workers[i].error.alpha;
    }
    return result.status == DCTILE_OK;
}
