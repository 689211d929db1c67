/* Contexts, devices, threads and the library's texts. */
#include "coding.h"
#include "config.h"

#include <ctype.h>
#include <malloc.h>
#include <pthread.h>

#define SUITE "contexts"

static void every_status_has_a_phrase_of_its_own(void) {
    for (dctile_status status = DCTILE_OK; status <= DCTILE_ERROR_CUDA + 1; status++) {
        const char *text = dctile_status_text(status);
        assert_at_least(strlen(text), 2);
        assert_false(isupper(text[0]) && islower(text[1]));
        assert_int_not_equal(text[strlen(text) - 1], '.');
        for (dctile_status earlier = DCTILE_OK; earlier < status; earlier++)
            assert_string_not_equal(text, dctile_status_text(earlier));
    }
}

static void the_version_is_the_packages(void) {
    assert_string_equal(dctile_version(), PACKAGE_VERSION);
}

static void auto_takes_cuda_where_there_is_a_device(void) {
    dctile_backend expected = dctile_device_count() > 0 ? DCTILE_BACKEND_CUDA : DCTILE_BACKEND_CPU;
    assert_int_equal(dctile_context_backend(open_with(NULL)), expected);
    assert_int_equal(dctile_context_backend(open_backend(DCTILE_BACKEND_AUTO)), expected);
    assert_int_equal(dctile_context_backend(reference), DCTILE_BACKEND_REFERENCE);
    assert_int_equal(dctile_context_backend(tested), tested_backend);
    dctile_close(NULL);
}

static void a_device_that_is_not_there_is_an_error(void) {
    int count = dctile_device_count();
    dctile_context_options options = dctile_context_options_default();
    options.backend = DCTILE_BACKEND_CUDA;
    options.device = count > 0 ? count : -1;
    dctile_context *context = tested;
    dctile_status status = dctile_open(&options, &context);
    assert_true(status == DCTILE_ERROR_NO_CUDA || (count > 0 && status == DCTILE_ERROR_ARGUMENT));
    assert_null(context);
    char name[64];
    status = dctile_device_name(count > 0 ? count : 0, name, sizeof name);
    assert_true(status == DCTILE_ERROR_NO_CUDA || status == DCTILE_ERROR_ARGUMENT);
}

static void a_cpu_context_refuses_asynchronous_calls(void) {
    dctile_context *context = open_backend(DCTILE_BACKEND_CPU);
    canvas image = scene(8, 8, 8, DCTILE_LAYOUT_GRAY);
    encoded room = try_encode_on(context, &image, NULL, NULL, bound_of(&image, NULL));
    assert_status(dctile_encode_async(context, &image.pixels, NULL, 1, room.output, room.capacity,
                                      room.results, NULL),
                  DCTILE_ERROR_NO_CUDA);
    assert_status(dctile_decode_async(context, room.output, room.capacity, NULL, 1, NULL,
                                      &image.pixels, room.results, NULL),
                  DCTILE_ERROR_NO_CUDA);
    float block[8 * 8] = {0};
    dctile_floats floats = {block, 8 * sizeof(float), sizeof block};
    dctile_transform_options options = dctile_transform_options_default();
    options.width = options.height = 8;
    assert_status(dctile_transform_async(context, &options, &floats, &floats, NULL),
                  DCTILE_ERROR_NO_CUDA);
}

static void assert_stages_timed(dctile_context *context) {
    dctile_stage_time times[256], first[2] = {0};
    size_t count = dctile_stage_times(context, times, COUNT(times));
    if (tested_backend != DCTILE_BACKEND_CUDA) {
        assert_int_equal(count, 0);
        return;
    }
    assert_in_range(count, 2, COUNT(times));
    for (size_t i = 0; i < count; i++) {
        assert_at_least(strlen(times[i].name), 1);
        assert_at_least(times[i].seconds, 0);
    }
    assert_int_equal(dctile_stage_times(context, first, 1), 1);
    assert_string_equal(first[0].name, times[0].name);
    assert_null(first[1].name);
}

static void only_a_profiled_cuda_context_times_its_stages(void) {
    dctile_context_options options = dctile_context_options_default();
    options.backend = tested_backend;
    options.profile = 1;
    dctile_context *profiled = open_with(&options);
    dctile_stage_time time;
    assert_int_equal(dctile_stage_times(profiled, &time, 1), 0);

    canvas image = scene(40, 40, 8, DCTILE_LAYOUT_RGB);
    dctile_bytes frame = encode(&image, NULL);
    assert_int_equal(dctile_stage_times(tested, &time, 1), 0);
    assert_same_bytes(encode_on(profiled, &image, NULL), frame);
    assert_stages_timed(profiled);
    canvas actual = decode_on(profiled, frame, NULL), expected = decode(frame, NULL);
    assert_same_samples(&actual, &expected);
    assert_stages_timed(profiled);
}

static void the_number_of_cpu_threads_changes_nothing(void) {
    static const int counts[] = {1, 2, 3, 64};
    canvas image =
        scene(afforded == SMALL ? 8 : 40, afforded == SMALL ? 2100 : 5200, 8, DCTILE_LAYOUT_YUV420);
    dctile_encode_options modes[] = {at_quality(50), at_quality(100)};
    modes[0].effort = 3;
    modes[1].max_bytes = image.bytes / 10;
    dctile_decode_options to_rgb = into_layout(DCTILE_LAYOUT_RGB);
    for (size_t m = 0; m < COUNT(modes); m++) {
        dctile_bytes frame = encode_on(reference, &image, &modes[m]);
        canvas expected = decode_on(reference, frame, &to_rgb);
        for (size_t i = 0; i < COUNT(counts); i++) {
            note(CASE, "case: %d threads", counts[i]);
            dctile_context_options options = dctile_context_options_default();
            options.backend = DCTILE_BACKEND_CPU;
            options.threads = counts[i];
            dctile_context *context = open_with(&options);
            assert_same_bytes(encode_on(context, &image, &modes[m]), frame);
            canvas actual = decode_on(context, frame, &to_rgb);
            assert_same_samples(&actual, &expected);
        }
    }
}

/* One thread's work. cmocka's assertions belong to the main thread, so this only records. */
typedef struct job {
    pthread_t thread;
    canvas image, result;
    dctile_encode_options options;
    encoded room;
} job;

static dctile_status code_repeatedly(dctile_context *context, job *work) {
    encoded *room = &work->room;
    dctile_status status = DCTILE_OK;
    for (int round = afforded == SMALL ? 1 : 20; round > 0 && status == DCTILE_OK; round--) {
        status = dctile_encode_setup(context, &work->image.format, &work->options, 1);
        if (status == DCTILE_OK)
            status = dctile_encode(context, &work->image.pixels, NULL, 1, room->output,
                                   room->capacity, room->results);
        dctile_bytes frame = {room->output, room->capacity};
        if (status == DCTILE_OK)
            status = dctile_decode(context, &frame, 1, NULL, &work->result.pixels, NULL);
    }
    return status;
}

static void *run_job(void *argument) {
    job *work = argument;
    dctile_context_options options = dctile_context_options_default();
    options.backend = tested_backend;
    dctile_context *context;
    work->room.status = dctile_open(&options, &context);
    if (work->room.status == DCTILE_OK)
        work->room.status = code_repeatedly(context, work);
    dctile_close(context);
    return NULL;
}

static void contexts_in_eight_threads_give_the_same_bytes(void) {
    job jobs[8];
    for (uint32_t i = 0; i < COUNT(jobs); i++) {
        dctile_format format = format_of(40 + i, afforded == SMALL ? 40 : 1100, 8,
                                         i % 2 ? DCTILE_LAYOUT_RGB : DCTILE_LAYOUT_YUV420);
        jobs[i].image = painted(format, SCENE, i);
        jobs[i].result = blank(format);
        jobs[i].options = dctile_encode_options_default();
        jobs[i].options.effort = i % 3 ? 2 : 3;
        jobs[i].options.max_bytes = i >= 6 ? jobs[i].image.bytes / 6 : 0;
        jobs[i].room = encoding_room(1, bound_of(&jobs[i].image, NULL));
    }
    size_t started = 0;
    while (started < COUNT(jobs) &&
           pthread_create(&jobs[started].thread, NULL, run_job, &jobs[started]) == 0)
        started++;
    for (size_t i = 0; i < started; i++)
        pthread_join(jobs[i].thread, NULL);
    assert_int_equal(started, COUNT(jobs));
    for (size_t i = 0; i < COUNT(jobs); i++) {
        assert_ok(jobs[i].room.status);
        dctile_bytes frame = encode_on(reference, &jobs[i].image, &jobs[i].options);
        assert_same_bytes(frame_at(&jobs[i].room, 0), frame);
        canvas expected = decode_on(reference, frame, NULL);
        assert_same_samples(&jobs[i].result, &expected);
    }
}

static double heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static void memory_stays_flat_over_100000_frames(void) {
    enum {
        BATCH = 10,
        CALLS = 10000,
        WARM_CALLS = 100,
    };
    canvas images = blank_batch(format_of(8, 8, 8, DCTILE_LAYOUT_GRAY), BATCH, PACKED);
    canvas results = blank_batch(images.format, BATCH, PACKED);
    encoded room = encoding_room(BATCH, bound_of(&images, NULL));
    dctile_bytes frames[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        frames[i] = (dctile_bytes){room.output + i * room.capacity, room.capacity};
    assert_ok(dctile_encode_setup(tested, &images.format, NULL, BATCH));
    double warm = 0;
    for (uint32_t call = 0; call < CALLS; call++) {
        if (call == WARM_CALLS)
            warm = heap_bytes();
        paint(&images, SCENE, call);
        assert_ok(dctile_encode(tested, &images.pixels, NULL, BATCH, room.output, room.capacity,
                                room.results));
        assert_ok(dctile_decode(tested, frames, BATCH, NULL, &results.pixels, NULL));
    }
    /* The smallest block that malloc gives, lost once a call, would come to twice this. */
    assert_at_most(heap_bytes() - warm, 16 * CALLS);
    canvas last = frame_of(&images, BATCH - 1);
    assert_same_bytes(frame_at(&room, BATCH - 1), encode_on(reference, &last, NULL));
}

const test context_tests[] = {
    TEST(every_status_has_a_phrase_of_its_own),
    TEST(the_version_is_the_packages),
    TEST(auto_takes_cuda_where_there_is_a_device),
    TEST(a_device_that_is_not_there_is_an_error),
    TEST(a_cpu_context_refuses_asynchronous_calls),
    TEST(only_a_profiled_cuda_context_times_its_stages),
    TEST(the_number_of_cpu_threads_changes_nothing),
    TEST(contexts_in_eight_threads_give_the_same_bytes),
    TEST_FROM(MEDIUM, memory_stays_flat_over_100000_frames),
    {0},
};
