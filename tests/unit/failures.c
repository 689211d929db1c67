/* Each CUDA call fails in turn: the library gives a status, recovers, and leaks nothing. */
#include "suites.h"
#include "tests/api/coding.h"
#include "tests/emulation/cuda_runtime_api.h"

#include <sys/wait.h>
#include <unistd.h>

#define SUITE "unit.failures"

/* A small picture with the reference's results, and room that the emulated device can reach. */
typedef struct fixture {
    canvas image, restored;
    dctile_encode_options options;
    dctile_bytes frame;
    uint8_t *pinned_pixels, *pinned_frame;
    dctile_result *pinned_result;
} fixture;

/* Returns the first status that is not DCTILE_OK. If there is none it checks the output. */
typedef dctile_status (*job)(dctile_context *context, const fixture *given);

static void free_pinned(void *memory) {
    assert_int_equal(cudaFreeHost(memory), cudaSuccess);
}

static void *pinned(size_t bytes) {
    void *memory = NULL;
    assert_int_equal(cudaMallocHost(&memory, bytes), cudaSuccess);
    return defer(free_pinned, memory);
}

static fixture make_fixture(dctile_encode_options options) {
    fixture made = {.image = scene(12, 10, 8, DCTILE_LAYOUT_GRAY), .options = options};
    made.frame = encode_on(reference, &made.image, &options);
    made.restored = decode_on(reference, made.frame, NULL);
    made.pinned_pixels = pinned(made.image.bytes);
    made.pinned_frame = pinned(made.frame.size);
    made.pinned_result = pinned(sizeof *made.pinned_result);
    return made;
}

static dctile_status open_cuda(int profile, dctile_context **context) {
    dctile_context_options options = dctile_context_options_default();
    options.backend = DCTILE_BACKEND_CUDA;
    options.profile = profile;
    return dctile_open(&options, context);
}

static void assert_names_a_failure(dctile_status status) {
    if (status != DCTILE_ERROR_MEMORY && status != DCTILE_ERROR_NO_CUDA &&
        status != DCTILE_ERROR_POINTER)
        assert_status(status, DCTILE_ERROR_CUDA);
}

/* Ends the injection, and says whether its failure happened. */
static bool has_failed(void) {
    return emulation_fail_after(-1) < 0;
}

/* `survivable` failures may go unreported: a blocking call looks its pixels up to wait for them,
 * and again to stage them, and does both if it cannot locate them. */
static void fail_each_call(job run, dctile_encode_options options, int profile, int survivable) {
    const fixture given = make_fixture(options);
    const long resources = emulation_resources();
    long call = 0;
    for (bool failed = true; failed; call++) {
        const size_t mark = held();
        dctile_context *context = NULL;
        note(CASE, "call %ld fails", call);
        assert_ok(open_cuda(profile, &context));
        emulation_fail_after(call);
        const dctile_status status = run(context, &given);
        failed = has_failed();
        if (!failed)
            assert_ok(status);
        else if (status == DCTILE_OK)
            assert_at_least(--survivable, 0);
        else
            assert_names_a_failure(status);
        if (status == DCTILE_ERROR_CUDA)
            assert_non_null(dctile_cause(context));
        /* Emulation is slow, and it is a failed allocation that changes what a context holds. */
        if (status == DCTILE_ERROR_MEMORY || call % 8 == 0)
            assert_ok(run(context, &given));
        dctile_close(context);
        assert_int_equal(emulation_resources(), resources);
        release_to(mark);
    }
    assert_at_least(call, 5);
}

static dctile_status encode_job(dctile_context *context, const fixture *given) {
    const dctile_controls controls = {.quality = DCTILE_QUALITY_DEFAULT};
    const encoded room = encoding_room(1, bound_of(&given->image, &given->options));
    dctile_status status = dctile_encode_setup(context, &given->image.format, &given->options, 1);
    if (status == DCTILE_OK)
        status = dctile_encode(context, &given->image.pixels, &controls, 1, room.output,
                               room.capacity, room.results);
    if (status == DCTILE_OK)
        assert_same_bytes(frame_at(&room, 0), given->frame);
    return status;
}

static dctile_status decode_job(dctile_context *context, const fixture *given) {
    const decoded result = try_decode_on(context, &given->frame, 1, NULL, given->image.format);
    if (result.status == DCTILE_OK)
        assert_same_samples(&result.image, &given->restored);
    return result.status;
}

/* The emulated device has finished by the time that a call returns. */
static dctile_status async_job(dctile_context *context, const fixture *given) {
    canvas image = given->image;
    image.pixels = pixels_at(&image, memcpy(given->pinned_pixels, image.memory, image.bytes));
    memset(given->pinned_frame, UNTOUCHED, given->frame.size);
    dctile_status status = dctile_encode_setup(context, &image.format, &given->options, 1);
    if (status == DCTILE_OK)
        status = dctile_decode_setup(context, &image.geometry.shape, 1);
    if (status == DCTILE_OK)
        status = dctile_encode_async(context, &image.pixels, NULL, 1, given->pinned_frame,
                                     given->frame.size, given->pinned_result, NULL);
    if (status == DCTILE_OK)
        status = dctile_decode_async(context, given->pinned_frame, given->frame.size, NULL, 1, NULL,
                                     &image.pixels, given->pinned_result, NULL);
    if (status == DCTILE_OK) {
        assert_ok(given->pinned_result->status);
        assert_same_samples(&image, &given->restored);
    }
    return status;
}

/* Two pictures take the way of those that differ: blocking, and then queued. */
static dctile_status mixed_job(dctile_context *context, const fixture *given) {
    const dctile_picture pictures[] = {picture_of(&given->image), picture_of(&given->image)};
    const size_t size = given->frame.size;
    const dctile_buffer rooms[] = {{scratch(size), size}, {scratch(size), size}};
    const dctile_bytes frames[] = {given->frame, given->frame},
                       pinned = {memcpy(given->pinned_frame, given->frame.data, size), size};
    const dctile_decode_options same = into_layout(given->image.format.layout);
    dctile_result results[2];
    dctile_tensor tensor = dctile_tensor_default();
    tensor.width = given->image.format.width;
    tensor.height = given->image.format.height;
    tensor.data = scratch(2 * given->restored.geometry.bytes);
    dctile_status status =
        dctile_encode_pictures(context, pictures, 2, &given->options, rooms, results);
    if (status != DCTILE_OK)
        return status;
    assert_same_bytes((dctile_bytes){rooms[1].data, results[1].size}, given->frame);
    status = dctile_decode_tensor(context, frames, NULL, 2, &same, &tensor, NULL);
    if (status != DCTILE_OK)
        return status;
    assert_int_equal(((uint8_t *)tensor.data)[given->restored.geometry.bytes],
                     sample(&given->restored, 0, 0, 0));
    tensor.data = given->pinned_pixels;
    status = dctile_decode_pictures_setup(context, 1, 1 << 12);
    if (status == DCTILE_OK)
        status = dctile_decode_tensor_async(context, &pinned, &given->image.geometry.shape, NULL, 1,
                                            &same, &tensor, given->pinned_result, NULL);
    return status == DCTILE_OK ? (dctile_status)given->pinned_result->status : status;
}

static dctile_status transform_job(dctile_context *context, const fixture *given) {
    (void)given;
    enum {
        SIDE = 8
    };
    float block[SIDE * SIDE], weights[SIDE * SIDE];
    for (size_t i = 0; i < COUNT(block); i++) {
        block[i] = 1;
        weights[i] = 2;
    }
    dctile_transform_options options = dctile_transform_options_default();
    options.width = options.height = SIDE;
    options.weights = weights;
    const dctile_floats plane = {block, SIDE * sizeof *block, sizeof block};
    const dctile_status status = dctile_transform(context, &options, &plane, &plane);
    if (status == DCTILE_OK)
        assert_near(block[0], 2 * SIDE, 1e-5);
    return status;
}

static void opening_reports_each_failure(void) {
    const long resources = emulation_resources();
    for (int profile = 0; profile <= 1; profile++) {
        bool failed = true;
        for (long call = 0; failed; call++) {
            dctile_context *context = NULL;
            note(CASE, "call %ld fails, profile %d", call, profile);
            emulation_fail_after(call);
            const dctile_status status = open_cuda(profile, &context);
            failed = has_failed();
            if (failed)
                assert_names_a_failure(status);
            assert_int_equal(context == NULL, failed);
            dctile_close(context);
            assert_int_equal(emulation_resources(), resources);
        }
    }
}

static void auto_takes_the_cpu_when_opening_fails(void) {
    const long resources = emulation_resources();
    bool failed = true;
    for (long call = 0; failed; call++) {
        const size_t mark = held();
        note(CASE, "call %ld fails", call);
        emulation_fail_after(call);
        dctile_context *context = open_backend(DCTILE_BACKEND_AUTO);
        failed = has_failed();
        assert_int_equal(dctile_context_backend(context),
                         failed ? DCTILE_BACKEND_CPU : DCTILE_BACKEND_CUDA);
        release_to(mark);
        assert_int_equal(emulation_resources(), resources);
    }
}

static void restore_driver(void *unused) {
    (void)unused;
    emulation_set_driver(CUDART_VERSION, cudaSuccess);
}

static void opening_names_the_cause_and_auto_does_if_there_is_a_gpu(void) {
    static const struct {
        int version;
        cudaError_t error;
        const char *words;
        bool has_gpu;
    } drivers[] = {{0, cudaErrorInsufficientDriver, "no NVIDIA driver", false},
                   {11040, cudaErrorInsufficientDriver, "too old", true},
                   {CUDART_VERSION, cudaErrorInitializationError, "fork", true},
                   {CUDART_VERSION, cudaErrorNoDevice, "", false}};
    defer(restore_driver, tested);
    for (size_t i = 0; i < COUNT(drivers); i++) {
        const char *cause = NULL;
        dctile_context *context;
        dctile_context_options options = dctile_context_options_default();
        options.cause = &cause;
        options.backend = DCTILE_BACKEND_CUDA;
        emulation_set_driver(drivers[i].version, drivers[i].error);
        assert_status(dctile_open(&options, &context), DCTILE_ERROR_NO_CUDA);
        assert_true(cause && strstr(cause, drivers[i].words));
        options.backend = DCTILE_BACKEND_AUTO;
        assert_int_equal(dctile_context_backend(open_with(&options)), DCTILE_BACKEND_CPU);
        assert_int_equal(cause != NULL, drivers[i].has_gpu);
    }
}

static void a_context_says_that_it_has_not_survived_a_fork(void) {
    const fixture given = make_fixture(at_quality(80));
    int ending;
    const pid_t child = fork();
    if (child == 0) {
        const dctile_status status = dctile_encode_setup(tested, &given.image.format, NULL, 1);
        const char *cause = dctile_cause(tested);
        _exit(!(status == DCTILE_ERROR_CUDA && cause && strstr(cause, "fork")));
    }
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
    assert_ok(encode_job(tested, &given));
    assert_null(dctile_cause(tested));
}

static void encoding_reports_each_failure(void) {
    fail_each_call(encode_job, at_quality(80), 0, 2);
}

static void searching_reports_each_failure(void) {
    dctile_encode_options options = dctile_encode_options_default();
    options.max_bytes = 1000;
    fail_each_call(encode_job, options, 0, 2);
}

static void decoding_reports_each_failure(void) {
    dctile_encode_options options = at_quality(80);
    options.effort = 3;
    fail_each_call(decode_job, options, 0, 2);
}

static void zlib_packing_reports_each_failure(void) {
    dctile_encode_options options = losslessly();
    options.pack = DCTILE_PACK_ZLIB;
    fail_each_call(encode_job, options, 0, 2);
    fail_each_call(decode_job, options, 0, 2);
}

static void profiled_asynchronous_calls_report_each_failure(void) {
    fail_each_call(async_job, at_quality(80), 1, 0);
}

/* A group that finds no memory is tried again in halves, which survives each of its allocations. */
static void mixed_calls_report_each_failure(void) {
    fail_each_call(mixed_job, dctile_encode_options_default(), 0, 24);
}

static void transforming_reports_each_failure(void) {
    fail_each_call(transform_job, at_quality(80), 0, 2);
}

static void stage_times_are_whole_or_absent(void) {
    const fixture given = make_fixture(at_quality(80));
    dctile_context_options options = dctile_context_options_default();
    options.profile = 1;
    dctile_context *context = open_with(&options);
    assert_ok(decode_job(context, &given));
    bool failed = true;
    for (long call = 0; failed; call++) {
        dctile_stage_time times[16];
        emulation_fail_after(call);
        const size_t stages = dctile_stage_times(context, times, COUNT(times));
        failed = has_failed();
        assert_int_equal(stages == 0, failed);
    }
}

const test failure_tests[] = {
    TEST(opening_reports_each_failure),
    TEST(auto_takes_the_cpu_when_opening_fails),
    TEST(opening_names_the_cause_and_auto_does_if_there_is_a_gpu),
    TEST(a_context_says_that_it_has_not_survived_a_fork),
    TEST(encoding_reports_each_failure),
    TEST(searching_reports_each_failure),
    TEST(decoding_reports_each_failure),
    TEST(zlib_packing_reports_each_failure),
    TEST(profiled_asynchronous_calls_report_each_failure),
    TEST(mixed_calls_report_each_failure),
    TEST(transforming_reports_each_failure),
    TEST(stage_times_are_whole_or_absent),
    {0},
};
