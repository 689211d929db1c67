/* The forecast behind `--backend auto`, and the way back to the CPU. */
#include "chooser.h"

#include "progress.h"

#include <math.h>

/* The forecast's rough figures. They steer speed alone, never results. */
static const double CUDA_START_SECONDS = 0.21;
static const double CUDA_FRAME_SECONDS = 3e-4;     /* launches and waits */
static const double CUDA_SAMPLES_PER_SECOND = 5e9; /* the bus, from pageable memory */
static const double CPU_SAMPLES_PER_SECOND = 2e8;  /* a thread's, until a frame has been timed */
static const double SAMPLES_PER_THREAD = 1e6;      /* that it takes to keep one more busy */

chooser chooser_open(const settings *chosen) {
    const bool automatic = chosen->context.backend == DCTILE_BACKEND_AUTO;
    return (chooser){.chosen = chosen,
                     .backend = automatic ? DCTILE_BACKEND_CPU : chosen->context.backend,
                     .undecided = automatic};
}

void chooser_close(chooser *choice) {
    coder_close(&choice->worker);
}

static double count_samples(const frame_slot *slot) {
    static const double per_pixel[] = {[DCTILE_SAMPLING_GRAY] = 1,
                                       [DCTILE_SAMPLING_RGB] = 3,
                                       [DCTILE_SAMPLING_444] = 3,
                                       [DCTILE_SAMPLING_422] = 2,
                                       [DCTILE_SAMPLING_420] = 1.5};
    const dctile_shape *shape = slot_shape(slot);
    return (per_pixel[shape->sampling] + shape->alpha) * shape->width * shape->height;
}

static double busy_threads(const chooser *choice, double frames, double samples) {
    return fmin(choice->chosen->context.threads, frames * ceil(samples / SAMPLES_PER_THREAD));
}

static bool cuda_repays(const chooser *choice, double frames, double samples) {
    const double cpu =
        samples * (choice->frames ? choice->seconds / choice->samples : 1 / CPU_SAMPLES_PER_SECOND);
    const double cuda = CUDA_FRAME_SECONDS + samples / CUDA_SAMPLES_PER_SECOND;
    return frames * (cpu / busy_threads(choice, frames, samples) - cuda) > CUDA_START_SECONDS;
}

/* Says why, unless there is no GPU at all. */
static void return_to_cpu(chooser *choice, const char *cause) {
    if (cause)
        report("warning: going on without the GPU: %s", cause);
    choice->backend = DCTILE_BACKEND_CPU;
}

static bool may_retreat(const chooser *choice) {
    return choice->chosen->context.backend == DCTILE_BACKEND_AUTO &&
           choice->backend == DCTILE_BACKEND_CUDA;
}

static dctile_status open_coder(chooser *choice, problem *why) {
    coder *worker = &choice->worker;
    if (worker->context && dctile_context_backend(worker->context) == choice->backend)
        return DCTILE_OK;
    coder_close(worker);
    const dctile_status status = coder_open(
        worker, choice->chosen, may_retreat(choice) ? DCTILE_BACKEND_AUTO : choice->backend, why);
    if (status == DCTILE_OK && dctile_context_backend(worker->context) != choice->backend)
        return_to_cpu(choice, worker->cause);
    return status;
}

static void run_step(chooser *choice, coding_step *step, frame_slot *const *slots, int count,
                     uint64_t max_memory) {
    problem why;
    const dctile_status status = open_coder(choice, &why);
    for (int i = 0; i < count && status != DCTILE_OK; i++) {
        slots[i]->status = status;
        slots[i]->why = why;
    }
    if (status != DCTILE_OK)
        return;
    const double start = seconds_now(), samples = count_samples(*slots);
    choice->worker.max_memory = max_memory;
    step(&choice->worker, slots, count);
    choice->frames += (uint64_t)count;
    choice->samples += count * samples;
    choice->seconds += (seconds_now() - start) * busy_threads(choice, count, samples);
}

void chooser_run(chooser *choice, coding_step *step, frame_slot *const *slots, int count,
                 uint64_t frames_left, uint64_t max_memory) {
    /* A stream of unknown length is expected to last as long again, which at worst wastes one
     * start. */
    const uint64_t later = frames_left == FRAMES_UNKNOWN ? choice->frames : frames_left;
    if (choice->undecided && cuda_repays(choice, count + (double)later, count_samples(*slots))) {
        choice->undecided = false;
        choice->backend = DCTILE_BACKEND_CUDA;
    }
    run_step(choice, step, slots, count, max_memory);
    for (int i = 0; i < count && may_retreat(choice); i++)
        if (is_device_fault(slots[i]->status)) {
            return_to_cpu(choice, slots[i]->why.text);
            run_step(choice, step, slots + i, count - i, max_memory);
        }
}
