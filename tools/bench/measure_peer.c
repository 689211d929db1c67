/* Times another codec on the GPU, with the same frames, buffers and events as dctile. */
#include <math.h>
#include <pthread.h>

#include "config.h"
#include "device.h"
#include "kernel_clock.h"
#include "peers.h"

/* The peers' calls block, so it takes a thread for each stream to keep the device busy. */
enum {
    THREADS = 8,
    BATCH_CALLS = 2, /* of each thread, where a call is a whole batch */
    QUALITY_HALVINGS = 10,
};

/* What all of a peer's coders share. */
typedef struct bed {
    const gpu_peer *peer;
    const frame *source;
    size_t iterations;
    ring pixels, decoded;
    double quality;
} bed;

/* One coder on its own stream. After a failure it makes no more calls. */
typedef struct lane {
    const bed *shared;
    subject row;
    cudaStream_t stream;
    void *coder;
    bool working, decoding;
    dctile_bytes jpeg;
    size_t first_turn, calls;
} lane;

bool peer_succeeded(int status, const char *call) {
    if (status != 0)
        warnx("%.*s: status %d", (int)strcspn(call, "("), call, status);
    return status == 0;
}

bool peer_fetch(bool (*retrieve)(void *coder, unsigned char *data, size_t *size), void *coder,
                cudaStream_t stream, void **pinned, dctile_bytes *file) {
    if (!retrieve(coder, NULL, &file->size))
        return false;
    CUDA(cudaStreamSynchronize(stream));
    CUDA(cudaFreeHost(*pinned));
    CUDA(cudaMallocHost(pinned, file->size));
    file->data = *pinned;
    const bool done = retrieve(coder, *pinned, &file->size);
    CUDA(cudaStreamSynchronize(stream));
    return done;
}

static bed bed_open(const gpu_peer *peer, const frame *source, size_t slots, size_t iterations) {
    return (bed){peer,
                 source,
                 iterations,
                 ring_open(source->bytes, slots, false, source->data),
                 ring_open(source->bytes, slots, false, NULL),
                 JPEG_QUALITY};
}

static void bed_close(bed *shared) {
    ring_close(&shared->pixels);
    ring_close(&shared->decoded);
}

static size_t batch_of(const gpu_peer *peer, size_t setting) {
    return peer->batch ? peer->batch(setting) : 1;
}

static lane lane_open(const bed *shared, size_t setting) {
    lane self = {shared, subject_of(shared->peer->name, shared->source), .stream = stream_open()};
    self.row.quality = shared->quality;
    self.coder = shared->peer->open(&self.row, setting, self.stream);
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

static double first_setting_psnr(const bed *shared) {
    lane self = lane_open(shared, 0);
    turn_to_decoding(&self);
    const double psnr = decoded_psnr(&self);
    lane_close(&self);
    return psnr;
}

double peer_psnr(const gpu_peer *peer, const frame *source) {
    bed shared = bed_open(peer, source, 1, 0);
    const double psnr = first_setting_psnr(&shared);
    bed_close(&shared);
    return psnr;
}

/* Leaves the lowest quality that reaches the PSNR, or the top one. */
static void seek_quality(bed *shared, double psnr) {
    double failing = 0, passing = 100;
    for (int i = 0; i < QUALITY_HALVINGS; i++) {
        shared->quality = (failing + passing) / 2;
        *(first_setting_psnr(shared) >= psnr ? &passing : &failing) = shared->quality;
    }
    shared->quality = passing;
}

static bed bed_for(const gpu_peer *peer, const job *task) {
    /* A multiple of the threads, so that no two of them ever write the same slot. */
    const size_t slots =
        (slots_to_miss_cache(task->source->bytes) + THREADS - 1) / THREADS * THREADS;
    bed shared = bed_open(peer, task->source, slots, task->iterations);
    if (peer->seeks_quality)
        seek_quality(&shared, job_target_psnr(task));
    return shared;
}

static double time_call(lane *self) {
    const workload work = {call, self, self->stream, self->shared->pixels.slots};
    const double seconds = time_idle(&work, self->shared->iterations, NULL);
    return self->working ? seconds : NAN;
}

static void *keep_calling(void *state) {
    lane *self = state;
    for (size_t i = 0; i < self->calls; i++)
        call_and_wait(self, self->first_turn + i * THREADS);
    return NULL;
}

/* Every coder makes its first calls, which allocate, before the clock starts. */
static void report_sustained(const bed *shared, size_t setting, bool decoding) {
    lane lanes[THREADS];
    pthread_t threads[THREADS];
    const size_t batch = batch_of(shared->peer, setting);
    const size_t calls = batch > 1 ? BATCH_CALLS : shared->iterations;
    for (size_t i = 0; i < THREADS; i++) {
        lanes[i] = lane_open(shared, setting);
        lanes[i].first_turn = i;
        lanes[i].calls = calls;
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
    double rate = shared->source->pixels * THREADS * calls * batch / (clock_now() - start);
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
    bed shared = bed_for(peer, task);
    double best_time[2] = {INFINITY, INFINITY}; /* encoding, then decoding */
    size_t best_setting[2] = {0, 0};
    for (size_t setting = 0; setting < peer->settings; setting++) {
        if (batch_of(peer, setting) > 1) {
            report_sustained(&shared, setting, true);
            continue;
        }
        lane self = lane_open(&shared, setting);
        double times[2];
        for (int decoding = 0; decoding < 2; decoding++) {
            if (decoding)
                turn_to_decoding(&self);
            times[decoding] = time_call(&self);
            if (times[decoding] < best_time[decoding]) {
                best_time[decoding] = times[decoding];
                best_setting[decoding] = setting;
            }
        }
        self.row.psnr = decoded_psnr(&self);
        if (!isnan(times[0]))
            REPORT(&self.row, {"enc_ms", times[0] / MILLI}, {"dec_ms", times[1] / MILLI});
        lane_close(&self);
    }
    for (int decoding = 0; decoding < 2; decoding++) {
        if (isinf(best_time[decoding]))
            errx(EXIT_FAILURE, "%s: every setting failed", peer->name);
        report_sustained(&shared, best_setting[decoding], decoding);
    }
    bed_close(&shared);
}

#ifdef HAVE_CUPTI
/* The first call, which may allocate, is not timed. */
static double time_kernels(lane *self) {
    const size_t count = self->shared->iterations;
    double *times = allocate(count, sizeof *times);
    call_and_wait(self, 0);
    for (size_t i = 0; i < count; i++) {
        kernel_clock_start();
        call(self, i + 1);
        times[i] = kernel_clock_stop();
    }
    const double seconds = median(times, count);
    free(times);
    return seconds;
}

void peer_measure_kernels(const gpu_peer *peer, const job *task) {
    bed shared = bed_for(peer, task);
    for (size_t setting = 0; setting < peer->settings; setting++) {
        lane self = lane_open(&shared, setting);
        const double encode = time_kernels(&self);
        turn_to_decoding(&self);
        const double decode = time_kernels(&self);
        self.row.psnr = decoded_psnr(&self);
        if (self.working)
            REPORT(&self.row, {"enc_kernels_ms", encode / MILLI},
                   {"dec_kernels_ms", decode / MILLI});
        lane_close(&self);
    }
    bed_close(&shared);
}
#endif
