/* dctile verify: codes an input on every back end, and checks that they agree exactly. */
#include "commands.h"
#include "tools/io/compare.h"
#include "tools/pipeline/coder.h"
#include "tools/pipeline/progress.h"
#include "tools/pipeline/source.h"

#include <inttypes.h>

enum {
    REFERENCE,
    CPU,
    CUDA,
    BACKENDS
};

typedef struct trial {
    coder worker;
    frame_slot slot;
    uint64_t bytes;
    double encode_seconds, decode_seconds;
    distortion from_original, from_reference;
    uint64_t other_bytes, other_samples; /* the frames that differ from the reference's */
} trial;

typedef struct verification {
    const settings *chosen;
    trial trials[BACKENDS];
    int tried;
    const char *not_tried; /* why CUDA was not */
    source frames;
    frame_slot original;
} verification;

static const char *const labels[BACKENDS] = {"reference", "CPU", "CUDA"};

static bool open_trial(verification *state, int place, dctile_backend backend, problem *why) {
    return coder_open(&state->trials[place].worker, state->chosen, backend, why) == DCTILE_OK;
}

static bool open_backends(verification *state, problem *why) {
    if (!open_trial(state, REFERENCE, DCTILE_BACKEND_REFERENCE, why) ||
        !open_trial(state, CPU, DCTILE_BACKEND_CPU, why))
        return false;
    dctile_backend asked = state->chosen->context.backend;
    const coder *worker = &state->trials[CUDA].worker;
    if (asked == DCTILE_BACKEND_CPU || asked == DCTILE_BACKEND_REFERENCE) {
        state->not_tried = "--backend leaves it out";
    } else if (!open_trial(state, CUDA, DCTILE_BACKEND_CUDA, why)) {
        if (asked == DCTILE_BACKEND_CUDA || dctile_device_count() > 0 || !worker->cause)
            return false;
        state->not_tried = worker->cause;
    }
    state->tried = state->not_tried ? CUDA : BACKENDS;
    return true;
}

/* The original's slot does the encoding, and then trades its coded bytes for the trial's. */
static bool round_trip(verification *state, trial *own, problem *why) {
    frame_slot *original = &state->original, *slot = &own->slot;
    const double start = seconds_now();
    coder_encode(&own->worker, &original, 1);
    const double encoded = seconds_now();
    if (original->status != DCTILE_OK)
        return FAIL(why, "%s", original->why.text);
    const byte_buffer spare = slot->coded;
    slot->coded = original->coded;
    original->coded = spare;
    slot->name = original->name;
    slot->number = original->number;
    slot->info = dctile_info_default();
    dctile_read_info(slot->coded.data, slot->coded.size, &slot->info);
    if (!size_for_decoding(state->chosen, original->pixels.format.layout, 0, slot, why))
        return false;
    coder_decode(&own->worker, &slot, 1);
    own->encode_seconds += encoded - start;
    own->decode_seconds += seconds_now() - encoded;
    return slot->status == DCTILE_OK || FAIL(why, "%s", slot->why.text);
}

static bool same_buffer(const byte_buffer *a, const byte_buffer *b) {
    return a->size == b->size && !memcmp(a->data, b->data, a->size);
}

static bool try_frame(verification *state, int backend, problem *why) {
    trial *own = &state->trials[backend];
    const frame_slot *slot = &own->slot, *reference = &state->trials[REFERENCE].slot;
    /* A first round would time the allocation of the workspace and the loading of kernels. */
    if (backend != REFERENCE && !own->bytes) {
        if (!round_trip(state, own, why))
            return false;
        own->encode_seconds = own->decode_seconds = 0;
    }
    if (!round_trip(state, own, why))
        return false;
    own->bytes += slot->coded.size;
    own->other_bytes += !same_buffer(&slot->coded, &reference->coded);
    distortion_measure(&own->from_original, &state->original.pixels, &slot->pixels);
    if (!same_buffer(&slot->pixels.samples, &reference->pixels.samples))
        own->other_samples++;
    distortion_measure(&own->from_reference, &reference->pixels, &slot->pixels);
    return true;
}

static bool try_frames(verification *state, problem *why) {
    read_result result;
    while ((result = source_next(&state->frames, &state->original, why)) == READ_FRAME)
        for (int backend = 0; backend < state->tried; backend++)
            if (!try_frame(state, backend, why)) {
                problem cause = *why;
                return FAIL(why, "%s (%s back end)", cause.text, labels[backend]);
            }
    return result == READ_END;
}

static void print_psnr(const char *first, const char *second, const distortion *sum) {
    char pair[32];
    snprintf(pair, sizeof pair, "%s/%s", first, second);
    printf("%-18s PSNR %.3f dB\n", pair, average_psnr(sum));
}

static void print_results(const verification *state) {
    uint64_t frames = state->frames.delivered;
    print_text(stdout, state->frames.name);
    printf(": %" PRIu64 " frame%s, %s\n%-10s%12s%12s%12s\n", frames, frames == 1 ? "" : "s",
           describe_shape(slot_shape(&state->original)).text, "back end", "bytes", "encode ms",
           "decode ms");
    for (int backend = 0; backend < state->tried; backend++) {
        const trial *own = &state->trials[backend];
        printf("%-10s%12" PRIu64 "%12.3f%12.3f\n", labels[backend], own->bytes,
               own->encode_seconds * 1e3, own->decode_seconds * 1e3);
    }
    for (int backend = 0; backend < state->tried; backend++)
        print_psnr("original", labels[backend], &state->trials[backend].from_original);
    for (int backend = CPU; backend < state->tried; backend++)
        print_psnr(labels[REFERENCE], labels[backend], &state->trials[backend].from_reference);
    if (state->not_tried)
        printf("CUDA was not tried: %s\n", state->not_tried);
}

static bool check_agreement(const verification *state, problem *why) {
    for (int backend = CPU; backend < state->tried; backend++) {
        const trial *own = &state->trials[backend];
        if (own->other_bytes || own->other_samples)
            return FAIL(why,
                        "%s: %s differs from the reference: in bytes in %" PRIu64
                        " frames, and in samples in %" PRIu64,
                        state->frames.name, labels[backend], own->other_bytes, own->other_samples);
    }
    puts("The back ends agree: identical bytes and samples");
    return true;
}

static exit_status run(const settings *chosen) {
    verification state = {.chosen = chosen};
    problem why;
    bool good = source_open(&state.frames, chosen->operands[0], SOURCE_PICTURES, chosen, &why) &&
                open_backends(&state, &why) && try_frames(&state, &why);
    if (good) {
        print_results(&state);
        good = check_agreement(&state, &why);
    }
    if (!good)
        report("%s", why.text);
    for (int backend = 0; backend < BACKENDS; backend++) {
        coder_close(&state.trials[backend].worker);
        slot_free(&state.trials[backend].slot);
    }
    source_close(&state.frames);
    slot_free(&state.original);
    return good ? EXIT_DONE : EXIT_FAILED;
}

const command verify_command = {
    .name = "verify",
    .bit = FOR_VERIFY,
    .operands = "IN",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "check that the reference, the CPU and CUDA agree",
    .details = "Encodes and decodes IN on the reference, the CPU and, where there is a GPU, CUDA.\n"
               "Prints sizes, times and PSNR, and exits with 1 if any byte or sample differs.\n"
               "--backend cuda makes a missing GPU an error; --backend cpu leaves CUDA out.",
    .examples = "  dctile verify photo.png\n"
                "  dctile verify --backend cuda -q 60 --effort 3 --frames 0:10 clip.y4m\n",
    .run = run,
};
