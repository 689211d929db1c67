/* Runs the tests of the vector stages, and makes their random input. */
#include "support.h"

const cpu_stages *stages[SIDES];
dctile_context *context;

static uint64_t seed;

static uint32_t random_bits(void) {
    seed = seed * 6364136223846793005U + 1442695040888963407U; /* Knuth's MMIX generator */
    return (uint32_t)(seed >> 32);
}

int between(int low, int high) {
    return low + (int)((uint64_t)random_bits() * (uint32_t)(high - low + 1) >> 32);
}

bool one_in(int odds) {
    return between(1, odds) == 1;
}

uint32_t of_any_length(int bits) {
    const uint32_t length = (uint32_t)between(0, bits);
    return low_bits(one_in(4) ? UINT32_MAX : random_bits(), length);
}

float any_float(float reach) {
    const float x = reach * (float)between(-(1 << 24), 1 << 24) * 0x1p-24F;
    return one_in(8) ? copysignf(reach, x) : one_in(4) ? (float)(int64_t)(2 * x) / 2 : x;
}

void *noise(size_t bytes) {
    uint8_t *data = malloc(bytes ? bytes : 1);
    assert_non_null(data);
    for (size_t i = 0; i < bytes; i++)
        data[i] = (uint8_t)random_bits();
    return data;
}

void *copy_of(const void *data, size_t bytes) {
    return memcpy(noise(bytes), data, bytes);
}

dctile_format any_format(int longest_side) {
    dctile_format format;
    dctile_geometry geometry;
    do {
        format.width = (uint32_t)(one_in(4) ? TILE * between(1, longest_side / TILE)
                                            : between(1, longest_side));
        format.height = (uint32_t)between(1, longest_side);
        format.depth = (uint32_t)(one_in(2) ? 8 : one_in(3) ? 16 : between(9, 15));
        format.layout = one_in(3) ? between(DCTILE_LAYOUT_RGB, DCTILE_LAYOUT_BGRA)
                                  : between(DCTILE_LAYOUT_GRAY, DCTILE_LAYOUT_XBGR);
    } while (dctile_describe(&format, &geometry) != DCTILE_OK);
    return format;
}

canvas make_canvas(const dctile_format *format) {
    canvas picture = {.planes.layout = format->layout};
    const dctile_geometry *geometry = &picture.planes.geometry;
    assert_int_equal(dctile_describe(format, &picture.planes.geometry), DCTILE_OK);
    for (uint32_t p = 0; p < geometry->planes; p++) {
        const size_t padding = one_in(2) ? 0 : 3, pitch = geometry->row_bytes[p] + padding;
        picture.planes.pitch[p] = (ptrdiff_t)pitch;
        picture.planes.stride[p] = pitch * geometry->rows[p];
        picture.bytes[p] = 2 * picture.planes.stride[p] - padding;
        picture.planes.data[p] = noise(picture.bytes[p]);
    }
    picture.samples = dcti_make_surface(&picture.planes);
    return picture;
}

void free_canvas(canvas *picture) {
    for (int p = 0; p < 4; p++)
        free(picture->planes.data[p]);
}

frame_job blank_job(const frame_grid *grid) {
    const cpu_context *cpu = context->self;
    return (frame_job){.rules = cpu->rules, .lookup = cpu->lookup, .grid = grid};
}

unit_list make_units(byte_buffer *buffer, int count) {
    assert_true(reserve(buffer, unit_list_bytes(count, (size_t)count * TILE_AREA)));
    return unit_list_at(buffer->data, count);
}

unit_head any_unit(uint32_t *pairs) {
    unit_head head = {.dc = wrap_dc(of_any_length(DC_BITS))};
    head.mode = (uint8_t)(one_in(4) ? PARTITIONS * between(0, RASTER - 1)
                                    : between(0, VERSION_1_MODES - 1));
    head.offset = (int8_t)between(INT8_MIN, INT8_MAX);
    const int odds = 1 + (int)of_any_length(11), bits = one_in(4) ? 21 : between(0, 7);
    const uint32_t end = one_in(3) ? (uint32_t)between(1, TILE_AREA) : TILE_AREA;
    for (uint32_t position = 1; position < end; position++)
        if (one_in(odds)) {
            const uint32_t magnitude = 1 + of_any_length(bits);
            pairs[head.pairs++] = make_pair(position, magnitude, one_in(2));
        }
    return head;
}

void assert_same_units(const unit_list *units, int count) {
    const unit_list *wanted = &units[REFERENCE], *found = &units[VECTOR];
    for (int i = 0; i < count; i++) {
        assert_memory_equal(&found->heads[i], &wanted->heads[i], offsetof(unit_head, changes) + 1);
        assert_memory_equal(found->pairs + found->first[i], wanted->pairs + wanted->first[i],
                            wanted->heads[i].pairs * sizeof *wanted->pairs);
    }
}

static int reseed(void **state) {
    (void)state;
    seed = 1;
    return 0;
}

int main(void) {
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(analysis_gives_the_same_units, reseed),
        cmocka_unit_test_setup(synthesis_gives_the_same_samples, reseed),
        cmocka_unit_test_setup(restoring_gives_the_same_samples, reseed),
        cmocka_unit_test_setup(the_filter_gives_the_same_samples, reseed),
        cmocka_unit_test_setup(the_transform_gives_the_same_bits, reseed),
        cmocka_unit_test_setup(delivery_writes_and_measures_the_same_pixels, reseed),
        cmocka_unit_test_setup(tokens_are_written_and_read_alike, reseed),
        cmocka_unit_test_setup(wrong_tokens_are_refused_alike, reseed),
        cmocka_unit_test_setup(streams_are_written_and_read_alike, reseed),
        cmocka_unit_test_setup(wrong_streams_are_refused_alike, reseed),
        cmocka_unit_test_setup(a_stream_that_ends_early_is_refused, reseed),
        cmocka_unit_test_setup(a_stream_with_spare_bits_is_refused, reseed),
        cmocka_unit_test(phases_wait_for_neighbours_and_keep_to_their_number),
        cmocka_unit_test(frames_share_the_threads_with_their_slices),
        cmocka_unit_test(claims_keep_within_the_limit),
        cmocka_unit_test(the_default_is_a_thread_for_each_allowed_processor),
    };
    const int skipped = 77; /* to Automake */
    dctile_context_options options = dctile_context_options_default();
    options.backend = DCTILE_BACKEND_CPU;
    if (dctile_open(&options, &context) != DCTILE_OK)
        return EXIT_FAILURE;
    stages[REFERENCE] = &dcti_reference_stages;
    int status = skipped;
    for (int lanes = 8; lanes <= 16 && status != EXIT_FAILURE; lanes *= 2) {
        if (stages[VECTOR] == dcti_best_stages(lanes))
            continue;
        stages[VECTOR] = dcti_best_stages(lanes);
        if (stages[VECTOR] == stages[REFERENCE])
            print_message("This processor has no vector stages.\n");
        else
            status = cmocka_run_group_tests(tests, NULL, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    dctile_close(context);
    return status;
}
