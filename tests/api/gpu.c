/* What only a real GPU shows: graphs, the order of a stream, CUDA contexts and device memory. */
#include "device.h"
#include "floats.h"

#include <cudaTypedefs.h>
#include <semaphore.h>
#include <time.h>

#define SUITE "gpu"

enum {
    MEGABYTE = 1 << 20
};

/* It does not wait for the default stream, so work that strays there is out of order. */
static cudaStream_t independent_stream(void) {
    cudaStream_t stream;
    assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return defer(destroy_stream, stream);
}

static pipeline video_pipeline(dctile_context *context, const dctile_encode_options *options,
                               place where) {
    uint32_t width = afforded == SMALL ? 100 : 1000;
    canvas images = scenes(format_of(width, width / 2, 8, DCTILE_LAYOUT_NV12), 2, ALIGNED);
    return new_pipeline(context, &images, options, bound_of(&images, options),
                        into_layout(DCTILE_LAYOUT_BGRA), where, ALIGNED);
}

static void run_pipeline(dctile_context *context, const pipeline *line, cudaStream_t stream) {
    assert_ok(enqueue_encode(context, line, stream));
    assert_ok(enqueue_decode(context, line, stream));
}

static void destroy_graph(void *graph) {
    (void)cudaGraphExecDestroy(graph);
}

/* In this mode of capture, any call that waits or allocates spoils the graph. */
static void begin_capture(cudaStream_t stream) {
    assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

static cudaGraphExec_t end_capture(cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    size_t count = 0;
    assert_cuda(cudaStreamEndCapture(stream, &graph));
    assert_cuda(cudaGraphGetNodes(graph, NULL, &count));
    assert_at_least(count, 1);
    cudaGraphNode_t *nodes = scratch(count * sizeof(cudaGraphNode_t));
    assert_cuda(cudaGraphGetNodes(graph, nodes, &count));
    for (size_t i = 0; i < count; i++) {
        enum cudaGraphNodeType type;
        assert_cuda(cudaGraphNodeGetType(nodes[i], &type));
        assert_true(type != cudaGraphNodeTypeHost && type != cudaGraphNodeTypeMemAlloc);
    }
    assert_cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    assert_cuda(cudaGraphDestroy(graph));
    return defer(destroy_graph, executable);
}

static void a_graph_is_replayed_on_new_pixels_quality_and_timestamp(void) {
    dctile_encode_options modes[] = {at_quality(90), at_quality(90), at_quality(90), losslessly()};
    modes[0].metadata.exif = (dctile_bytes){scratch(77), 77};
    modes[1].max_bytes = afforded == SMALL ? 700 : 50000;
    modes[1].effort = 3;
    modes[2].psnr = 40;
    modes[2].effort = 1;
    cudaStream_t stream = independent_stream();
    for (size_t m = 0; m < COUNT(modes); m++) {
        size_t mark = held();
        modes[m].timestamps = 1;
        pipeline line = video_pipeline(tested, &modes[m], m % 2 ? PINNED : ON_DEVICE);
        /* The statuses are judged after the capture: a failure within it would leave it open. */
        begin_capture(stream);
        dctile_status encoding = enqueue_encode(tested, &line, stream);
        dctile_status decoding = enqueue_decode(tested, &line, stream);
        cudaGraphExec_t graph = end_capture(stream);
        assert_ok(encoding);
        assert_ok(decoding);

        for (uint32_t replay = 0; replay < 3; replay++) {
            note(CASE, "case: replay %u", replay);
            paint(&line.image, replay == 1 ? SLOPES : SCENE, 10 * replay);
            for (size_t i = 0; i < line.image.count; i++)
                line.controls[i] = (dctile_controls){.timestamp = (int64_t)(1000 * replay + i),
                                                     .quality = (float)(95 - 30 * replay - i)};
            push(&line.pixels);
            push(&line.control_copy);
            assert_cuda(cudaGraphLaunch(graph, stream));
            assert_pipeline_right(&line, &modes[m]);
            assert_int_equal(info_of(frame_at(&line.coded, 1)).timestamp, 1000 * replay + 1);
        }
        release_to(mark);
    }
}

static void a_graph_outlives_a_blocking_decode_of_a_larger_frame(void) {
    const pipeline line = video_pipeline(tested, NULL, ON_DEVICE);
    cudaStream_t stream = independent_stream();
    begin_capture(stream);
    const dctile_status encoding = enqueue_encode(tested, &line, stream);
    const dctile_status decoding = enqueue_decode(tested, &line, stream);
    cudaGraphExec_t graph = end_capture(stream);
    assert_ok(encoding);
    assert_ok(decoding);
    const canvas larger =
        scene(2 * line.image.format.width, line.image.format.width, 16, DCTILE_LAYOUT_RGBA);
    decode(encode_on(reference, &larger, NULL), NULL);
    assert_cuda(cudaGraphLaunch(graph, stream));
    assert_pipeline_right(&line, NULL);
}

static void the_transform_is_captured_and_works_in_place(void) {
    planes set = random_planes(128, 96, 3, 4);
    dctile_transform_options options = transform_of(&set, 16);
    mirror values = mirror_of(set.floats.data, set.bytes, ON_DEVICE);
    dctile_floats remote = {values.copy, set.floats.pitch, set.floats.stride};
    cudaStream_t stream = independent_stream();
    begin_capture(stream);
    dctile_status status = dctile_transform_async(tested, &options, &remote, &remote, stream);
    cudaGraphExec_t graph = end_capture(stream);
    assert_ok(status);
    for (int replay = 0; replay < 2; replay++) {
        planes expected = transformed(&options, &set);
        assert_cuda(cudaGraphLaunch(graph, stream));
        pull(&values);
        assert_memory_equal(set.floats.data, expected.floats.data, set.bytes);
    }
}

/* Holds a stream still until the test opens it. */
static struct {
    sem_t opened;
    bool forced;
} gate;

static void CUDART_CB wait_at_gate(void *unused) {
    (void)unused;
    /* Only so that a call which waits for the stream fails the test instead of hanging it. */
    const time_t patience = 20;
    struct timespec deadline = {.tv_sec = time(NULL) + patience};
    gate.forced = sem_timedwait(&gate.opened, &deadline) != 0;
}

static void copy_on(cudaStream_t stream, const mirror *to, const mirror *from) {
    assert_cuda(cudaMemcpyAsync(to->copy, from->copy, to->size, cudaMemcpyDeviceToDevice, stream));
}

static mirror spare_like(const mirror *pair) {
    return mirror_of(scratch(pair->size), pair->size, ON_DEVICE);
}

static void calls_return_at_once_and_keep_the_order_of_the_stream(void) {
    cudaStream_t stream = independent_stream();
    dctile_encode_options options = at_quality(100);
    options.max_bytes = 60000;
    pipeline line = video_pipeline(tested, &options, ON_DEVICE);
    run_pipeline(tested, &line, stream);
    assert_pipeline_right(&line, &options);

    paint(&line.image, SCENE, 50);
    mirror drawing = mirror_of(line.image.memory, line.image.bytes, ON_DEVICE);
    mirror old_bytes = spare_like(&line.bytes), old_output = spare_like(&line.output);
    /* The first use of a kernel may wait for the device, so these too run once beforehand. */
    mirror rehearsal = spare_like(&line.pixels);
    copy_on(stream, &rehearsal, &drawing);
    assert_cuda(cudaMemsetAsync(rehearsal.copy, 0, rehearsal.size, stream));
    assert_cuda(cudaStreamSynchronize(stream));

    assert_int_equal(sem_init(&gate.opened, 0, 0), 0);
    assert_cuda(cudaLaunchHostFunc(stream, wait_at_gate, NULL));
    copy_on(stream, &line.pixels, &drawing);
    copy_on(stream, &old_bytes, &line.bytes);
    copy_on(stream, &old_output, &line.output);
    run_pipeline(tested, &line, stream);
    /* The calls have read their options, and the next drawing begins right behind them. */
    dctile_decode_options used = line.options;
    memset(&line.options, 0, sizeof line.options);
    assert_cuda(cudaMemsetAsync(line.pixels.copy, 0, line.pixels.size, stream));
    assert_int_equal(sem_post(&gate.opened), 0);
    assert_cuda(cudaStreamSynchronize(stream));
    assert_false(gate.forced);
    assert_int_equal(sem_destroy(&gate.opened), 0);

    pull(&old_bytes);
    pull(&old_output);
    assert_memory_equal(old_bytes.host, line.bytes.host, old_bytes.size);
    assert_memory_equal(old_output.host, line.output.host, old_output.size);
    line.options = used;
    assert_pipeline_right(&line, &options);
}

static void assert_blocking_calls_work(dctile_context *context) {
    canvas image = scene(100, 70, 8, DCTILE_LAYOUT_RGB);
    dctile_bytes frame = encode_on(reference, &image, NULL);
    assert_same_bytes(encode_on(context, &image, NULL), frame);
    canvas actual = decode_on(context, frame, NULL), expected = decode_on(reference, frame, NULL);
    assert_same_samples(&actual, &expected);
}

static void CUDART_CB dawdle(void *unused) {
    (void)unused;
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
}

static dctile_bytes encode_blocking(dctile_context *context, const pipeline *line) {
    const dctile_pixels pixels = pixels_at(&line->image, line->pixels.copy);
    const encoded room = encoding_room(1, line->coded.capacity);
    assert_ok(dctile_encode(context, &pixels, NULL, 1, room.output, room.capacity, room.results));
    return frame_at(&room, 0);
}

static void a_blocking_call_waits_for_pixels_that_any_stream_draws(void) {
    const cudaStream_t streams[] = {independent_stream(), cudaStreamPerThread, new_stream()};
    for (size_t i = 0; i < 2 * COUNT(streams); i++) {
        cudaStream_t stream = streams[i / 2];
        const pipeline line = video_pipeline(tested, NULL, i == 2 ? PINNED : ON_DEVICE);
        encode_blocking(tested, &line); /* allocating would wait, and hide the fault */
        paint(&line.image, NOISE, 0);
        const mirror drawing = mirror_of(line.image.memory, line.image.bytes, ON_DEVICE);
        const canvas first = frame_of(&line.image, 0);
        const dctile_bytes expected = encode_on(reference, &first, NULL);
        if (i % 2)
            dctile_wait_for_stream(tested, stream);
        assert_cuda(cudaLaunchHostFunc(stream, dawdle, NULL));
        assert_cuda(cudaMemcpyAsync(line.pixels.copy, drawing.copy, drawing.size, cudaMemcpyDefault,
                                    stream));
        assert_same_bytes(encode_blocking(tested, &line), expected);
        dctile_wait_for_stream(tested, DCTILE_ALL_STREAMS);
    }
}

static void a_blocking_call_waits_for_no_stream_but_the_one_named(void) {
    dctile_context *context = open_backend(DCTILE_BACKEND_CUDA);
    const pipeline line = video_pipeline(context, NULL, ON_DEVICE);
    cudaStream_t held_up = independent_stream();
    const dctile_bytes expected = encode_blocking(context, &line);
    dctile_wait_for_stream(context, independent_stream());
    assert_int_equal(sem_init(&gate.opened, 0, 0), 0);
    assert_cuda(cudaLaunchHostFunc(held_up, wait_at_gate, NULL));
    assert_same_bytes(encode_blocking(context, &line), expected);
    assert_int_equal(sem_post(&gate.opened), 0);
    assert_cuda(cudaStreamSynchronize(held_up));
    assert_false(gate.forced);
    assert_int_equal(sem_destroy(&gate.opened), 0);
}

static void closing_a_context_spoils_no_capture(void) {
    dctile_context_options options = dctile_context_options_default();
    dctile_context *other;
    options.backend = DCTILE_BACKEND_CUDA;
    assert_ok(dctile_open(&options, &other));
    const pipeline line = video_pipeline(tested, NULL, ON_DEVICE);
    assert_blocking_calls_work(other);
    cudaStream_t stream = independent_stream();
    begin_capture(stream);
    const dctile_status encoding = enqueue_encode(tested, &line, stream);
    dctile_close(other);
    const dctile_status decoding = enqueue_decode(tested, &line, stream);
    cudaGraphExec_t graph = end_capture(stream);
    assert_ok(encoding);
    assert_ok(decoding);
    assert_cuda(cudaGraphLaunch(graph, stream));
    assert_pipeline_right(&line, NULL);
}

static void a_graph_may_allocate_its_buffers_but_not_use_host_memory(void) {
    const pipeline line = video_pipeline(tested, NULL, ON_DEVICE);
    pipeline own = line, astray = line;
    cudaStream_t stream = independent_stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    astray.bytes.copy = line.bytes.host;
    begin_capture(stream);
    (void)cudaMallocAsync(&own.bytes.copy, line.bytes.size, stream);
    (void)cudaMemcpyAsync(own.bytes.copy, line.bytes.copy, line.bytes.size, cudaMemcpyDefault,
                          stream);
    const dctile_status refused = enqueue_encode(tested, &astray, stream);
    const dctile_status encoding = enqueue_encode(tested, &own, stream);
    const dctile_status decoding = enqueue_decode(tested, &own, stream);
    (void)cudaMemcpyAsync(line.bytes.copy, own.bytes.copy, line.bytes.size, cudaMemcpyDefault,
                          stream);
    (void)cudaFreeAsync(own.bytes.copy, stream);
    assert_cuda(cudaStreamEndCapture(stream, &graph));
    assert_status(refused, DCTILE_ERROR_POINTER);
    assert_ok(encoding);
    assert_ok(decoding);
    assert_cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    assert_cuda(cudaGraphDestroy(graph));
    assert_cuda(cudaGraphLaunch(defer(destroy_graph, executable), stream));
    assert_pipeline_right(&line, NULL);
}

static void contexts_on_several_streams_run_side_by_side(void) {
    enum {
        MAX_STREAMS = 4
    };
    dctile_context *contexts[MAX_STREAMS];
    cudaStream_t streams[MAX_STREAMS];
    pipeline lines[MAX_STREAMS];
    dctile_encode_options options[MAX_STREAMS];
    for (int i = 0; i < MAX_STREAMS; i++) {
        contexts[i] = open_backend(DCTILE_BACKEND_CUDA);
        streams[i] = independent_stream();
        options[i] = at_quality((float)(40 + 19 * i));
        options[i].effort = 1 + i % 3;
        lines[i] = video_pipeline(contexts[i], &options[i], ON_DEVICE);
    }
    for (int round = afforded == SMALL ? 2 : 100; round > 0; round--)
        for (int i = 0; i < MAX_STREAMS; i++)
            run_pipeline(contexts[i], &lines[i], streams[i]);
    for (int i = 0; i < MAX_STREAMS; i++)
        assert_pipeline_right(&lines[i], &options[i]);
}

static void a_context_encodes_on_one_stream_while_it_decodes_on_another(void) {
    pipeline first = video_pipeline(tested, NULL, ON_DEVICE);
    pipeline second = video_pipeline(tested, NULL, ON_DEVICE);
    paint(&second.image, NOISE, 0);
    push(&second.pixels);
    cudaStream_t encoding = independent_stream(), decoding = independent_stream();
    assert_ok(enqueue_encode(tested, &first, encoding));
    assert_cuda(cudaStreamSynchronize(encoding));
    for (int round = afforded == SMALL ? 2 : 100; round > 0; round--) {
        assert_ok(enqueue_encode(tested, &second, encoding));
        assert_ok(enqueue_decode(tested, &first, decoding));
    }
    assert_pipeline_right(&first, NULL);
    assert_ok(enqueue_decode(tested, &second, decoding));
    assert_pipeline_right(&second, NULL);
}

/* The driver's functions, fetched through the runtime so that the program loads without a driver.
 * Asking for CUDA 11.0 selects these signatures. */
static void *driver_function(const char *name) {
    const unsigned version = 11000;
    void *function = NULL;
    assert_cuda(
        cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault, NULL));
    if (!function)
        fail_because("the driver has no %s", name);
    return function;
}

/* Fetched before a test changes contexts, because a call to the runtime might make one current. */
static struct {
    PFN_cuCtxGetCurrent_v4000 get_current;
    PFN_cuCtxSetCurrent_v4000 set_current;
    PFN_cuCtxCreate_v3020 create;
    PFN_cuCtxDestroy_v4000 destroy;
} driver;

static CUcontext current_context(void) {
    CUcontext context;
    assert_int_equal(driver.get_current(&context), CUDA_SUCCESS);
    return context;
}

static void make_current(void *context) {
    assert_int_equal(driver.set_current(context), CUDA_SUCCESS);
}

static void destroy_cuda_context(void *context) {
    (void)driver.destroy(context);
}

/* Returns the first device's primary context, which is current again when the test ends. */
static CUcontext begin_changing_contexts(void) {
    driver.get_current = (PFN_cuCtxGetCurrent_v4000)driver_function("cuCtxGetCurrent");
    driver.set_current = (PFN_cuCtxSetCurrent_v4000)driver_function("cuCtxSetCurrent");
    driver.create = (PFN_cuCtxCreate_v3020)driver_function("cuCtxCreate");
    driver.destroy = (PFN_cuCtxDestroy_v4000)driver_function("cuCtxDestroy");
    assert_cuda(cudaSetDevice(0));
    return defer(make_current, current_context());
}

static void the_callers_own_cuda_context_is_used_and_left_current(void) {
    CUcontext primary = begin_changing_contexts(), own;
    make_current(NULL); /* Creating pushes, and the stack should hold one context at most. */
    assert_int_equal(driver.create(&own, 0, 0), CUDA_SUCCESS);
    defer(destroy_cuda_context, own);

    dctile_context *bound = open_backend(DCTILE_BACKEND_CUDA);
    pipeline line = video_pipeline(bound, NULL, ON_DEVICE);
    run_pipeline(bound, &line, independent_stream());
    assert_ptr_equal(current_context(), own);
    assert_pipeline_right(&line, NULL);
    assert_blocking_calls_work(tested);
    assert_ptr_equal(current_context(), own);

    defer(make_current, own);
    make_current(primary);
    assert_blocking_calls_work(bound);
    assert_ptr_equal(current_context(), primary);
    make_current(NULL);
    assert_blocking_calls_work(bound);
    assert_null(current_context());
}

static void another_device_may_be_current(void) {
    if (dctile_device_count() < 2)
        skip();
    CUcontext first = begin_changing_contexts();
    dctile_context_options options = dctile_context_options_default();
    options.backend = DCTILE_BACKEND_CUDA;
    options.device = 1;
    assert_blocking_calls_work(open_with(&options));
    assert_ptr_equal(current_context(), first);

    int device;
    assert_cuda(cudaSetDevice(1));
    assert_blocking_calls_work(tested);
    assert_cuda(cudaGetDevice(&device));
    assert_int_equal(device, 1);
}

static double used_megabytes(void) {
    size_t available, total;
    assert_cuda(cudaDeviceSynchronize());
    assert_cuda(cudaMemGetInfo(&available, &total));
    return (double)(total - available) / MEGABYTE;
}

/* The driver hands memory out in pages of two megabytes. */
static const double PAGE_SLACK = 8;

static void setup_takes_the_workspace_that_was_announced_and_close_returns_it(void) {
    dctile_format format = format_of(3840, 2160, 10, DCTILE_LAYOUT_P210);
    dctile_geometry geometry;
    size_t encoding, decoding, mark = held();
    assert_ok(dctile_describe(&format, &geometry));
    assert_ok(dctile_encode_workspace(&format, NULL, 3, &encoding));
    assert_ok(dctile_decode_workspace(&geometry.shape, 3, &decoding));
    /* The first round also loads the kernels, which takes memory of its own. */
    for (int round = 0; round < 2; round++) {
        double before = used_megabytes();
        dctile_context *context = open_backend(DCTILE_BACKEND_CUDA);
        assert_ok(dctile_encode_setup(context, &format, NULL, 3));
        assert_ok(dctile_encode_setup(context, &format, NULL, 3));
        assert_ok(dctile_decode_setup(context, &geometry.shape, 3));
        double taken = used_megabytes() - before;
        release_to(mark);
        if (round > 0) {
            assert_near(taken, (double)(encoding + decoding) / MEGABYTE, PAGE_SLACK);
            assert_near(used_megabytes(), before, PAGE_SLACK);
        }
    }
}

static void a_setup_too_large_for_the_device_is_survived(void) {
    dctile_format vast = format_of(16384, 16384, 16, DCTILE_LAYOUT_RGBA);
    dctile_shape shape = {vast.width, vast.height, vast.depth, DCTILE_SAMPLING_RGB, 1};
    assert_status(dctile_encode_setup(tested, &vast, NULL, 10000), DCTILE_ERROR_MEMORY);
    assert_status(dctile_decode_setup(tested, &shape, 10000), DCTILE_ERROR_MEMORY);
    assert_blocking_calls_work(tested);
}

static void device_memory_stays_flat_over_100000_frames(void) {
    enum {
        BATCH = 20,
        CALLS = 5000,
    };
    canvas images = scenes(format_of(64, 48, 8, DCTILE_LAYOUT_RGB), BATCH, PACKED);
    pipeline line = new_pipeline(tested, &images, NULL, bound_of(&images, NULL), into_layout(0),
                                 ON_DEVICE, PACKED);
    cudaStream_t stream = independent_stream();
    run_pipeline(tested, &line, stream);
    double before = used_megabytes();
    for (int call = 0; call < CALLS; call++)
        run_pipeline(tested, &line, stream);
    assert_near(used_megabytes(), before, 2);
    assert_pipeline_right(&line, NULL);
}

static void rows_and_frames_may_lie_more_than_4_gigabytes_apart(void) {
    enum {
        ROWS = 40
    };
    const size_t span = (size_t)4400 * MEGABYTE, pitch = span / ROWS;
    size_t available, total;
    assert_cuda(cudaMemGetInfo(&available, &total));
    if (available < 4 * span)
        skip();
    uint8_t *rows = device_memory(span), *output = device_memory(2 * span);
    canvas image = scene(40, ROWS, 8, DCTILE_LAYOUT_RGB), result = blank(image.format);
    size_t row = image.geometry.row_bytes[0], result_bytes = 2 * sizeof(dctile_result);
    assert_cuda(cudaMemcpy2D(rows, pitch, image.memory, row, row, ROWS, cudaMemcpyHostToDevice));

    /* A stride of zero makes a batch of the same picture twice. */
    dctile_pixels pixels = {.data = {rows}, .pitch = {pitch}};
    dctile_bytes frame = encode_on(reference, &image, NULL);
    mirror results = mirror_of(scratch(result_bytes), result_bytes, PINNED);
    assert_ok(dctile_encode_setup(tested, &image.format, NULL, 2));
    assert_ok(dctile_encode_async(tested, &pixels, NULL, 2, output, span, results.copy, NULL));
    uint8_t *second = scratch(frame.size);
    assert_cuda(cudaMemcpy(second, output + span, frame.size, cudaMemcpyDeviceToHost));
    assert_same_bytes((dctile_bytes){second, frame.size}, frame);

    assert_ok(dctile_decode_setup(tested, &image.geometry.shape, 1));
    const uint64_t offset = span;
    mirror offsets = mirror_of(scratch_copy(&offset, sizeof offset), sizeof offset, PINNED);
    assert_ok(dctile_decode_async(tested, output, 2 * span, offsets.copy, 1, NULL, &pixels,
                                  results.copy, NULL));
    assert_cuda(cudaMemcpy2D(result.memory, row, rows, pitch, row, ROWS, cudaMemcpyDeviceToHost));
    canvas expected = decode_on(reference, frame, NULL);
    assert_same_samples(&result, &expected);
}

const test gpu_tests[] = {
    TEST(a_graph_is_replayed_on_new_pixels_quality_and_timestamp),
    TEST(a_graph_outlives_a_blocking_decode_of_a_larger_frame),
    TEST(the_transform_is_captured_and_works_in_place),
    /* Not under a sanitizer, which may itself wait for each kernel. */
    TEST_FROM(LARGE, calls_return_at_once_and_keep_the_order_of_the_stream),
    TEST_FROM(LARGE, a_blocking_call_waits_for_no_stream_but_the_one_named),
    TEST(a_blocking_call_waits_for_pixels_that_any_stream_draws),
    TEST(closing_a_context_spoils_no_capture),
    TEST(a_graph_may_allocate_its_buffers_but_not_use_host_memory),
    TEST(contexts_on_several_streams_run_side_by_side),
    TEST(a_context_encodes_on_one_stream_while_it_decodes_on_another),
    TEST_FROM(LARGE, the_callers_own_cuda_context_is_used_and_left_current),
    TEST(another_device_may_be_current),
    TEST_FROM(LARGE, setup_takes_the_workspace_that_was_announced_and_close_returns_it),
    TEST_FROM(LARGE, a_setup_too_large_for_the_device_is_survived),
    TEST_FROM(LARGE, device_memory_stays_flat_over_100000_frames),
    TEST_FROM(LARGE, rows_and_frames_may_lie_more_than_4_gigabytes_apart),
    {0},
};
