/* The suites that measure rates on the GPU, and the hardware's limits beside them. */
#include "measure.h"
#include "rig.h"

enum {
    MAX_STREAMS = 8,
    PINNED_STREAMS = 3, /* one frame uploads while one is coded and one downloads */
    BATCH_FRAMES = 1024,
    BATCH_SIDE = 256,
    TRANSFORM_PLANES = 8,
    MIN_BLOCK = 8,
    MAX_BLOCK = 32,
};

typedef struct throughput {
    subject row;
    double encode, decode; /* seconds per frame */
} throughput;

static throughput sustain(const job *task, const rig_options *options, size_t streams) {
    rig *codecs[MAX_STREAMS];
    workload encodes[MAX_STREAMS] = {0}, decodes[MAX_STREAMS] = {0};
    for (size_t i = 0; i < streams; i++) {
        codecs[i] = rig_open(task, options);
        encodes[i] = codecs[i]->encode;
        decodes[i] = codecs[i]->decode;
    }
    throughput result = {.encode = time_sustained(encodes, streams, task->iterations)};
    result.decode = time_sustained(decodes, streams, task->iterations);
    for (size_t i = 0; i < streams; i++) {
        result.row = rig_check(codecs[i]);
        rig_close(codecs[i]);
    }
    return result;
}

void measure_streams(const job *task) {
    const double gigapixels = task->source->pixels / GIGA;
    rig_options options = rig_options_for(task, job_options_matched(task));
    for (size_t streams = 1; streams <= MAX_STREAMS; streams *= 2) {
        options.slots = slots_to_miss_cache(task->source->bytes * streams);
        throughput rate = sustain(task, &options, streams);
        subject_note(&rate.row, " streams=%zu", streams);
        REPORT(&rate.row, {"enc_Gpx/s", gigapixels / rate.encode},
               {"dec_Gpx/s", gigapixels / rate.decode});
    }
}

void measure_batch(const job *task) {
    const dctile_encode_options encode = job_options_matched(task);
    job tasks[] = {*task, *task};
    tasks[1].source =
        frame_of_mosaic(task->source->kind, (frame_size){BATCH_SIDE, BATCH_SIDE}, BATCH_FRAMES);
    double encode_rate[2], decode_rate[2];
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        const rig_options options = rig_options_for(&tasks[i], encode);
        const double pixels = tasks[i].source->pixels;
        rig *codec = rig_open(&tasks[i], &options);
        encode_rate[i] = pixels / time_idle(&codec->encode, task->iterations, NULL);
        decode_rate[i] = pixels / time_idle(&codec->decode, task->iterations, NULL);
        subject row = rig_check(codec);
        rig_close(codec);
        subject_note(&row, " batch=%zu", tasks[i].source->count);
        REPORT(&row, {"enc_Gpx/s", encode_rate[i] / GIGA}, {"dec_Gpx/s", decode_rate[i] / GIGA},
               {"enc_ratio", encode_rate[i] / encode_rate[0]},
               {"dec_ratio", decode_rate[i] / decode_rate[0]});
    }
}

typedef struct transfer {
    const ring *to, *from;
    cudaStream_t stream;
} transfer;

static void enqueue_transfer(void *state, size_t turn) {
    const transfer *copy = state;
    CUDA(cudaMemcpyAsync(ring_slot(copy->to, turn), ring_slot(copy->from, turn), copy->from->bytes,
                         cudaMemcpyDefault, copy->stream));
}

/* The time of one plain copy among many. */
static double time_transfer(const ring *to, const ring *from, size_t iterations) {
    transfer copy = {to, from, stream_open()};
    const workload work = {enqueue_transfer, &copy, copy.stream, from->slots};
    const double seconds = time_sustained(&work, 1, iterations);
    CUDA(cudaStreamDestroy(copy.stream));
    return seconds;
}

void measure_pinned(const job *task) {
    const frame *source = task->source;
    const double gigabytes = source->bytes / GIGA;
    ring host = ring_open(source->bytes, 1, true, source->data);
    ring device = ring_open(source->bytes, 1, false, NULL);
    const double upload = time_transfer(&device, &host, task->iterations);
    const double download = time_transfer(&host, &device, task->iterations);
    ring_close(&host);
    ring_close(&device);

    rig_options options = rig_options_for(task, job_options_matched(task));
    options.slots = 1;
    for (options.place = PINNED_DIRECT; options.place <= PINNED_STAGED; options.place++) {
        throughput rate = sustain(task, &options, PINNED_STREAMS);
        subject_note(&rate.row, options.place == PINNED_DIRECT ? " direct" : " staged");
        REPORT(&rate.row, {"enc_GB/s", gigabytes / rate.encode}, {"up_GB/s", gigabytes / upload},
               {"enc_ratio", upload / rate.encode}, {"dec_GB/s", gigabytes / rate.decode},
               {"down_GB/s", gigabytes / download}, {"dec_ratio", download / rate.decode});
    }
}

typedef struct transform {
    dctile_context *context;
    dctile_transform_options options;
    const ring *input, *output;
    cudaStream_t stream;
} transform;

static void enqueue_transform(void *state, size_t turn) {
    const transform *call = state;
    const size_t pitch = call->options.width * sizeof(float), stride = pitch * call->options.height;
    const dctile_floats input = {(void *)ring_slot(call->input, turn), pitch, stride};
    const dctile_floats output = {(void *)ring_slot(call->output, turn), pitch, stride};
    MUST(dctile_transform_async(call->context, &call->options, &input, &output, call->stream));
}

void measure_transform(const job *task) {
    const frame *source = task->source;
    transform call = {.options = dctile_transform_options_default(), .stream = stream_open()};
    call.options.width = (source->size.width + MAX_BLOCK - 1) / MAX_BLOCK * MAX_BLOCK;
    call.options.height = (source->size.height + MAX_BLOCK - 1) / MAX_BLOCK * MAX_BLOCK;
    call.options.planes = TRANSFORM_PLANES;
    dctile_context_options context_options = dctile_context_options_default();
    context_options.backend = DCTILE_BACKEND_CUDA;
    MUST(dctile_open(&context_options, &call.context));

    const size_t samples = (size_t)call.options.width * call.options.height * TRANSFORM_PLANES;
    const size_t bytes = samples * sizeof(float), slots = slots_to_miss_cache(bytes);
    float *values = allocate(samples, sizeof *values);
    for (size_t i = 0, from = 0; i < samples; i++, from = from + 1 < source->bytes ? from + 1 : 0)
        values[i] = source->data[from];
    ring input = ring_open(bytes, slots, false, values);
    ring output = ring_open(bytes, slots, false, NULL);
    free(values);
    call.input = &input;
    call.output = &output;

    const double gigabytes = 2 * bytes / GIGA; /* read and written */
    const double copy = time_transfer(&output, &input, task->iterations);
    const workload work = {enqueue_transform, &call, call.stream, slots};
    for (call.options.block = MIN_BLOCK; call.options.block <= MAX_BLOCK; call.options.block *= 2) {
        call.options.inverse = 0;
        const double forward = time_sustained(&work, 1, task->iterations);
        call.options.inverse = 1;
        const double inverse = time_sustained(&work, 1, task->iterations);
        subject row = subject_of("dctile", source);
        subject_note(&row, "floats block=%u", call.options.block);
        REPORT(&row, {"forward_GB/s", gigabytes / forward}, {"inverse_GB/s", gigabytes / inverse},
               {"copy_GB/s", gigabytes / copy}, {"forward_ratio", copy / forward},
               {"inverse_ratio", copy / inverse});
    }
    dctile_close(call.context);
    ring_close(&input);
    ring_close(&output);
    CUDA(cudaStreamDestroy(call.stream));
}
