/* Each copy to the device costs as much time as some 100 kB take. So small frames are gathered in
 * pinned memory, piece by piece on a few threads, and each piece sets off as soon as it is full. */
#include "cuda/host/upload.h"

#include <stdatomic.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "host/repack.h"
#include "host/slices.h"

enum {
    SMALL_FRAME = 256 << 10,
    PIECE_BYTES = 1 << 20,
    MOST_GATHERED = 32 * PIECE_BYTES, /* at a time */
    LINE_BYTES = 64,
    MOST_THREADS = 4, /* they fill the bus */
};

dctile_status dcti_prepare_upload(const cuda_context *cuda, const decode_plan *plan,
                                  dctile_bytes frame, upload *result) {
    frame_header header;
    const dctile_status status = dcti_read_header(frame.data, frame.size, &header);
    /* The device needs no more than this to come to the same conclusion. */
    const bool wanted = status == DCTILE_OK && same_shape(&header.shape, &plan->grid.shape);
    uint64_t enough = wanted ? header.frame_size : MAX_HEADER_BYTES;
    size_t extent = 0;
    if (wanted && plan->see.conceal && frame.size > enough)
        dcti_measure_frame(frame, &header, &extent);
    enough = extent > enough ? extent : enough;
    *result = (upload){.bytes = {frame.data, frame.size < enough ? frame.size : enough},
                       .size = header.frame_size};
    if (!wanted || !(header.features & FEATURE_ANY_ZLIB))
        return DCTILE_OK;
    const dctile_status packed =
        dcti_index_streams(cuda->rules, result->bytes, plan->see.conceal, &result->indexed);
    result->bytes = (dctile_bytes){result->indexed.data, result->indexed.size};
    return packed;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static bool is_gathered(const upload *frame, size_t count) {
    return count > 1 && frame->bytes.size <= SMALL_FRAME;
}

static size_t room_of(const upload *frame) {
    return round_up(frame->bytes.size, LINE_BYTES);
}

static size_t gathered_bytes(const upload *uploads, size_t count) {
    size_t bytes = 0;
    for (const upload *frame = uploads; frame < uploads + count; frame++)
        bytes += is_gathered(frame, count) ? room_of(frame) : 0;
    return bytes;
}

/* The gathered frames come first. */
void dcti_place_uploads(errand *run, upload *uploads, size_t count) {
    size_t gathered = 0, others = gathered_bytes(uploads, count);
    for (upload *frame = uploads; frame < uploads + count; frame++) {
        size_t *end = is_gathered(frame, count) ? &gathered : &others;
        frame->offset = *end;
        *end += room_of(frame);
    }
    CUDA_STEP(run, dcti_cuda_reserve(&run->cuda->bytes, others + 1));
    CUDA_STEP(run, dcti_cuda_reserve_pinned(&run->cuda->gathered, least(gathered, MOST_GATHERED)));
}

/* To the start of a cache line. A core reads memory faster in four places at once than in one, and
 * the device reads it faster if it is in no cache: by half as much again, each, on a Xeon. */
static void copy_past_caches(uint8_t *to, const uint8_t *from, size_t bytes) {
    size_t quarter = 0;
#ifdef __SSE2__
    quarter = bytes / 4 / LINE_BYTES * LINE_BYTES;
    for (size_t line = 0; line < quarter; line += LINE_BYTES)
        for (size_t at = line; at < 4 * quarter; at += quarter) {
            UNROLL
            for (size_t i = 0; i < LINE_BYTES / sizeof(__m128i); i++)
                _mm_stream_si128((__m128i *)(to + at) + i,
                                 _mm_loadu_si128((const __m128i_u *)(from + at) + i));
        }
    _mm_sfence();
#endif
    memcpy(to + 4 * quarter, from + 4 * quarter, bytes - 4 * quarter);
}

/* A stretch of the device's bytes, which fits the pinned memory. */
typedef struct gathering {
    const cuda_context *cuda;
    const upload *uploads;
    size_t count, begin, end;
    void (*meanwhile)(void *argument);
    void *argument;
    atomic_int error;
} gathering;

/* Any thread may call this, so it enters the context for itself. */
static cudaError_t send_piece(const cuda_context *cuda, size_t offset, const void *from,
                              size_t bytes) {
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    CUcontext popped;
    cudaError_t error = (cudaError_t)cuda->driver.push(cuda->context);
    if (error != cudaSuccess)
        return error;
    (void)cudaThreadExchangeStreamCaptureMode(&mode);
    error = cudaMemcpyAsync(cuda->bytes.data + offset, from, bytes, cudaMemcpyHostToDevice,
                            cuda->stream);
    (void)cudaThreadExchangeStreamCaptureMode(&mode);
    cuda->driver.pop(&popped);
    return error;
}

/* Item -1 is the caller's own work. */
static void gather_piece(void *argument, int item, int phase) {
    gathering *work = argument;
    (void)phase;
    if (item < 0) {
        work->meanwhile(work->argument);
        return;
    }
    const size_t begin = work->begin + (size_t)item * PIECE_BYTES,
                 end = least(begin + PIECE_BYTES, work->end);
    uint8_t *room = work->cuda->gathered.data + (begin - work->begin);
    for (const upload *frame = work->uploads; frame < work->uploads + work->count; frame++) {
        const size_t from = frame->offset > begin ? frame->offset : begin,
                     to = least(frame->offset + frame->bytes.size, end);
        if (from < to)
            copy_past_caches(room + (from - begin), frame->bytes.data + (from - frame->offset),
                             to - from);
    }
    const cudaError_t error = send_piece(work->cuda, begin, room, end - begin);
    if (error != cudaSuccess)
        work->error = error;
}

void dcti_send_uploads(errand *run, const upload *uploads, size_t count,
                       void (*meanwhile)(void *argument), void *argument) {
    cuda_context *cuda = run->cuda;
    const size_t gathered = gathered_bytes(uploads, count);
    for (size_t begin = 0; begin < gathered; begin += MOST_GATHERED, meanwhile = NULL) {
        if ((begin ? finish(run) : run->status) != DCTILE_OK)
            return;
        gathering work = {
            cuda,      uploads,  count,      begin, least(begin + MOST_GATHERED, gathered),
            meanwhile, argument, cudaSuccess};
        const int pieces = (int)divide_up((uint32_t)(work.end - begin), PIECE_BYTES);
        dcti_share(cuda->pool, &(shared_work){.items = {meanwhile ? -1 : 0, pieces},
                                              .phases = 1,
                                              .most_begun = min_int(pieces, MOST_THREADS),
                                              .run = gather_piece,
                                              .argument = &work});
        CUDA_STEP(run, (cudaError_t)work.error);
    }
    for (const upload *frame = uploads; frame < uploads + count && run->status == DCTILE_OK;
         frame++)
        if (!is_gathered(frame, count))
            copy(run, cuda->bytes.data + frame->offset, frame->bytes.data, frame->bytes.size);
    if (meanwhile && run->status == DCTILE_OK)
        meanwhile(argument);
}
