/* Each host allocation and each new thread fails in turn, on every back end. The library gives a
 * status or the right result, the context then does the same job, and nothing leaks. */
#include "coding.h"
#include "shortage.h"
#include "tests/emulation/cuda_runtime_api.h"

#define SUITE "allocations"

enum {
    THREADS = 3,
    BLOCK = 8,
    FLOAT_ROWS = THREADS * DCTILE_TILE_SIDE,
};

/* The reference's results, and room for those of a job. */
typedef struct fixture {
    canvas image, restored, output;
    dctile_encode_options options;
    dctile_bytes frame;
    encoded room;
} fixture;

/* Allocates nothing itself. Checks the output if the status is DCTILE_OK. */
typedef dctile_status job(dctile_context *context, const fixture *given);

static fixture make_fixture(dctile_backend backend, dctile_encode_options options) {
    /* The CPU gets two slices for its threads. The slow back ends get one tile. */
    fixture made = {.options = options};
    if (backend == DCTILE_BACKEND_CPU && options.pack != DCTILE_PACK_ZLIB) {
        made.image = scene(2, 1024 + 2, 8, DCTILE_LAYOUT_RGB);
        made.options.sampling = DCTILE_SAMPLING_420;
    } else {
        made.image = painted(format_of(32, 32, 8, DCTILE_LAYOUT_GRAY), CHECKERS, 2);
        made.options.lossless = 1;
    }
    made.frame = encode_on(reference, &made.image, &made.options);
    const dctile_decode_options same = into_layout(made.image.format.layout);
    made.restored = decode_on(reference, made.frame, &same);
    made.output = blank(made.image.format);
    made.room = encoding_room(1, made.frame.size);
    return made;
}

static dctile_status encode_job(dctile_context *context, const fixture *given) {
    const encoded *room = &given->room;
    memset(room->output, UNTOUCHED, room->capacity);
    dctile_status status = dctile_encode_setup(context, &given->image.format, &given->options, 1);
    if (status == DCTILE_OK)
        status = dctile_encode(context, &given->image.pixels, NULL, 1, room->output, room->capacity,
                               room->results);
    if (status == DCTILE_OK)
        assert_same_bytes((dctile_bytes){room->output, room->results->size}, given->frame);
    else
        assert_untouched(room->output, room->capacity);
    return status;
}

/* A shortage must never pass for damage, and be concealed. */
static dctile_status decode_job(dctile_context *context, const fixture *given) {
    dctile_decode_options options = into_layout(given->image.format.layout);
    options.conceal = 1;
    memset(given->output.memory, UNTOUCHED, given->output.bytes);
    const dctile_status status =
        dctile_decode(context, &given->frame, 1, &options, &given->output.pixels, NULL);
    if (status == DCTILE_OK)
        assert_same_samples(&given->output, &given->restored);
    return status;
}

static dctile_status tensor_job(dctile_context *context, const fixture *given) {
    const dctile_bytes frames[] = {given->frame, given->frame};
    const dctile_crop crops[] = {{{1, 1, 1, 1}, 0, 0}, {{0, 2, 1, 1}, 0, 0}};
    dctile_decode_options options = dctile_decode_options_default();
    dctile_tensor tensor = dctile_tensor_default();
    uint8_t pixels[2][3];
    options.conceal = 1;
    tensor.data = pixels;
    tensor.width = tensor.height = 1;
    const dctile_status status =
        dctile_decode_tensor(context, frames, crops, 2, &options, &tensor, NULL);
    for (int i = 0; i < 2 && status == DCTILE_OK; i++)
        assert_int_equal(pixels[i][0],
                         sample(&given->restored, 0, crops[i].region.x, crops[i].region.y));
    return status;
}

static dctile_status transform_job(dctile_context *context, const fixture *given) {
    (void)given;
    float samples[FLOAT_ROWS * BLOCK];
    for (size_t i = 0; i < COUNT(samples); i++)
        samples[i] = 1;
    dctile_transform_options options = dctile_transform_options_default();
    options.width = BLOCK;
    options.height = FLOAT_ROWS;
    const dctile_floats plane = {samples, BLOCK * sizeof *samples, sizeof samples};
    const dctile_status status = dctile_transform(context, &options, &plane, &plane);
    for (size_t i = 0; i < COUNT(samples) && status == DCTILE_OK; i += BLOCK * BLOCK)
        assert_near(samples[i], BLOCK, 1e-5);
    return status;
}

static void count_tile(const dctile_tile *tile, void *user) {
    *(uint32_t *)user += tile->plane == 0 ? tile->area.width * tile->area.height : 0;
}

static dctile_status tile_job(dctile_context *context, const fixture *given) {
    (void)context;
    uint32_t samples = 0;
    const dctile_status status =
        dctile_read_tiles(given->frame.data, given->frame.size, count_tile, &samples);
    if (status == DCTILE_OK)
        assert_int_equal(samples, given->image.format.width * given->image.format.height);
    return status;
}

static dctile_status host_memory_job(dctile_context *context, const fixture *given) {
    void *memory;
    const dctile_status status = dctile_host_alloc(context, given->image.bytes, &memory);
    assert_int_equal(memory != NULL, status == DCTILE_OK);
    dctile_host_free(context, memory);
    return status;
}

static dctile_status open_threaded(dctile_backend backend, dctile_context **context) {
    dctile_context_options options = dctile_context_options_default();
    options.backend = backend;
    options.threads = THREADS;
    return dctile_open(&options, context);
}

/* Returns how many requests were refused in turn. A thread that fails to start costs only speed. */
static long fail_each_request(dctile_backend backend, job *run, dctile_encode_options options) {
    const fixture given = make_fixture(backend, options);
    const long blocks = blocks_in_use();
    /* zlib makes many requests, the same ones on every back end, and emulation is slow. */
    const bool samples =
        backend == DCTILE_BACKEND_CUDA && run == encode_job && options.pack == DCTILE_PACK_ZLIB;
    for (long request = 0;; request += samples ? 13 : 1) {
        dctile_context *context;
        note(CASE, "back end %d: request %ld fails", backend, request);
        assert_ok(open_threaded(backend, &context));
        shortage_after(request);
        const dctile_status status = run(context, &given);
        const bool failed = shortage_ends();
        if (status != DCTILE_OK) {
            assert_true(failed);
            assert_status(status, DCTILE_ERROR_MEMORY);
            assert_ok(run(context, &given));
        }
        dctile_close(context);
        assert_int_equal(blocks_in_use(), blocks);
        if (!failed)
            return request;
    }
}

static void on_each_backend(job *run, dctile_encode_options options) {
    for (dctile_backend backend = DCTILE_BACKEND_CUDA; backend <= DCTILE_BACKEND_REFERENCE;
         backend++)
        assert_at_least(fail_each_request(backend, run, options), 1);
}

/* The filter takes the most buffers. */
static dctile_encode_options demanding(void) {
    dctile_encode_options options = dctile_encode_options_default();
    options.effort = 3;
    return options;
}

static void opening_reports_each_failure(void) {
    const long blocks = blocks_in_use();
    for (dctile_backend backend = DCTILE_BACKEND_AUTO; backend <= DCTILE_BACKEND_REFERENCE;
         backend++) {
        bool failed = true;
        for (long request = 0; failed; request++) {
            dctile_context *context;
            note(CASE, "back end %d: request %ld fails", backend, request);
            shortage_after(request);
            const dctile_status status = open_threaded(backend, &context);
            failed = shortage_ends();
            /* Past the context itself and its pool, auto takes the CPU instead. */
            const bool opens = !failed || (backend == DCTILE_BACKEND_AUTO && request > 1);
            assert_status(status, opens ? DCTILE_OK : DCTILE_ERROR_MEMORY);
            assert_int_equal(context != NULL, opens);
            dctile_close(context);
            assert_int_equal(blocks_in_use(), blocks);
        }
    }
}

static void encoding_reports_each_failure(void) {
    on_each_backend(encode_job, demanding());
}

static void a_search_for_a_psnr_reports_each_failure(void) {
    dctile_encode_options options = demanding();
    options.psnr = 20;
    options.max_memory = 1 << 20;
    assert_at_least(fail_each_request(DCTILE_BACKEND_CPU, encode_job, options), 10);
}

static void decoding_reports_each_failure(void) {
    on_each_backend(decode_job, demanding());
}

static void decoding_to_a_tensor_reports_each_failure(void) {
    on_each_backend(tensor_job, demanding());
}

static void zlib_packing_reports_each_failure(void) {
    dctile_encode_options options = dctile_encode_options_default();
    options.pack = DCTILE_PACK_ZLIB;
    on_each_backend(encode_job, options);
    on_each_backend(decode_job, options);
}

static void transforming_reports_each_failure(void) {
    on_each_backend(transform_job, at_quality(80));
}

static void reading_tiles_reports_each_failure(void) {
    assert_at_least(fail_each_request(DCTILE_BACKEND_CPU, tile_job, at_quality(80)), 3);
}

static void taking_host_memory_reports_each_failure(void) {
    on_each_backend(host_memory_job, at_quality(80));
}

static void pinning_reports_each_failed_cuda_call(void) {
    const long resources = emulation_resources();
    bool failed = true;
    for (long call = 0; failed; call++) {
        void *memory;
        emulation_fail_after(call);
        const dctile_status status = dctile_host_alloc(tested, 1, &memory);
        failed = emulation_fail_after(-1) < 0;
        assert_int_equal(status != DCTILE_OK, failed);
        assert_int_equal(memory == NULL, failed);
        dctile_host_free(tested, memory);
        assert_int_equal(emulation_resources(), resources);
    }
}

const test allocation_tests[] = {
    TEST(pinning_reports_each_failed_cuda_call),
    TEST(taking_host_memory_reports_each_failure),
    TEST(opening_reports_each_failure),
    TEST(encoding_reports_each_failure),
    TEST(a_search_for_a_psnr_reports_each_failure),
    TEST(decoding_reports_each_failure),
    TEST(decoding_to_a_tensor_reports_each_failure),
    TEST(zlib_packing_reports_each_failure),
    TEST(transforming_reports_each_failure),
    TEST(reading_tiles_reports_each_failure),
    {0},
};
