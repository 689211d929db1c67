/* dctile psnr: compares two inputs frame by frame. Results are printed as they come. */
#include "commands.h"
#include "tools/io/compare.h"
#include "tools/map/errors.h"
#include "tools/pipeline/chooser.h"
#include "tools/pipeline/source.h"

#include <inttypes.h>
#include <math.h>

typedef struct comparison {
    const settings *chosen;
    chooser choice;
    source inputs[2];
    frame_slot slots[2];
    uint64_t frames;
    distortion total;
    distortion worst; /* the frame with the lowest average */
    uint64_t worst_number;
    error_map map;
} comparison;

static void print_json_decibels(const char *key, double value) {
    if (isinf(value))
        printf("\"%s\": \"inf\"", key);
    else
        printf("\"%s\": %.6f", key, value);
}

static void print_json_scores(const distortion *sum) {
    print_json_decibels("average", average_psnr(sum));
    const char *separator = ", \"planes\": {";
    for (int kind = 0; kind < PLANE_KINDS; kind++)
        if (sum->samples[kind]) {
            fputs(separator, stdout);
            print_json_decibels((const char[]){PLANE_LETTERS[kind], 0}, plane_psnr(sum, kind));
            separator = ", ";
        }
    putchar('}');
}

static void print_scores(const distortion *sum) {
    for (int kind = 0; kind < PLANE_KINDS; kind++)
        if (sum->samples[kind])
            printf("%c:%.6f ", PLANE_LETTERS[kind], plane_psnr(sum, kind));
    printf("average:%.6f\n", average_psnr(sum));
}

static void print_frame_line(uint64_t number, const distortion *sum) {
    printf("frame %" PRIu64 " ", number);
    print_scores(sum);
}

/* In text a lone picture gets only the total, so the first frame's line waits for a second. */
static void print_frame(const comparison *state, uint64_t *first_number, const distortion *frame) {
    uint64_t number = state->slots[0].number;
    if (state->chosen->json) {
        printf("%s\n  {\"frame\": %" PRIu64 ", ", state->frames ? "," : "{\"frames\": [", number);
        print_json_scores(frame);
        putchar('}');
        return;
    }
    if (state->frames == 0)
        *first_number = number;
    if (state->frames == 1)
        print_frame_line(*first_number, &state->total);
    if (state->frames > 0)
        print_frame_line(number, frame);
}

static void print_total(const comparison *state, const problem *failure) {
    if (state->chosen->json && state->frames) {
        printf("\n], \"worst\": {\"frame\": %" PRIu64 ", ", state->worst_number);
        print_json_scores(&state->worst);
        fputs("}, ", stdout);
        if (failure) {
            fputs("\"error\": ", stdout);
            print_json_string(stdout, failure->text);
        } else {
            print_json_scores(&state->total);
        }
        puts("}");
    } else if (!failure) {
        if (state->frames > 1) {
            fputs("worst ", stdout);
            print_frame_line(state->worst_number, &state->worst);
        }
        fputs("PSNR ", stdout);
        print_scores(&state->total);
    }
}

/* Y'CbCr frames come back as RGB beside an RGB input, which is what --sampling began with. */
static bool decode_frame(comparison *state, int side, problem *why) {
    frame_slot *slot = &state->slots[side];
    const dctile_shape *own = &slot->info.shape;
    const dctile_shape *other = slot_shape(&state->slots[!side]);
    bool to_rgb = other->sampling == DCTILE_SAMPLING_RGB && own->sampling != DCTILE_SAMPLING_GRAY;
    dctile_layout layout = usual_layout(to_rgb ? DCTILE_SAMPLING_RGB : own->sampling, own->alpha);
    if (!size_for_decoding(state->chosen, layout, 0, slot, why))
        return false;
    chooser_run(&state->choice, coder_decode, &slot, 1, source_frames_left(&state->inputs[side]),
                0);
    return slot->status == DCTILE_OK || FAIL(why, "%s", slot->why.text);
}

/* Reads frames of one number from both inputs. Under --conceal, either may pass over some. */
static read_result read_pair(comparison *state, problem *why) {
    read_result results[2] = {READ_FRAME, READ_FRAME};
    bool behind[2] = {true, true};
    while ((behind[0] || behind[1]) && results[0] == READ_FRAME && results[1] == READ_FRAME) {
        for (int i = 0; i < 2; i++) {
            if (behind[i])
                results[i] = source_next(&state->inputs[i], &state->slots[i], why);
            if (results[i] == READ_FAILED)
                return READ_FAILED;
        }
        behind[0] = state->slots[0].number < state->slots[1].number;
        behind[1] = state->slots[1].number < state->slots[0].number;
    }
    if (results[0] == results[1])
        return results[0];
    const source *shorter = &state->inputs[results[1] == READ_END];
    const source *longer = &state->inputs[results[1] != READ_END];
    problem_set(why, "the frame counts differ: %s has %" PRIu64 ", and %s has more", shorter->name,
                shorter->next, longer->name);
    return READ_FAILED;
}

/* A PNG that was coded with --depth compares at that depth. */
static void share_depth(const frame_slot *coded, frame_slot *other) {
    picture *frame = &other->pixels;
    if (is_unscaled_in_png(&coded->pixels.geometry.shape, &coded->pixels.metadata) &&
        frame->format.depth == 16 && frame->format.layout <= DCTILE_LAYOUT_RGBA_PLANAR)
        frame->geometry.shape.depth = frame->format.depth = coded->pixels.format.depth;
}

static void add_frame(comparison *state, const distortion *frame) {
    if (!state->frames++ || average_psnr(frame) < average_psnr(&state->worst)) {
        state->worst = *frame;
        state->worst_number = state->slots[0].number;
    }
    distortion_add(&state->total, frame);
}

static bool check_minima(const comparison *state, problem *why) {
    const settings *chosen = state->chosen;
    const source *second = &state->inputs[1];
    const uint64_t end = second->next < chosen->end_frame ? second->next : chosen->end_frame;
    if (average_psnr(&state->total) < chosen->min_psnr)
        return FAIL(why, "%s: %.6f dB is below the minimum of %g dB", second->name,
                    average_psnr(&state->total), chosen->min_psnr);
    if (average_psnr(&state->worst) < chosen->min_frame_psnr)
        return FAIL(why, "%s: frame %" PRIu64 ": %.6f dB is below the minimum of %g dB",
                    second->name, state->worst_number, average_psnr(&state->worst),
                    chosen->min_frame_psnr);
    return chosen->min_frame_psnr < 0 || state->frames == end - chosen->first_frame ||
           FAIL(why, "%s: a frame is lost, which is below any minimum", second->name);
}

static bool compare_inputs(comparison *state, problem *why) {
    const frame_slot *a = &state->slots[0], *b = &state->slots[1];
    const dctile_shape *first = &a->pixels.geometry.shape, *second = &b->pixels.geometry.shape;
    uint64_t first_number = 0;
    read_result result;
    while ((result = read_pair(state, why)) == READ_FRAME) {
        for (int side = 0; side < 2; side++)
            if (state->inputs[side].is_coded && !decode_frame(state, side, why))
                return false;
        if (a->lost || b->lost)
            continue;
        share_depth(a, &state->slots[1]);
        share_depth(b, &state->slots[0]);
        if (memcmp(first, second, sizeof *first) != 0)
            return FAIL(why, "frame %" PRIu64 ": the sizes or formats differ: %s is %s, %s is %s",
                        a->number, a->name, describe_shape(first).text, b->name,
                        describe_shape(second).text);
        if (state->chosen->map && !error_map_add(&state->map, a, b, why))
            return false;
        distortion frame = {0};
        distortion_measure(&frame, &a->pixels, &b->pixels);
        print_frame(state, &first_number, &frame);
        add_frame(state, &frame);
    }
    return result == READ_END && (state->frames || FAIL(why, "no frame survives the damage"));
}

static exit_status run(const settings *chosen) {
    char *const *paths = chosen->operands;
    if (!strcmp(paths[0], "-") && !strcmp(paths[1], "-")) {
        report("only one of A and B can be standard input");
        return EXIT_USAGE;
    }
    comparison state = {.chosen = chosen, .choice = chooser_open(chosen)};
    problem why;
    bool good = source_open(&state.inputs[0], paths[0], SOURCE_ANY, chosen, &why) &&
                source_open(&state.inputs[1], paths[1], SOURCE_ANY, chosen, &why) &&
                (!chosen->map || chart_open(&state.map.chart, chosen, &why)) &&
                compare_inputs(&state, &why);
    good = error_map_close(&state.map, good, &why);
    print_total(&state, good ? NULL : &why);
    good = good && check_minima(&state, &why);
    if (!good)
        report("%s", why.text);
    for (int i = 0; i < 2; i++) {
        source_close(&state.inputs[i]);
        slot_free(&state.slots[i]);
    }
    chooser_close(&state.choice);
    return good ? EXIT_DONE : EXIT_FAILED;
}

const command psnr_command = {
    .name = "psnr",
    .bit = FOR_PSNR,
    .operands = "A B",
    .fewest_operands = 2,
    .most_operands = 2,
    .summary = "compare two pictures or clips",
    .details = "Prints the PSNR between any two of PNG, Y4M, raw video and .dcti, in dB, for each\n"
               "plane and frame. The average pools all samples, as ffmpeg's psnr filter does.\n"
               "The worst frame is named before the total.\n"
               "--map shows the mean error of the frames, or with %04d in its name each frame's.",
    .examples = "  dctile psnr photo.png photo.dcti\n"
                "  dctile psnr --map errors.png photo.png photo.dcti\n"
                "  dctile psnr --json --min 40 clip.y4m clip.dcti\n"
                "  dctile psnr --size 1920x1080 --pix-fmt yuv420p10le a.yuv b.yuv\n",
    .run = run,
};
