/* The API: how each tile of a frame was coded. The reference's stages read the frame. */
#include "cpu/reference/reference.h"

typedef struct tile_reader {
    tables rules;
    frame_grid grid;
    frame_job job;
    dctile_tile_visitor *visit;
    void *user;

    /* The slice in hand. */
    byte_buffer plain_room, unit_room;
    plain_slice plain;
    unit_list units;
    /* Of each symbol in bits, with the raw bits that it calls for. */
    double cost[MAX_STREAMS][ALPHABET];
    uint32_t counted[MAX_STREAMS]; /* the symbols of the units visited so far */

    uint8_t alone[MAX_SECTIONS][MAX_UNIT_SECTION + BUFFER_SLACK]; /* one unit's sections */
} tile_reader;

/* The stream has been inflated, so its head is good. */
static void price_symbols(tile_reader *work, int stream, const uint8_t *data,
                          const section *entry) {
    double *cost = work->cost[stream];
    const double share = entry->unindexed ? 8.0 * entry->bytes / entry->symbols : 0;
    for (uint32_t symbol = 0; symbol < ALPHABET; symbol++)
        cost[symbol] = share + symbol_raw_bits(stream, symbol);
    if (entry->symbols == 0 || entry->unindexed || is_constant(entry))
        return;
    head_scratch head = {0};
    code_lengths code = {0};
    canonical_order order;
    memcpy(head.words, data, min_u32(entry->bytes, sizeof head.words));
    read_head(&head, work->rules.length_code, &code, &order);
    for (int i = 0; i < code.used; i++)
        cost[code.symbol[i]] += code.length[i];
}

/* Written on its own, a unit shows how many symbols of each stream it has. Those are
 * the next ones in the real streams. */
static uint32_t count_bits(tile_reader *work, int plane, int unit) {
    plain_slice own = {0};
    for (int i = 0; i < MAX_SECTIONS; i++)
        own.data[i] = work->alone[i];
    dcti_reference_write_tokens(&work->job, plane, &work->units, make_span(unit, unit + 1), &own);
    own.size[SECTION_OFFSETS] = (uint32_t)unit < work->plain.size[SECTION_OFFSETS];

    double bits = 0;
    for (int i = 0; i < MAX_STREAMS; i++)
        for (uint32_t left = own.size[i]; left > 0; left--)
            bits += work->cost[i][work->plain.data[i][work->counted[i]++]];
    return (uint32_t)lround(bits);
}

static void visit_unit(tile_reader *work, int slice, int p, int column, int row) {
    const plane_grid *plane = &work->grid.plane[p];
    const int unit = unit_at(&work->job, slice, p, column, row);
    const int mode = work->units.heads[unit].mode, partition = partition_of(mode);
    const unit_head *first = &work->units.heads[unit_at(&work->job, slice, 0, column, row)];
    dctile_tile tile = {.struct_size = sizeof tile,
                        .plane = (uint32_t)p,
                        .area = {(uint32_t)column * TILE, (uint32_t)row * TILE,
                                 (uint32_t)min_int(plane->width - column * TILE, TILE),
                                 (uint32_t)min_int(plane->height - row * TILE, TILE)},
                        .bits = count_bits(work, p, unit),
                        .colours = way_of(mode) == WAY_PALETTE ? first->detail + 1U : 0,
                        .fields = in_fields(mode)};
    for (int quarter = 0; quarter < 4 && has_transform(&work->job.header, p, mode); quarter++)
        tile.block[quarter] = (uint32_t)side_of(quarter_size(partition, quarter));
    work->visit(&tile, work->user);
}

static dctile_status visit_slice(tile_reader *work, const uint8_t *frame, int slice,
                                 dctile_bytes bytes) {
    const frame_job *job = &work->job;
    const int units = slice_units(&work->grid, job->header.slice_rows, slice);
    section sections[MAX_SECTIONS];
    dctile_status status = dcti_open_slice(&job->header, frame, slice, bytes, units, sections);
    if (status != DCTILE_OK)
        return status;
    if (!reserve(&work->plain_room, plain_room(sections)) ||
        !reserve(&work->unit_room, unit_list_bytes(units, token_count(sections))))
        return DCTILE_ERROR_MEMORY;
    status = dcti_inflate_slice(dcti_host_inflate, job->rules, &job->header, bytes.data, sections,
                                work->plain_room.data, &work->plain);
    if (status != DCTILE_OK)
        return status;
    work->units = unit_list_at(work->unit_room.data, units);
    if (!dcti_reference_read_tokens(job, slice, &work->plain, &work->units))
        return DCTILE_ERROR_CORRUPT;

    for (int i = 0; i < MAX_STREAMS; i++) {
        price_symbols(work, i, bytes.data + sections[i].offset, &sections[i]);
        work->counted[i] = 0;
    }
    for (int p = 0; p < work->grid.planes; p++) {
        const plane_grid *plane = &work->grid.plane[p];
        const span rows = slice_tile_rows(plane, job->header.slice_rows, slice);
        for (int row = rows.begin; row < rows.end; row++)
            for (int column = 0; column < plane->columns; column++)
                visit_unit(work, slice, p, column, row);
    }
    return DCTILE_OK;
}

dctile_status dctile_read_tiles(const void *data, size_t size, dctile_tile_visitor *visit,
                                void *user) {
    frame_header header;
    if ((!data && size) || !visit)
        return DCTILE_ERROR_ARGUMENT;
    dctile_status status = dcti_read_header(data, size, &header);
    if (status != DCTILE_OK)
        return status;
    tile_reader *work = calloc(1, sizeof *work);
    if (!work)
        return DCTILE_ERROR_MEMORY;
    dcti_make_tables(&work->rules);
    work->grid = make_grid(&header.shape);
    work->job = (frame_job){.rules = &work->rules, .grid = &work->grid, .header = header};
    work->visit = visit;
    work->user = user;

    uint64_t offset = header.header_size;
    for (int slice = 0; slice < header.slices && status != DCTILE_ERROR_MEMORY; slice++) {
        const dctile_status own =
            visit_slice(work, data, slice,
                        dcti_take_slice((dctile_bytes){data, size}, &header, slice, &offset));
        if (status == DCTILE_OK || own == DCTILE_ERROR_MEMORY)
            status = own;
    }
    free(work->plain_room.data);
    free(work->unit_room.data);
    free(work);
    return status;
}
