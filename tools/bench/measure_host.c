/* The suites that need no GPU. */
#include <sched.h>

#include "config.h"
#include "host_coder.h"
#include "measure.h"
#include "peers.h"

static host_measurement measure_with_threads(const job *task, int threads) {
    const dctile_encode_options options = job_options_matched(task);
    host_coder coder = host_coder_open(task->source, &options, DCTILE_BACKEND_CPU, threads);
    host_measurement result = {.row = job_subject(task)};
    result.encode = time_on_host(host_encode, &coder, task->iterations);
    result.decode = time_on_host(host_decode, &coder, task->iterations);
    result.row.quality = options.quality;
    result.row.bytes = 0;
    for (size_t i = 0; i < task->source->count; i++)
        result.row.bytes += (double)coder.results[i].size;
    result.row.psnr = frame_psnr(task->source, coder.decoded);
    host_coder_close(&coder);
    return result;
}

static void report_speed(host_measurement result) {
    const double megapixels = result.row.source->pixels / MEGA;
    REPORT(&result.row, {"enc_ms", result.encode / MILLI}, {"dec_ms", result.decode / MILLI},
           {"enc_Mpx/s", megapixels / result.encode}, {"dec_Mpx/s", megapixels / result.decode});
}

void measure_cpu(const job *task) {
    report_speed(measure_with_threads(task, 1));
}

#ifdef HAVE_TURBOJPEG
void measure_turbojpeg(const job *task) {
    report_speed(turbojpeg_measure(task->source, task->iterations));
}
#endif

void measure_threads(const job *task) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        err(EXIT_FAILURE, "counting the processors");
    const int processors = CPU_COUNT(&allowed);
    const double megapixels = task->source->pixels / MEGA;
    const host_measurement one = measure_with_threads(task, 1);
    for (int doubling = 1; doubling < 2 * processors; doubling *= 2) {
        const int threads = doubling < processors ? doubling : processors;
        host_measurement many = threads == 1 ? one : measure_with_threads(task, threads);
        subject_note(&many.row, " threads=%d", threads);
        REPORT(&many.row, {"enc_Mpx/s", megapixels / many.encode},
               {"dec_Mpx/s", megapixels / many.decode}, {"enc_speedup", one.encode / many.encode},
               {"dec_speedup", one.decode / many.decode});
    }
}

void measure_small_pictures(const job *task) {
    const size_t pictures = 256;
    job batch = *task;
    batch.source = frame_of_mosaic(task->source->kind, task->source->size, pictures);
    measure_threads(&batch);
}

void measure_workspace(const job *task) {
    const frame *source = task->source;
    const dctile_encode_options options = job_options(task);
    size_t encode = 0, decode = 0;
    MUST(dctile_encode_workspace(&source->format, &options, 1, &encode));
    MUST(dctile_decode_workspace(&source->shape, 1, &decode));
    const subject row = job_subject(task);
    REPORT(&row, {"raw_MB", source->bytes / MEGA}, {"enc_MB", encode / MEGA},
           {"dec_MB", decode / MEGA}, {"enc_ratio", (double)encode / source->bytes},
           {"dec_ratio", (double)decode / source->bytes});
}
