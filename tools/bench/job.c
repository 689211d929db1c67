/* Finds the quality at which dctile is compared with JPEG, or with itself at another depth. */
#include "job.h"

#include <math.h>

#include "config.h"
#include "host_coder.h"
#include "peers.h"

/* Qualities are searched in tenths. */
enum {
    STEPS_PER_POINT = 10,
    TOP_STEP = 100 * STEPS_PER_POINT,
    FIRST_STRIDE = 2 * STEPS_PER_POINT
};

const char *const tuning_names[TUNINGS] = {[DCTILE_TUNE_VISUAL] = "visual",
                                           [DCTILE_TUNE_PSNR] = "psnr"};

dctile_encode_options job_options(const job *task) {
    dctile_encode_options options = dctile_encode_options_default();
    options.tune = task->tune;
    options.effort = task->effort;
    options.sampling = task->source->kind->sampling;
    options.lossless = task->max_error == 0;
    options.max_error = task->max_error > 0 ? (uint32_t)task->max_error : 0;
    return options;
}

subject job_subject(const job *task) {
    subject row = subject_of("dctile", task->source);
    subject_note(&row, "%s e%d", tuning_names[task->tune], task->effort);
    return row;
}

static double coded_size(host_coder *coder) {
    host_encode(coder);
    return (double)coder->results->size;
}

static double decoded_psnr(host_coder *coder) {
    host_encode(coder);
    host_decode(coder);
    return frame_psnr(coder->source, coder->decoded);
}

/* The lowest quality whose measure reaches the target, or 100 if none does. Both measures rise
 * smoothly with quality, so secants need about half as many round trips as bisection. */
static float lowest_quality(const job *task, double (*measure)(host_coder *), double target) {
    const dctile_encode_options options = job_options(task);
    host_coder coder = host_coder_open(task->source, &options, task->backend, 0);
    int failing = -1, passing = TOP_STEP + 1;
    int step = JPEG_QUALITY * STEPS_PER_POINT, last_step = step;
    double last_value = NAN;
    while (passing - failing > 1) {
        for (size_t i = 0; i < task->source->count; i++)
            coder.controls[i].quality = (float)step / STEPS_PER_POINT;
        const double value = measure(&coder);
        if (value >= target)
            passing = step;
        else
            failing = step;
        double next = ceil(step + (target - value) * (step - last_step) / (value - last_value));
        if (isnan(last_value))
            next = value >= target ? step - FIRST_STRIDE : step + FIRST_STRIDE;
        else if (!(next >= failing && next <= passing))
            next = (failing + passing) / 2.0;
        last_step = step;
        last_value = value;
        step = (int)fmin(fmax(next, failing + 1), passing - 1);
    }
    host_coder_close(&coder);
    if (passing > TOP_STEP)
        warnx("%s: even quality 100 falls short of the target", task->source->kind->name);
    return fminf((float)passing, TOP_STEP) / STEPS_PER_POINT;
}

/* NaN if no peer can run here. */
static double jpeg_psnr(const frame *like) {
    frame *source = frame_of_mosaic(frame_kind_named(like->kind->for_jpeg), like->size, 1);
    if (source->jpeg_psnr == 0) {
#if defined HAVE_TURBOJPEG
        source->jpeg_psnr = turbojpeg_measure(source, 0).row.psnr;
#elif defined HAVE_NVJPEG
        source->jpeg_psnr = dctile_device_count() > 0 ? peer_psnr(&nvjpeg_peer, source) : NAN;
#else
        source->jpeg_psnr = NAN;
#endif
        if (isnan(source->jpeg_psnr))
            warnx("%s: no JPEG peer to match, so the quality is %d; --psnr sets a target",
                  source->kind->name, JPEG_QUALITY);
    }
    return source->jpeg_psnr;
}

double job_target_psnr(const job *task) {
    return isnan(task->psnr) ? jpeg_psnr(task->source) : task->psnr;
}

dctile_encode_options job_options_matched(const job *task) {
    float *known = &task->source->quality[task->tune][task->effort - 1];
    if (!isnan(task->max_error))
        return job_options(task);
    if (!isnan(task->quality)) {
        *known = (float)task->quality;
    } else if (*known == 0) {
        const double target = job_target_psnr(task);
        *known = isnan(target) ? JPEG_QUALITY : lowest_quality(task, decoded_psnr, target);
    }
    dctile_encode_options options = job_options(task);
    options.quality = *known;
    return options;
}

dctile_encode_options job_options_of_size(const job *task, double bytes) {
    dctile_encode_options options = job_options(task);
    options.quality = lowest_quality(task, coded_size, bytes);
    return options;
}
