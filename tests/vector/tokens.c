/* The stages between units and a slice's sections. */
#include "support.h"

enum {
    UNITS = 6, /* two tiles of three planes */
    SECTION_ROOM = 4 * UNITS * TILE_AREA + BUFFER_SLACK
};

typedef struct sample_slice {
    frame_grid grid;
    frame_job job;
    byte_buffer buffers[SIDES];
    unit_list units[SIDES];
    plain_slice plain[SIDES];
    uint8_t room[SIDES][MAX_SECTIONS][SECTION_ROOM];
} sample_slice;

static sample_slice *open_slice(void) {
    sample_slice *slice = calloc(1, sizeof *slice);
    assert_non_null(slice);
    const dctile_shape shape = {2 * TILE, TILE, 8, DCTILE_SAMPLING_RGB, 0};
    slice->grid = make_grid(&shape);
    slice->job = blank_job(&slice->grid);
    slice->job.header = (frame_header){.version = 1, .shape = shape, .slice_rows = SLICE_ROW_STEP};
    FOR_SIDES (side) {
        slice->units[side] = make_units(&slice->buffers[side], UNITS);
        for (int i = 0; i < MAX_SECTIONS; i++)
            slice->plain[side].data[i] = slice->room[side][i];
    }
    return slice;
}

static void close_slice(sample_slice *slice) {
    FOR_SIDES (side)
        free(slice->buffers[side].data);
    free(slice);
}

/* Has both sides write new units. */
static void write_any_units(sample_slice *slice) {
    frame_job *job = &slice->job;
    job->header.features = one_in(3) ? FEATURE_LOSSLESS_COLOUR : 0;
    job->header.features |= one_in(3) ? FEATURE_ONE_STREAM : 0;
    job->how.adapts = one_in(2);
    const unit_list *units = &slice->units[REFERENCE];
    for (uint32_t i = 0, used = 0; i < UNITS; used += units->heads[i++].pairs) {
        units->first[i] = used;
        units->heads[i] = any_unit(units->pairs + used);
    }
    FOR_SIDES (side) {
        memset(slice->plain[side].size, 0, sizeof slice->plain[side].size);
        memset(slice->plain[side].spare, 0, sizeof slice->plain[side].spare);
        for (int p = 0; p < 3; p++)
            stages[side]->write_tokens(job, p, units, make_span(2 * p, 2 * p + 2),
                                       &slice->plain[side]);
    }
}

/* Has both sides read the sections, with no more room than the decoder gives. */
static bool read_alike(const frame_job *job, const plain_slice *sections) {
    plain_slice plain = *sections;
    size_t tokens = 0;
    for (int i = 0; i < MAX_SECTIONS; i++) {
        plain.data[i] = copy_of(sections->data[i], plain.size[i] + READ_SLACK);
        tokens += i < SECTION_COUNTS ? plain.size[i] : 0;
    }
    byte_buffer buffers[SIDES] = {0};
    unit_list units[SIDES];
    bool taken[SIDES];
    FOR_SIDES (side) {
        assert_true(reserve(&buffers[side], unit_list_bytes(UNITS, tokens)));
        units[side] = unit_list_at(buffers[side].data, UNITS);
        taken[side] = stages[side]->read_tokens(job, 0, &plain, &units[side]);
    }
    assert_int_equal(taken[VECTOR], taken[REFERENCE]);
    if (taken[REFERENCE])
        assert_same_units(units, UNITS);
    for (int i = 0; i < MAX_SECTIONS; i++)
        free(plain.data[i]);
    FOR_SIDES (side)
        free(buffers[side].data);
    return taken[REFERENCE];
}

void tokens_are_written_and_read_alike(void **state) {
    (void)state;
    sample_slice *slice = open_slice();
    const plain_slice *wanted = &slice->plain[REFERENCE], *found = &slice->plain[VECTOR];
    for (int turn = 0; turn < 500; turn++) {
        write_any_units(slice);
        for (int i = 0; i < MAX_SECTIONS; i++) {
            assert_int_equal(found->size[i], wanted->size[i]);
            assert_memory_equal(found->data[i], wanted->data[i], wanted->size[i]);
        }
        assert_true(read_alike(&slice->job, wanted));
    }
    close_slice(slice);
}

/* Changes a byte, or a size that the directory does not vouch for. */
static void spoil(plain_slice *plain) {
    const int i = between(0, MAX_SECTIONS - 1), size = (int)plain->size[i];
    if (size > 0 && !one_in(4)) {
        uint8_t *byte = &plain->data[i][one_in(3) ? size - 1 : between(0, size - 1)];
        *byte = (uint8_t)(one_in(2) ? *byte + between(-2, 2) : (int)of_any_length(8));
    } else if (i != SECTION_MODES && i != SECTION_DC) {
        const int most = i == SECTION_OFFSETS ? UNITS : size + 1;
        plain->size[i] = (uint32_t)between(one_in(2) ? 0 : max_int(size - 1, 0), most);
    }
}

void wrong_tokens_are_refused_alike(void **state) {
    (void)state;
    const int turns = 3000;
    sample_slice *slice = open_slice();
    int taken = 0;
    for (int turn = 0; turn < turns; turn++) {
        write_any_units(slice);
        spoil(&slice->plain[REFERENCE]);
        taken += read_alike(&slice->job, &slice->plain[REFERENCE]);
    }
    assert_in_range(taken, turns / 10, turns - turns / 10);
    close_slice(slice);
}
