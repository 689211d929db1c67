/* Times a JPEG codec on the GPU, with the same frames, buffers and events as dctile. */
#include <math.h>
#include <pthread.h>

#include "device.h"
#include "peers.h"

/* The peers' calls block, so it takes a thread for each stream to keep the device busy. */
enum {
    THREADS = 8
};

/* What all of a peer's coders share. */
typedef struct bed {
    const gpu_peer *peer;
    const frame *source;
    size_t iterations;
    ring pixels, decoded;
} bed;

/* One coder on its own stream. After a failure it makes no more calls. */
typedef struct lane {
    const bed *shared;
    subject row;
    cudaStream_t stream;
    void *coder;
    bool working, decoding;
    dctile_bytes jpeg;
    size_t first_turn;
} lane;

static bed bed_open(const gpu_peer *peer, const frame *source, size_t slots, size_t iterations) {
    return (bed){peer, source, iterations, ring_open(source->bytes, slots, false, source->data),
                 ring_open(source->bytes, slots, false, NULL)};
}

static void bed_close(bed *shared) {
    ring_close(&shared->pixels);
    ring_close(&shared->decoded);
}

static lane lane_open(const bed *shared, size_t setting, bool profile) {
    lane self = {shared, subject_of(shared->peer->name, shared->source), .stream = stream_open()};
    self.row.quality = JPEG_QUALITY;
    self.coder = shared->peer->open(&self.row, setting, profile, self.stream);
    self.working = self.coder != NULL;
    return self;
}

static void lane_close(lane *self) {
    CUDA(cudaStreamSynchronize(self->stream));
    if (self->coder)
        self->shared->peer->close(self->coder);
    CUDA(cudaStreamDestroy(self->stream));
}

static void call(void *state, size_t turn) {
    lane *self = state;
    const bed *shared = self->shared;
    if (self->working && self->decoding)
        self->working =
            shared->peer->decode(self->coder, self->jpeg, ring_slot(&shared->decoded, turn));
    else if (self->working)
        self->working = shared->peer->encode(self->coder, ring_slot(&shared->pixels, turn));
}

static void call_and_wait(lane *self, size_t turn) {
    call(self, turn);
    CUDA(cudaStreamSynchronize(self->stream));
}

/* Makes a file, for the calls from now on to decode. */
static void turn_to_decoding(lane *self) {
    call_and_wait(self, 0);
    self->working = self->working && self->shared->peer->fetch(self->coder, &self->jpeg);
    self->row.bytes = (double)self->jpeg.size;
    self->decoding = true;
}

/* Decodes into a fresh buffer, so that an earlier setting's output cannot stand in. */
static double decoded_psnr(lane *self) {
    const bed *shared = self->shared;
    ring fresh = ring_open(shared->source->bytes, 1, false, NULL);
    self->working = self->working && shared->peer->decode(self->coder, self->jpeg, fresh.base);
    uint8_t *decoded = ring_download(&fresh);
    const double psnr = self->working ? frame_psnr(shared->source, decoded) : NAN;
    free(decoded);
    ring_close(&fresh);
    return psnr;
}

double peer_psnr(const gpu_peer *peer, const frame *source) {
    bed shared = bed_open(peer, source, 1, 0);
    lane self = lane_open(&shared, 0, false);
    turn_to_decoding(&self);
    const double psnr = decoded_psnr(&self);
    lane_close(&self);
    bed_close(&shared);
    return psnr;
}

static double time_call(lane *self) {
    const workload work = {call, self, self->stream, self->shared->pixels.slots};
    const double seconds = time_idle(&work, self->shared->iterations, NULL);
    return self->working ? seconds : NAN;
}

static double time_stages(lane *self) {
    const bed *shared = self->shared;
    double *times = allocate(shared->iterations, sizeof *times);
    size_t count = 0;
    while (shared->peer->stage_seconds && count < shared->iterations) {
        call_and_wait(self, count);
        if (!self->working)
            break;
        times[count++] = shared->peer->stage_seconds(self->coder, self->decoding);
    }
    const double seconds = median(times, count);
    free(times);
    return seconds;
}

static void *keep_calling(void *state) {
    lane *self = state;
    for (size_t i = 0; i < self->shared->iterations; i++)
        call_and_wait(self, self->first_turn + i * THREADS);
    return NULL;
}

/* Every coder makes its first calls, which allocate, before the clock starts. */
static void report_sustained(const bed *shared, size_t setting, bool decoding) {
    lane lanes[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        lanes[i] = lane_open(shared, setting, false);
        lanes[i].first_turn = i;
        call_and_wait(&lanes[i], i);
        CUDA(cudaDeviceSynchronize()); /* a first call may also use the default stream */
        if (decoding) {
            turn_to_decoding(&lanes[i]);
            call_and_wait(&lanes[i], i);
        }
    }
    const double start = clock_now();
    for (size_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, keep_calling, &lanes[i]) != 0)
            errx(EXIT_FAILURE, "cannot start a thread");
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    double rate = shared->source->pixels * THREADS * shared->iterations / (clock_now() - start);
    for (size_t i = 0; i < THREADS; i++) {
        if (!lanes[i].working)
            rate = NAN;
        lane_close(&lanes[i]);
    }
    subject_note(&lanes[0].row, " threads=%d", THREADS);
    REPORT(&lanes[0].row, {"enc_Gpx/s", decoding ? NAN : rate / GIGA},
           {"dec_Gpx/s", decoding ? rate / GIGA : NAN});
}

void peer_measure(const gpu_peer *peer, const job *task) {
    const frame *source = task->source;
    /* A multiple of the threads, so that no two of them ever write the same slot. */
    const size_t slots = (slots_to_miss_cache(source->bytes) + THREADS - 1) / THREADS * THREADS;
    bed shared = bed_open(peer, source, slots, task->iterations);
    double best_time[2] = {INFINITY, INFINITY}; /* encoding, then decoding */
    size_t best_setting[2] = {0, 0};
    for (size_t setting = 0; setting < peer->settings; setting++) {
        lane self = lane_open(&shared, setting, true);
        double whole[2], stages[2];
        for (int decoding = 0; decoding < 2; decoding++) {
            if (decoding)
                turn_to_decoding(&self);
            whole[decoding] = time_call(&self);
            stages[decoding] = time_stages(&self);
            const double on_gpu = peer->stage_seconds ? stages[decoding] : whole[decoding];
            if (on_gpu < best_time[decoding]) {
                best_time[decoding] = on_gpu;
                best_setting[decoding] = setting;
            }
        }
        self.row.psnr = decoded_psnr(&self);
        if (!isnan(whole[0]))
            REPORT(&self.row, {"enc_ms", whole[0] / MILLI}, {"dec_ms", whole[1] / MILLI},
                   {"enc_stages_ms", stages[0] / MILLI}, {"dec_stages_ms", stages[1] / MILLI});
        lane_close(&self);
    }
    for (int decoding = 0; decoding < 2; decoding++) {
        if (isinf(best_time[decoding]))
            errx(EXIT_FAILURE, "%s: every setting failed", peer->name);
        report_sustained(&shared, best_setting[decoding], decoding);
    }
    bed_close(&shared);
}
