/* The suites that time one call at a time on the GPU. */
#include <math.h>
#include <stdio.h>

#include "measure.h"
#include "rig.h"

enum {
    MAX_STAGES = 64,
    TOP_QUALITY = 100
};

typedef struct latency {
    subject row;
    double encode, decode;
} latency;

static rig *open_matched(const job *task, bool profile) {
    rig_options options = rig_options_for(task, job_options_matched(task));
    options.profile = profile;
    return rig_open(task, &options);
}

void measure_latency(const job *task) {
    rig *codec = open_matched(task, false);
    double encode_host = 0, decode_host = 0;
    const double encode = time_idle(&codec->encode, task->iterations, &encode_host);
    const double encode_queued = time_queued(&codec->encode, task->iterations);
    const double decode = time_idle(&codec->decode, task->iterations, &decode_host);
    const double decode_queued = time_queued(&codec->decode, task->iterations);
    const subject row = rig_check(codec);
    REPORT(&row, {"enc_ms", encode / MILLI}, {"dec_ms", decode / MILLI},
           {"enc_queued_ms", encode_queued / MILLI}, {"dec_queued_ms", decode_queued / MILLI},
           {"enc_host_ms", encode_host / MILLI}, {"dec_host_ms", decode_host / MILLI});
    rig_close(codec);
}

void measure_graph(const job *task) {
    rig *codec = open_matched(task, false);
    double encode_host = 0, decode_host = 0;
    const double encode = time_graph(&codec->encode, task->iterations, &encode_host);
    const double decode = time_graph(&codec->decode, task->iterations, &decode_host);
    const subject row = rig_check(codec);
    REPORT(&row, {"enc_ms", encode / MILLI}, {"dec_ms", decode / MILLI},
           {"enc_host_ms", encode_host / MILLI}, {"dec_host_ms", decode_host / MILLI});
    rig_close(codec);
}

static void report_stages(rig *codec, const workload *work, size_t iterations) {
    dctile_stage_time stages[MAX_STAGES];
    double *times = allocate(MAX_STAGES * iterations, sizeof *times);
    size_t count = 0;
    for (size_t i = 0; i < iterations; i++) {
        /* The host gets ahead during the first call, so that no stage waits for its launch. */
        work->enqueue(work->state, 2 * i);
        work->enqueue(work->state, 2 * i + 1);
        count = dctile_stage_times(codec->context, stages, MAX_STAGES);
        for (size_t stage = 0; stage < count; stage++)
            times[stage * iterations + i] = stages[stage].seconds;
    }
    char names[MAX_STAGES][40];
    figure figures[MAX_STAGES + 1] = {{"total_us", 0}};
    for (size_t stage = 0; stage < count; stage++) {
        snprintf(names[stage], sizeof names[stage], "%s_us", stages[stage].name);
        const double microseconds = median(times + stage * iterations, iterations) / MICRO;
        figures[stage + 1] = (figure){names[stage], microseconds};
        figures[0].value += microseconds;
    }
    free(times);
    const subject row = rig_check(codec);
    report_row(&row, figures, count + 1);
}

void measure_encode_stages(const job *task) {
    rig *codec = open_matched(task, true);
    report_stages(codec, &codec->encode, task->iterations);
    rig_close(codec);
}

void measure_decode_stages(const job *task) {
    rig *codec = open_matched(task, true);
    report_stages(codec, &codec->decode, task->iterations);
    rig_close(codec);
}

static latency latency_with(const job *task, const rig_options *options) {
    rig *codec = rig_open(task, options);
    latency result;
    result.encode = time_idle(&codec->encode, task->iterations, NULL);
    result.decode = time_idle(&codec->decode, task->iterations, NULL);
    result.row = rig_check(codec);
    rig_close(codec);
    return result;
}

static latency latency_of(const job *task, dctile_encode_options encode) {
    const rig_options options = rig_options_for(task, encode);
    return latency_with(task, &options);
}

static void report_against(const latency *base, const latency *variant) {
    REPORT(&variant->row, {"enc_ms", variant->encode / MILLI}, {"dec_ms", variant->decode / MILLI},
           {"enc_ratio", variant->encode / base->encode},
           {"dec_ratio", variant->decode / base->decode});
}

/* Measures and reports the ordinary case, which the suites below compare a variant with. */
static latency baseline(const job *task) {
    const latency base = latency_of(task, job_options_matched(task));
    report_against(&base, &base);
    return base;
}

void measure_depth(const job *task) {
    const frame_kind *kind = task->source->kind;
    if (!kind->deep) {
        warnx("%s: left out, as it has no deeper counterpart", kind->name);
        return;
    }
    const latency base = baseline(task);
    job deep_task = *task;
    deep_task.source = frame_of_mosaic(frame_kind_named(kind->deep), task->source->size, 1);
    const latency deep = latency_of(&deep_task, job_options_of_size(&deep_task, base.row.bytes));
    report_against(&base, &deep);
}

void measure_max_bytes(const job *task) {
    const latency base = baseline(task);
    dctile_encode_options options = job_options(task);
    options.max_bytes = (uint64_t)base.row.bytes;
    latency capped = latency_of(task, options);
    subject_note(&capped.row, " max-bytes");
    report_against(&base, &capped);
}

void measure_noise(const job *task) {
    const latency base = baseline(task);
    dctile_encode_options options = job_options(task);
    options.quality = TOP_QUALITY;
    const latency photograph = latency_of(task, options);
    report_against(&base, &photograph);

    job noise_task = *task;
    noise_task.source = frame_of_noise(task->source->kind, task->source->size);
    latency noise = latency_of(&noise_task, options);
    subject_note(&noise.row, " noise");
    report_against(&base, &noise);
}

/* The middle of the frame, with sides divided by `divisor`. It begins on a chroma sample. */
static dctile_region middle(frame_size size, uint32_t divisor) {
    const uint32_t width = (size.width + divisor - 1) / divisor;
    const uint32_t height = (size.height + divisor - 1) / divisor;
    return (dctile_region){(size.width - width) / 4 * 2, (size.height - height) / 4 * 2, width,
                           height};
}

void measure_partial(const job *task) {
    static const struct {
        uint32_t crop, scale;
    } parts[] = {{1, 1}, {2, 1}, {8, 1}, {1, 2}, {1, 4}, {1, 8}};
    double whole = NAN;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        rig_options options = rig_options_for(task, job_options_matched(task));
        options.decode.scale = parts[i].scale;
        if (parts[i].crop > 1)
            options.decode.region = middle(task->source->size, parts[i].crop);
        rig *codec = rig_open(task, &options);
        const double decode = time_idle(&codec->decode, task->iterations, NULL);
        subject row = rig_check(codec);
        rig_close(codec);
        if (parts[i].crop > 1)
            subject_note(&row, " region 1/%u", parts[i].crop);
        else if (parts[i].scale > 1)
            subject_note(&row, " scale 1/%u", parts[i].scale);
        else
            whole = decode;
        REPORT(&row, {"dec_ms", decode / MILLI}, {"dec_ratio", decode / whole});
    }
}

void measure_once(const job *task) {
    rig_options options = rig_options_for(task, job_options(task));
    options.encode.quality = isnan(task->quality) ? JPEG_QUALITY : (float)task->quality;
    options.slots = 1;
    rig *codec = rig_open(task, &options); /* which makes the first round trip */
    for (size_t i = 1; i < task->iterations; i++) {
        codec->encode.enqueue(codec, i);
        codec->decode.enqueue(codec, i);
    }
    const subject row = rig_check(codec);
    REPORT(&row, {"round_trips", (double)task->iterations});
    rig_close(codec);
}
