/* The blocking calls: copies to and from the device, around the asynchronous ones. */
#include "cuda/host/host.h"
#include "host/repack.h"

enum {
    STAGED_PITCH = 32
}; /* rows then begin on a sector, which the kernels like best */

/* A call's steps. After one fails, the rest do nothing. */
typedef struct errand {
    cuda_context *cuda;
    dctile_status status;
} errand;

#define STEP(run, call) ((run)->status = (run)->status == DCTILE_OK ? (call) : (run)->status)
#define CUDA_STEP(run, call) STEP(run, dcti_cuda_status((run)->cuda, call))

static void copy(errand *run, void *to, const void *from, size_t bytes) {
    if (bytes)
        CUDA_STEP(run, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, run->cuda->stream));
}

static void copy_rows(errand *run, void *to, size_t to_pitch, const void *from, size_t from_pitch,
                      size_t bytes, size_t rows) {
    /* cudaMemcpy2D takes no pitch beyond this. */
    const bool by_rows = to_pitch > INT32_MAX || from_pitch > INT32_MAX;
    for (size_t y = 0; y < rows && by_rows; y++)
        copy(run, (uint8_t *)to + y * to_pitch, (const uint8_t *)from + y * from_pitch, bytes);
    if (!by_rows)
        CUDA_STEP(run, cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, bytes, rows,
                                         cudaMemcpyDefault, run->cuda->stream));
}

/* Waits even after a failure, so that no copy outlives the call. */
static dctile_status finish(errand *run) {
    const cudaError_t error = cudaStreamSynchronize(run->cuda->stream);
    return CUDA_STEP(run, error);
}

/* From the top row to the one at the lowest address, which a copy begins with. */
static ptrdiff_t to_lowest_row(const pixel_planes *planes, uint32_t p) {
    return planes->pitch[p] < 0 ? planes->pitch[p] * (ptrdiff_t)(planes->geometry.rows[p] - 1) : 0;
}

/* The caller's planes where they are on the device, and room of our own for the others. The
 * caller's work on them has ended afterwards. */
static pixel_planes stage_pixels(errand *run, const pixel_planes *given, size_t count) {
    const dctile_geometry *geometry = &given->geometry;
    pixel_planes staged = *given;
    size_t offsets[MAX_PLANES + 1] = {0};
    CUDA_STEP(run, dcti_cuda_await(run->cuda, (const void *const *)given->data, geometry->planes));
    for (uint32_t p = 0; p < geometry->planes; p++) {
        const bool own = dcti_cuda_locate(run->cuda, given->data[p], &(int){0}) != MEMORY_DEVICE;
        if (own) {
            const size_t pitch = round_up(geometry->row_bytes[p], STAGED_PITCH);
            staged.pitch[p] = given->pitch[p] < 0 ? -(ptrdiff_t)pitch : (ptrdiff_t)pitch;
            staged.stride[p] = pitch * geometry->rows[p];
        }
        offsets[p + 1] = offsets[p] + (own ? count * staged.stride[p] : 0);
    }
    CUDA_STEP(run, dcti_cuda_reserve(&run->cuda->pixels, offsets[geometry->planes]));
    for (uint32_t p = 0; p < geometry->planes && run->status == DCTILE_OK; p++)
        if (offsets[p + 1] > offsets[p])
            staged.data[p] = run->cuda->pixels.data + offsets[p] - to_lowest_row(&staged, p);
    return staged;
}

static void copy_frame(errand *run, const pixel_planes *to, const pixel_planes *from,
                       size_t frame) {
    for (uint32_t p = 0; p < to->geometry.planes; p++)
        if (to->data[p] != from->data[p])
            copy_rows(run, to->data[p] + frame * to->stride[p] + to_lowest_row(to, p),
                      pitch_bytes(to->pitch[p]),
                      from->data[p] + frame * from->stride[p] + to_lowest_row(from, p),
                      pitch_bytes(from->pitch[p]), to->geometry.row_bytes[p], to->geometry.rows[p]);
}

static dctile_status encode_frames(cuda_context *cuda, const encode_call *call,
                                   const encode_set *set) {
    errand run = {cuda, DCTILE_OK};
    encode_set staged = *set;
    const size_t count = (size_t)call->frames, bound = dcti_frame_bound(set->plan);
    cuda_encoder *encoder = call->is_set_up ? &cuda->encoder : &cuda->own_encoder;
    staged.pixels = stage_pixels(&run, &set->pixels, count);
    staged.capacity = set->capacity < bound ? set->capacity : bound;
    CUDA_STEP(&run, dcti_cuda_reserve(&cuda->bytes, count * staged.capacity));
    CUDA_STEP(&run, dcti_cuda_reserve(&cuda->small,
                                      count * (sizeof *set->results + sizeof *set->controls)));
    if (!call->is_set_up)
        CUDA_STEP(&run, dcti_cuda_place_encoder(cuda, encoder, set->plan, set->header, count));
    if (run.status != DCTILE_OK)
        return run.status;

    staged.output = cuda->bytes.data;
    staged.results = (dctile_result *)cuda->small.data;
    if (set->controls) {
        staged.controls = (const dctile_controls *)(staged.results + count);
        copy(&run, staged.results + count, set->controls, count * sizeof *set->controls);
    }
    for (size_t i = 0; i < count; i++)
        copy_frame(&run, &staged.pixels, &set->pixels, i);
    STEP(&run, dcti_cuda_enqueue_encode(cuda, encoder, &staged, call->frames, cuda->stream));
    copy(&run, set->results, staged.results, count * sizeof *set->results);
    finish(&run);
    for (size_t i = 0; i < count && run.status == DCTILE_OK; i++)
        if (set->results[i].status == DCTILE_OK)
            copy(&run, set->output + i * set->capacity, staged.output + i * staged.capacity,
                 set->results[i].size);
    return finish(&run);
}

/* A set that fails as a whole, as for want of memory, leaves the others to go on. */
static void fail_frames(dctile_result *results, int count, dctile_status status) {
    for (int i = 0; i < count && status != DCTILE_OK; i++)
        results[i] = (dctile_result){.status = status};
}

dctile_status dcti_cuda_encode(cuda_context *cuda, const encode_call *call) {
    for (const encode_set *set = call->sets; set < call->sets + call->count; set++)
        fail_frames(set->results, call->frames, encode_frames(cuda, call, set));
    return DCTILE_OK;
}

/* A frame as it goes to the device. */
typedef struct upload {
    dctile_bytes bytes;
    byte_buffer indexed; /* holds them, if zlib packed the original */
    uint64_t size;       /* of the original */
} upload;

static dctile_status prepare_upload(const cuda_context *cuda, const dctile_shape *shape,
                                    dctile_bytes frame, upload *result) {
    frame_header header;
    const dctile_status status = dcti_read_header(frame.data, frame.size, &header);
    /* The device needs no more than this to come to the same conclusion. */
    const bool wanted = status == DCTILE_OK && same_shape(&header.shape, shape);
    const uint64_t enough = wanted ? header.frame_size : MAX_HEADER_BYTES;
    *result = (upload){.bytes = {frame.data, frame.size < enough ? frame.size : enough},
                       .size = header.frame_size};
    if (!wanted || !(header.features & FEATURE_ANY_ZLIB))
        return DCTILE_OK;
    const dctile_status packed = dcti_index_streams(cuda->rules, result->bytes, &result->indexed);
    result->bytes = (dctile_bytes){result->indexed.data, result->indexed.size};
    return packed;
}

/* The last pair of a packed 4:2:2 row of odd width has a byte that no sample writes. */
static bool has_spare_bytes(const dctile_geometry *geometry) {
    return geometry->planes == 1 && geometry->shape.sampling == DCTILE_SAMPLING_422 &&
           geometry->shape.width % 2;
}

/* The workspace of the set-up if that will do, and otherwise one of our own. */
static const cuda_decoder *choose_decoder(errand *run, const frame_grid *grid, size_t count) {
    cuda_context *cuda = run->cuda;
    const batch_args *set_up = &cuda->decoder.batch;
    if (count <= (size_t)set_up->frames && same_shape(&grid->shape, &set_up->grid.shape))
        return &cuda->decoder;
    CUDA_STEP(run, dcti_cuda_place_decoder(cuda, &cuda->own_decoder, grid, count));
    return &cuda->own_decoder;
}

/* `extents` has room for an offset and a size for each frame. */
static dctile_status decode_uploads(cuda_context *cuda, const decode_set *set, size_t count,
                                    const upload *uploads, uint64_t *extents) {
    errand run = {cuda, DCTILE_OK};
    decode_set staged = *set;
    size_t total = 0;
    for (size_t i = 0; i < count; total += round_up(uploads[i++].bytes.size, 4)) {
        extents[i] = total;
        extents[count + i] = uploads[i].bytes.size;
    }
    const cuda_decoder *decoder = choose_decoder(&run, &set->plan.grid, count);
    staged.pixels = stage_pixels(&run, &set->pixels, count);
    CUDA_STEP(&run, dcti_cuda_reserve(&cuda->bytes, total));
    CUDA_STEP(&run, dcti_cuda_reserve(&cuda->small,
                                      count * (sizeof *set->results + 2 * sizeof *extents)));
    if (run.status != DCTILE_OK)
        return run.status;

    staged.results = (dctile_result *)cuda->small.data;
    uint64_t *offsets = (uint64_t *)(staged.results + count);
    const frame_batch frames = {cuda->bytes.data, total, offsets};
    copy(&run, offsets, extents, 2 * count * sizeof *extents);
    for (size_t i = 0; i < count; i++) {
        copy(&run, cuda->bytes.data + extents[i], uploads[i].bytes.data, uploads[i].bytes.size);
        if (has_spare_bytes(&set->pixels.geometry))
            copy_frame(&run, &staged.pixels, &set->pixels, i);
    }
    STEP(&run, dcti_cuda_enqueue_decode(cuda, decoder, &staged, (int)count, &frames,
                                        offsets + count, cuda->stream));
    copy(&run, set->results, staged.results, count * sizeof *set->results);
    finish(&run);
    for (size_t i = 0; i < count && run.status == DCTILE_OK; i++) {
        if (set->results[i].size)
            set->results[i].size = uploads[i].size;
        if (set->results[i].status <= DCTILE_CONCEALED)
            copy_frame(&run, &set->pixels, &staged.pixels, i);
    }
    return finish(&run);
}

static dctile_status decode_frames(cuda_context *cuda, const decode_set *set, size_t count) {
    upload *uploads = calloc(count, sizeof *uploads);
    uint64_t *extents = calloc(2 * count, sizeof *extents);
    errand run = {cuda, uploads && extents ? DCTILE_OK : DCTILE_ERROR_MEMORY};
    for (size_t i = 0; i < count; i++)
        STEP(&run, prepare_upload(cuda, &set->plan.grid.shape, set->frames[i], &uploads[i]));
    STEP(&run, decode_uploads(cuda, set, count, uploads, extents));
    for (size_t i = 0; uploads && i < count; i++)
        free(uploads[i].indexed.data);
    free(uploads);
    free(extents);
    return run.status;
}

dctile_status dcti_cuda_decode(cuda_context *cuda, const decode_call *call) {
    for (const decode_set *set = call->sets; set < call->sets + call->count; set++)
        fail_frames(set->results, call->frames, decode_frames(cuda, set, (size_t)call->frames));
    return DCTILE_OK;
}

/* The planes are transformed in place, in room for whole blocks. */
dctile_status dcti_cuda_transform(cuda_context *cuda, const transform_call *call) {
    const dctile_transform_options *options = &call->options;
    const size_t sizes[2][2] = {
        {options->width, options->height},
        {round_up(options->width, options->block), round_up(options->height, options->block)}};
    const size_t *in = sizes[options->inverse != 0], *out = sizes[!options->inverse];
    const size_t pitch = sizes[1][0] * sizeof(float), stride = pitch * sizes[1][1];
    const size_t weight_bytes =
        options->weights ? options->block * options->block * sizeof(float) : 0;
    errand run = {cuda, options->planes <= SIZE_MAX / stride ? DCTILE_OK : DCTILE_ERROR_MEMORY};
    const void *const buffers[] = {call->input.data, call->output.data};
    CUDA_STEP(&run, dcti_cuda_await(cuda, buffers, 2));
    CUDA_STEP(&run, dcti_cuda_reserve(&cuda->pixels, options->planes * stride));
    CUDA_STEP(&run, dcti_cuda_reserve(&cuda->small, weight_bytes));
    if (run.status != DCTILE_OK)
        return run.status;

    const dctile_floats planes = {(float *)cuda->pixels.data, pitch, stride};
    transform_call staged = {*options, planes, planes};
    staged.options.weights = options->weights ? (const float *)cuda->small.data : NULL;
    copy(&run, cuda->small.data, options->weights, weight_bytes);
    for (size_t i = 0; i < options->planes; i++)
        copy_rows(&run, cuda->pixels.data + i * stride, pitch,
                  (const uint8_t *)call->input.data + i * call->input.stride, call->input.pitch,
                  in[0] * sizeof(float), in[1]);
    STEP(&run, dcti_cuda_enqueue_transform(cuda, &staged, cuda->stream));
    for (size_t i = 0; i < options->planes; i++)
        copy_rows(&run, (uint8_t *)call->output.data + i * call->output.stride, call->output.pitch,
                  cuda->pixels.data + i * stride, pitch, out[0] * sizeof(float), out[1]);
    return finish(&run);
}
