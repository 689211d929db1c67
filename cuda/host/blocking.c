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

/* ---- Pixels ---- */

/* Frames that go through the stages together: those of one set, or of several alike. */
typedef struct frame_group {
    size_t count, per_set;
} frame_group;

/* Whether one more set may join a group. Past this size, launches no longer matter. */
static bool may_join(const pixel_planes *first, const pixel_planes *next, const frame_grid *whole,
                     size_t frames) {
    const size_t most_samples = 32 << 20;
    bool alike =
        first->layout == next->layout && same_shape(&first->geometry.shape, &next->geometry.shape);
    for (uint32_t p = 0; p < first->geometry.planes; p++)
        alike &= (first->pitch[p] < 0) == (next->pitch[p] < 0);
    return alike && frames * (size_t)whole->units * TILE_AREA <= most_samples;
}

/* From the top row to the one at the lowest address, which a copy begins with. */
static ptrdiff_t to_lowest_row(const pixel_planes *planes, uint32_t p) {
    return planes->pitch[p] < 0 ? planes->pitch[p] * (ptrdiff_t)(planes->geometry.rows[p] - 1) : 0;
}

/* The planes of a lone set where they are on the device, and room of our own for all others. */
static pixel_planes stage_pixels(errand *run, const pixel_planes *given, frame_group frames) {
    const dctile_geometry *geometry = &given->geometry;
    pixel_planes staged = *given;
    size_t offsets[MAX_PLANES + 1] = {0};
    for (uint32_t p = 0; p < geometry->planes; p++) {
        const bool own = frames.count > frames.per_set ||
                         dcti_cuda_locate(run->cuda, given->data[p], &(int){0}) != MEMORY_DEVICE;
        if (own) {
            const size_t pitch = round_up(geometry->row_bytes[p], STAGED_PITCH);
            staged.pitch[p] = given->pitch[p] < 0 ? -(ptrdiff_t)pitch : (ptrdiff_t)pitch;
            staged.stride[p] = pitch * geometry->rows[p];
        }
        offsets[p + 1] = offsets[p] + (own ? frames.count * staged.stride[p] : 0);
    }
    CUDA_STEP(run, dcti_cuda_reserve(&run->cuda->pixels, offsets[geometry->planes]));
    for (uint32_t p = 0; p < geometry->planes && run->status == DCTILE_OK; p++)
        if (offsets[p + 1] > offsets[p])
            staged.data[p] = run->cuda->pixels.data + offsets[p] - to_lowest_row(&staged, p);
    return staged;
}

/* The caller's work on the planes has ended afterwards. */
static void await_pixels(errand *run, const pixel_planes *given) {
    CUDA_STEP(run,
              dcti_cuda_await(run->cuda, (const void *const *)given->data, given->geometry.planes));
}

static void copy_frame(errand *run, const pixel_planes *to, size_t to_frame,
                       const pixel_planes *from, size_t from_frame) {
    for (uint32_t p = 0; p < to->geometry.planes; p++)
        if (to->data[p] != from->data[p])
            copy_rows(run, to->data[p] + to_frame * to->stride[p] + to_lowest_row(to, p),
                      pitch_bytes(to->pitch[p]),
                      from->data[p] + from_frame * from->stride[p] + to_lowest_row(from, p),
                      pitch_bytes(from->pitch[p]), to->geometry.row_bytes[p], to->geometry.rows[p]);
}

/* ---- Encoding ---- */

/* `results` and `controls` have room for each frame. */
static dctile_status encode_group(cuda_context *cuda, bool is_set_up, const encode_set *sets,
                                  frame_group frames, dctile_result *results,
                                  dctile_controls *controls) {
    errand run = {cuda, DCTILE_OK};
    encode_set staged = *sets;
    const size_t count = frames.count, each = frames.per_set, bound = dcti_frame_bound(sets->plan);
    cuda_encoder *encoder = is_set_up ? &cuda->encoder : &cuda->own_encoder;
    for (size_t i = 0; i < count; i += each)
        await_pixels(&run, &sets[i / each].pixels);
    staged.pixels = stage_pixels(&run, &sets->pixels, frames);
    staged.capacity = count == each && sets->capacity < bound ? sets->capacity : bound;
    CUDA_STEP(&run, dcti_cuda_reserve(&cuda->bytes, count * staged.capacity));
    CUDA_STEP(&run, dcti_cuda_reserve(&cuda->small, count * (sizeof *results + sizeof *controls)));
    if (!is_set_up)
        CUDA_STEP(&run, dcti_cuda_place_encoder(cuda, encoder, sets->plan, sets->header, count));
    if (run.status != DCTILE_OK)
        return run.status;

    staged.output = cuda->bytes.data;
    staged.results = (dctile_result *)cuda->small.data;
    if (sets->controls) {
        for (size_t i = 0; i < count; i++)
            controls[i] = sets[i / each].controls[i % each];
        staged.controls = (const dctile_controls *)(staged.results + count);
        copy(&run, staged.results + count, controls, count * sizeof *controls);
    }
    for (size_t i = 0; i < count; i++)
        copy_frame(&run, &staged.pixels, i, &sets[i / each].pixels, i % each);
    STEP(&run, dcti_cuda_enqueue_encode(cuda, encoder, &staged, (int)count, cuda->stream));
    copy(&run, results, staged.results, count * sizeof *results);
    finish(&run);
    for (size_t i = 0; i < count && run.status == DCTILE_OK; i++) {
        const encode_set *set = &sets[i / each];
        results[i] = encode_result(results[i].status, results[i].size, set->capacity);
        if (results[i].status == DCTILE_OK)
            copy(&run, set->output + i % each * set->capacity, staged.output + i * staged.capacity,
                 results[i].size);
    }
    return finish(&run);
}

/* The sets of a call have the same options, so a header tells all else that a plan depends on. */
static bool have_same_header(const encode_set *a, const encode_set *b) {
    const uint32_t size = a->plan->header.header_size;
    return size == b->plan->header.header_size && memcmp(a->header, b->header, size) == 0;
}

/* A group that fails as a whole, as for want of memory, leaves the others to go on. */
dctile_status dcti_cuda_encode(cuda_context *cuda, const encode_call *call) {
    const size_t each = (size_t)call->frames, all = (size_t)call->count * each;
    dctile_result *results = calloc(all, sizeof *results + sizeof(dctile_controls));
    if (!results)
        return DCTILE_ERROR_MEMORY;
    for (const encode_set *first = call->sets, *end = first + call->count, *next; first < end;
         first = next) {
        frame_group frames = {each, each};
        for (next = first + 1;
             next < end && have_same_header(first, next) &&
             may_join(&first->pixels, &next->pixels, &first->plan->grid, frames.count + each);
             next++)
            frames.count += each;
        const dctile_status status = encode_group(cuda, call->is_set_up, first, frames, results,
                                                  (dctile_controls *)(results + all));
        for (size_t i = 0; i < frames.count; i++)
            first[i / each].results[i % each] =
                status == DCTILE_OK ? results[i] : (dctile_result){.status = status};
    }
    free(results);
    return DCTILE_OK;
}

/* ---- Decoding ---- */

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

/* `results` has room for each frame, and `extents` for its offset and its size. */
static dctile_status decode_uploads(cuda_context *cuda, const decode_set *sets, frame_group frames,
                                    const upload *uploads, dctile_result *results,
                                    uint64_t *extents) {
    errand run = {cuda, DCTILE_OK};
    decode_set staged = *sets;
    const size_t count = frames.count, each = frames.per_set;
    size_t total = 0;
    for (size_t i = 0; i < count; total += round_up(uploads[i++].bytes.size, 4)) {
        extents[i] = total;
        extents[count + i] = uploads[i].bytes.size;
    }
    for (size_t i = 0; i < count; i += each)
        await_pixels(&run, &sets[i / each].pixels);
    const cuda_decoder *decoder = choose_decoder(&run, &sets->plan.grid, count);
    staged.pixels = stage_pixels(&run, &sets->pixels, frames);
    CUDA_STEP(&run, dcti_cuda_reserve(&cuda->bytes, total));
    CUDA_STEP(&run,
              dcti_cuda_reserve(&cuda->small, count * (sizeof *results + 2 * sizeof *extents)));
    if (run.status != DCTILE_OK)
        return run.status;

    staged.results = (dctile_result *)cuda->small.data;
    uint64_t *offsets = (uint64_t *)(staged.results + count);
    const frame_batch input = {cuda->bytes.data, total, offsets};
    copy(&run, offsets, extents, 2 * count * sizeof *extents);
    for (size_t i = 0; i < count; i++) {
        copy(&run, cuda->bytes.data + extents[i], uploads[i].bytes.data, uploads[i].bytes.size);
        if (has_spare_bytes(&sets->pixels.geometry))
            copy_frame(&run, &staged.pixels, i, &sets[i / each].pixels, i % each);
    }
    STEP(&run, dcti_cuda_enqueue_decode(cuda, decoder, &staged, (int)count, &input, offsets + count,
                                        cuda->stream));
    copy(&run, results, staged.results, count * sizeof *results);
    finish(&run);
    for (size_t i = 0; i < count && run.status == DCTILE_OK; i++) {
        if (results[i].size)
            results[i].size = uploads[i].size;
        if (results[i].status <= DCTILE_CONCEALED)
            copy_frame(&run, &sets[i / each].pixels, i % each, &staged.pixels, i);
    }
    return finish(&run);
}

static void decode_group(cuda_context *cuda, const decode_set *sets, frame_group frames) {
    const size_t count = frames.count, each = frames.per_set;
    upload *uploads = calloc(count, sizeof *uploads);
    dctile_result *results = calloc(count, sizeof *results + 2 * sizeof(uint64_t));
    errand run = {cuda, uploads && results ? DCTILE_OK : DCTILE_ERROR_MEMORY};
    for (size_t i = 0; i < count; i++)
        STEP(&run, prepare_upload(cuda, &sets->plan.grid.shape, sets[i / each].frames[i % each],
                                  &uploads[i]));
    STEP(&run, decode_uploads(cuda, sets, frames, uploads, results, (uint64_t *)(results + count)));
    for (size_t i = 0; i < count; i++) {
        sets[i / each].results[i % each] =
            run.status == DCTILE_OK ? results[i] : (dctile_result){.status = run.status};
        if (uploads)
            free(uploads[i].indexed.data);
    }
    free(uploads);
    free(results);
}

dctile_status dcti_cuda_decode(cuda_context *cuda, const decode_call *call) {
    const size_t each = (size_t)call->frames;
    for (const decode_set *first = call->sets, *end = first + call->count, *next; first < end;
         first = next) {
        frame_group frames = {each, each};
        for (next = first + 1;
             next < end && same_shape(&first->plan.grid.shape, &next->plan.grid.shape) &&
             may_join(&first->pixels, &next->pixels, &first->plan.grid, frames.count + each);
             next++)
            frames.count += each;
        decode_group(cuda, first, frames);
    }
    return DCTILE_OK;
}

/* ---- The transform ---- */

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
