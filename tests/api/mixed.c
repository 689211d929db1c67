/* Pictures of any sizes on a stream, with real or emulated CUDA. */
#include "device.h"

#define SUITE "mixed"

static const dctile_format FORMATS[] = {
    {40, 33, 8, DCTILE_LAYOUT_RGB},   {9, 70, 16, DCTILE_LAYOUT_GRAY},
    {66, 20, 8, DCTILE_LAYOUT_NV12},  {1, 1, 12, DCTILE_LAYOUT_RGBA},
    {50, 12, 10, DCTILE_LAYOUT_V210}, {33, 34, 8, DCTILE_LAYOUT_YUVA420}};

/* Pictures on the device, with room for their frames and for decoding those again. */
typedef struct mixture {
    size_t count;
    uint64_t pixels;
    canvas *images, *restored;
    mirror *inputs, *coded, *outputs;
    dctile_picture *pictures, *targets;
    dctile_buffer *rooms;
    dctile_bytes *frames;
    dctile_shape *shapes;
    mirror results[2]; /* of encoding, and of decoding */
} mixture;

#define ARRAY(pointer, count) ((pointer) = scratch((count) * sizeof *(pointer)))

static dctile_picture picture_at(const canvas *image, const mirror *memory) {
    canvas moved = *image;
    moved.pixels = pixels_at(image, memory->copy);
    return picture_of(&moved);
}

static uint64_t padded(uint32_t side) {
    return (uint64_t)(side + DCTILE_TILE_SIDE - 1) / DCTILE_TILE_SIDE * DCTILE_TILE_SIDE;
}

/* The pictures take the formats in turn. */
static mixture mix_of(const dctile_format *formats, size_t kinds, size_t count,
                      const dctile_encode_options *options) {
    mixture all = {.count = count};
    ARRAY(all.images, count), ARRAY(all.restored, count), ARRAY(all.inputs, count);
    ARRAY(all.coded, count), ARRAY(all.outputs, count), ARRAY(all.pictures, count);
    ARRAY(all.targets, count), ARRAY(all.rooms, count), ARRAY(all.frames, count),
        ARRAY(all.shapes, count);
    for (size_t i = 0; i < count; i++) {
        const dctile_format format = formats[i % kinds];
        all.images[i] = blank_batch(format, 1, i % PADDINGS);
        paint(&all.images[i], SCENE, (uint32_t)i);
        all.restored[i] = blank_batch(format, 1, (i + 1) % PADDINGS);
        all.inputs[i] = mirror_of(all.images[i].memory, all.images[i].bytes, i % 5 == 4);
        all.outputs[i] = mirror_of(all.restored[i].memory, all.restored[i].bytes, i % 5 == 3);
        all.pictures[i] = picture_at(&all.images[i], &all.inputs[i]);
        all.pictures[i].has_timestamp = i % 4 == 1;
        all.pictures[i].timestamp = (int64_t)i;
        all.targets[i] = picture_at(&all.restored[i], &all.outputs[i]);
        size_t bound;
        assert_ok(dctile_picture_bound(&all.pictures[i], options, &bound));
        all.coded[i] = mirror_of(scratch(bound), bound, i % 5 == 2);
        all.rooms[i] = (dctile_buffer){all.coded[i].copy, bound};
        all.frames[i] = (dctile_bytes){all.coded[i].copy, bound};
        all.shapes[i] = all.images[i].geometry.shape;
        all.pixels += padded(format.width) * padded(format.height);
    }
    for (int k = 0; k < 2; k++)
        all.results[k] = mirror_of(scratch(count * sizeof(dctile_result)),
                                   count * sizeof(dctile_result), ON_DEVICE);
    assert_ok(dctile_encode_pictures_setup(tested, count, all.pixels, 0, options));
    assert_ok(dctile_decode_pictures_setup(tested, count, all.pixels));
    return all;
}

static mixture mix(size_t count, const dctile_encode_options *options) {
    return mix_of(FORMATS, COUNT(FORMATS), count, options);
}

static dctile_status encode_all(const mixture *all, const dctile_encode_options *options,
                                cudaStream_t stream) {
    return dctile_encode_pictures_async(tested, all->pictures, all->count, options, all->rooms,
                                        all->results[0].copy, stream);
}

static dctile_status decode_all(const mixture *all, cudaStream_t stream) {
    return dctile_decode_pictures_async(tested, all->frames, all->shapes, all->count, NULL,
                                        all->targets, all->results[1].copy, stream);
}

static dctile_result result_of(const mixture *all, int decoding, size_t i) {
    pull(&all->results[decoding]);
    return ((const dctile_result *)all->results[decoding].host)[i];
}

static dctile_bytes assert_coded(const mixture *all, size_t i,
                                 const dctile_encode_options *options) {
    dctile_picture on_host = all->pictures[i];
    memcpy(on_host.input, picture_of(&all->images[i]).input, sizeof on_host.input);
    const dctile_buffer room = {scratch(all->coded[i].size), all->coded[i].size};
    dctile_result expected;
    note(CASE, "picture %zu", i);
    assert_ok(dctile_encode_pictures(reference, &on_host, 1, options, &room, &expected));
    const dctile_result result = result_of(all, 0, i);
    assert_ok(result.status);
    pull(&all->coded[i]);
    assert_same_bytes((dctile_bytes){all->coded[i].host, result.size},
                      (dctile_bytes){room.data, expected.size});
    return (dctile_bytes){room.data, expected.size};
}

static void assert_round_trip(const mixture *all, size_t i, const dctile_encode_options *options) {
    const size_t mark = held();
    const dctile_decode_options same = into_layout(all->images[i].format.layout);
    const canvas expected = decode_on(reference, assert_coded(all, i, options), &same);
    assert_ok(result_of(all, 1, i).status);
    pull(&all->outputs[i]);
    assert_same_samples(&all->restored[i], &expected);
    assert_padding_untouched(&all->restored[i]);
    release_to(mark);
}

static void any_pictures_go_there_and_back_on_a_stream(void) {
    for (int kind = 0; kind < 5; kind++) {
        const size_t mark = held();
        dctile_encode_options options = kind == 2 ? losslessly() : at_quality(75);
        options.effort = 1 + kind % 3;
        options.lossy_alpha = kind == 1;
        options.max_bytes = kind >= 3 ? 2000 : 0;
        options.psnr = kind == 4 ? 36 : 0;
        const mixture all = mix(by_workload(COUNT(FORMATS), 0, 70), &options);
        cudaStream_t stream = new_stream();
        assert_ok(encode_all(&all, &options, stream));
        assert_ok(decode_all(&all, stream));
        for (size_t i = 0; i < all.count; i++)
            assert_round_trip(&all, i, &options);
        release_to(mark);
    }
}

/* A block finds its frame in one round up to 32 frames, two up to 1,024, and then three. */
static void every_block_finds_its_frame_among_many(void) {
    static const dctile_format formats[] = {{3, 2, 8, DCTILE_LAYOUT_GRAY},
                                            {34, 2, 8, DCTILE_LAYOUT_GRAY}};
    const mixture all = mix_of(formats, 2, by_workload(34, 0, 1100), NULL);
    assert_ok(encode_all(&all, NULL, NULL));
    assert_ok(decode_all(&all, NULL));
    for (size_t i = 0; i < all.count; i++)
        assert_round_trip(&all, i, NULL);
}

static void a_picture_that_fails_reports_in_its_result_and_spoils_no_other(void) {
    mixture all = mix(COUNT(FORMATS), NULL);
    all.pictures[0].format.depth = 7;
    all.pictures[1].input[0] = all.images[1].memory;
    all.rooms[3].capacity = 20;
    assert_ok(encode_all(&all, NULL, NULL));
    all.shapes[4].depth = 12;
    assert_ok(decode_all(&all, NULL));
    assert_status(result_of(&all, 0, 0).status, DCTILE_ERROR_LAYOUT);
    assert_status(result_of(&all, 0, 1).status, DCTILE_ERROR_POINTER);
    assert_status(result_of(&all, 0, 3).status, DCTILE_ERROR_BUFFER);
    assert_status(result_of(&all, 1, 0).status, DCTILE_ERROR_NOT_DCTILE);
    assert_status(result_of(&all, 1, 4).status, DCTILE_ERROR_SHAPE);
    assert_round_trip(&all, 2, NULL);
    assert_round_trip(&all, 5, NULL);

    all.frames[2].data = all.coded[2].host;
    all.targets[5].format.width--;
    assert_ok(decode_all(&all, NULL));
    assert_status(result_of(&all, 1, 2).status, DCTILE_ERROR_POINTER);
    assert_status(result_of(&all, 1, 5).status, DCTILE_ERROR_SHAPE);
}

static void a_call_beyond_the_set_up_is_refused(void) {
    mixture all = mix(3, NULL);
    dctile_encode_options limited = dctile_encode_options_default();
    limited.max_bytes = 5000;
    assert_status(encode_all(&all, &limited, NULL), DCTILE_ERROR_SETUP);
    all.pictures[1].metadata.icc = (dctile_bytes){scratch(3000), 3000};
    assert_status(encode_all(&all, NULL, NULL), DCTILE_ERROR_SETUP);
    assert_ok(dctile_encode_pictures_setup(tested, 3, all.pixels, 3000, NULL));
    all.coded[1] = mirror_of(scratch(40000), 40000, ON_DEVICE);
    all.rooms[1] = (dctile_buffer){all.coded[1].copy, 40000};
    assert_ok(encode_all(&all, NULL, NULL));
    assert_coded(&all, 1, NULL);
    for (size_t fewer = 0; fewer < 2; fewer++) {
        const uint64_t pixels = all.pixels - !fewer * DCTILE_TILE_SIDE * DCTILE_TILE_SIDE;
        assert_ok(dctile_encode_pictures_setup(tested, 3 - fewer, pixels, 3000, NULL));
        assert_ok(dctile_decode_pictures_setup(tested, 3 - fewer, pixels));
        assert_status(encode_all(&all, NULL, NULL), DCTILE_ERROR_SETUP);
        assert_status(decode_all(&all, NULL), DCTILE_ERROR_SETUP);
    }
    assert_status(dctile_decode_pictures_setup(tested, 0, 1), DCTILE_ERROR_ARGUMENT);
    assert_status(dctile_decode_pictures_setup(reference, 1, 1), DCTILE_ERROR_NO_CUDA);
    assert_status(dctile_encode_pictures_setup(reference, 1, 1, 0, NULL), DCTILE_ERROR_NO_CUDA);
}

static void assert_same_tensor(const mixture *all, const dctile_crop *crops,
                               const dctile_decode_options *options, dctile_tensor tensor,
                               const mirror *made) {
    dctile_bytes *frames = scratch(all->count * sizeof *frames);
    for (size_t i = 0; i < all->count; i++)
        frames[i] = assert_coded(all, i, NULL);
    tensor.data = scratch(made->size);
    assert_ok(dctile_decode_tensor(reference, frames, crops, all->count, options, &tensor, NULL));
    pull(made);
    assert_memory_equal(made->host, tensor.data, made->size);
}

/* Deep 4:4:4 with alpha, to a tensor with alpha, takes the most room for its pixels. */
static void a_set_up_has_room_for_the_most_demanding_pictures(void) {
    static const uint32_t sizes[][2] = {{32, 32}, {32, 1056}, {1056, 32}, {416, 1056}, {8192, 96}};
    const dctile_decode_options rgba = into_layout(DCTILE_LAYOUT_RGBA);
    for (size_t i = 0; i < by_workload(3, 0, COUNT(sizes)); i++) {
        const dctile_format format = {sizes[i][0], sizes[i][1], 16, DCTILE_LAYOUT_YUVA444};
        const mixture all = mix_of(&format, 1, 1, NULL);
        const mirror made = mirror_of(scratch(100), 100, ON_DEVICE);
        dctile_tensor tensor = dctile_tensor_default();
        tensor.data = made.copy;
        tensor.width = tensor.height = 5;
        assert_ok(encode_all(&all, NULL, NULL));
        assert_ok(dctile_decode_tensor_async(tested, all.frames, all.shapes, NULL, 1, &rgba,
                                             &tensor, all.results[1].copy, NULL));
        assert_same_tensor(&all, NULL, &rgba, tensor, &made);
    }
}

/* There are more of them than the host has tables. */
static void calls_in_a_row_keep_their_own_arguments(void) {
    enum {
        CALLS = 7,
        BYTES = 3 * 9 * 6 * 3 * 2
    };
    const mixture all = mix(3, NULL);
    cudaStream_t stream = new_stream();
    dctile_tensor tensor = dctile_tensor_default();
    dctile_crop crops[CALLS][3];
    mirror made[CALLS];
    tensor.width = 9;
    tensor.height = 6;
    tensor.type = DCTILE_TYPE_FLOAT16;
    for (int call = 0; call < CALLS; call++)
        made[call] = mirror_of(scratch(BYTES), BYTES, call % PLACES);
    assert_ok(encode_all(&all, NULL, stream));
    for (uint32_t call = 0; call < CALLS; call++) {
        for (uint32_t i = 0; i < 3; i++)
            crops[call][i] = (dctile_crop){{i, call, 5, 9}, call % 2, 0};
        tensor.data = made[call].copy;
        assert_ok(dctile_decode_tensor_async(tested, all.frames, all.shapes, crops[call], 3, NULL,
                                             &tensor, all.results[1].copy, stream));
    }
    for (int call = 0; call < CALLS; call++)
        assert_same_tensor(&all, crops[call], NULL, tensor, &made[call]);
}

#ifdef DCTILE_EMULATED

static long launches_for(size_t count) {
    const mixture all = mix(count, NULL);
    const long before = emulation_launches();
    assert_ok(encode_all(&all, NULL, NULL));
    assert_ok(decode_all(&all, NULL));
    return emulation_launches() - before;
}

static void more_pictures_take_no_more_launches(void) {
    assert_int_equal(launches_for(4 * COUNT(FORMATS)), launches_for(COUNT(FORMATS)));
}

#else

static void a_graph_keeps_its_pictures_while_other_calls_go_on(void) {
    const mixture others = mix(COUNT(FORMATS), NULL), all = mix(2 * COUNT(FORMATS), NULL);
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    const dctile_status there = encode_all(&all, NULL, stream), back = decode_all(&all, stream);
    assert_cuda(cudaStreamEndCapture(stream, &graph));
    assert_ok(there);
    assert_ok(back);
    assert_cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (uint32_t round = 0; round < 6; round++) {
        assert_ok(encode_all(&others, NULL, stream));
        assert_ok(decode_all(&others, stream));
        paint(&all.images[round], SCENE, 100 + round);
        push(&all.inputs[round]);
        assert_cuda(cudaGraphLaunch(executable, stream));
        for (size_t i = 0; i < all.count; i++)
            assert_round_trip(&all, i, NULL);
    }
    assert_cuda(cudaGraphExecDestroy(executable));
    assert_cuda(cudaGraphDestroy(graph));
}

#endif

const test mixed_tests[] = {
    TEST(any_pictures_go_there_and_back_on_a_stream),
    TEST(every_block_finds_its_frame_among_many),
    TEST(a_picture_that_fails_reports_in_its_result_and_spoils_no_other),
    TEST(a_call_beyond_the_set_up_is_refused),
    TEST(a_set_up_has_room_for_the_most_demanding_pictures),
    TEST(calls_in_a_row_keep_their_own_arguments),
#ifdef DCTILE_EMULATED
    TEST(more_pictures_take_no_more_launches),
#else
    TEST(a_graph_keeps_its_pictures_while_other_calls_go_on),
#endif
    {0},
};
