/* Frames with right checksums and wrong contents get the same answer from every back end. */
#include "core/tokens.h"
#include "in_place.h"
#include "invent.h"
#include "mutations.h"

#define SUITE "unit.wrong_frames"

enum {
    MAX_MUTANTS = 64 /* in a batch */
};

typedef struct original {
    dctile_format format;
    int effort; /* 0 for lossless */
    bool invented;
    dctile_pack pack;
} original;

static const original small_originals[] = {
    {{40, 24, 8, DCTILE_LAYOUT_RGB}, .effort = 3},
    {{17, 66, 8, DCTILE_LAYOUT_YUV420}, .effort = 3, .invented = true},
    {{50, 30, 16, DCTILE_LAYOUT_GRAY}, .effort = 0},
    {{9, 70, 8, DCTILE_LAYOUT_RGB}, .effort = 2, .invented = true},
    {{33, 20, 10, DCTILE_LAYOUT_YUVA422}, .effort = 2, .pack = DCTILE_PACK_ZLIB},
    {{5, 30, 12, DCTILE_LAYOUT_RGBA}, .effort = 0, .invented = true},
    {{60, 30, 8, DCTILE_LAYOUT_NV12}, .effort = 1},
    {{7, 130, 16, DCTILE_LAYOUT_GRAY}, .effort = 3, .invented = true},
};

/* With many chunks in a stream and many units in a slice. */
static const original large_originals[] = {
    {{200, 90, 8, DCTILE_LAYOUT_RGB}, .effort = 2},
    {{1100, 65, 10, DCTILE_LAYOUT_YUV420}, .effort = 2, .invented = true},
    {{70, 66, 8, DCTILE_LAYOUT_RGBA}, .effort = 3, .invented = true},
};

static frame_parts make_original(const original *kind, uint32_t *random) {
    dctile_encode_options options =
        kind->effort ? at_quality((float)(50 + random_below(random, 51))) : losslessly();
    options.effort = kind->effort ? kind->effort : options.effort;
    options.pack = kind->pack;
    const canvas image = painted(kind->format, SCENE, next_random(random));
    frame_parts parts = take_apart(encode_on(reference, &image, &options));
    if (kind->invented)
        invent_slices(&parts, random);
    return parts;
}

static dctile_decode_options pick_options(const dctile_format *format, uint32_t *random) {
    dctile_decode_options options = into_layout(random_below(random, 3) ? 0 : DCTILE_LAYOUT_RGBA);
    const uint32_t choice = random_below(random, 8);
    if (choice == 0)
        options.scale = 2U << random_below(random, 3);
    if (choice == 1)
        options.region = (dctile_region){2, 2, format->width - 3, format->height / 2};
    return options;
}

static decoded one_of(const decoded *batch, size_t i) {
    return (decoded){batch->status, frame_of(&batch->image, i), &batch->results[i]};
}

static void assert_verdict(verdict expected, const decoded *actual, const decoded *intact,
                           const dctile_decode_options *options) {
    const int status = actual->results->status;
    assert_int_not_equal(status, DCTILE_ERROR_CHECKSUM);
    if (expected == HARMLESS) {
        assert_ok(status);
        assert_same_samples(&actual->image, &intact->image);
    }
    /* A region may not need the slice, and a wrong header is not concealed. */
    if (expected == FATAL && options->region.width == 0)
        assert_status(status, options->conceal && actual->results->damaged_slices
                                  ? DCTILE_CONCEALED
                                  : DCTILE_ERROR_CORRUPT);
}

typedef struct trial {
    dctile_context *reference, *cpu;
    size_t batch, mutants, accepted;
} trial;

/* The second of two frames takes the workspace that a wrong frame has just used. */
static void assert_still_decodes(dctile_context *context, dctile_bytes frame,
                                 const dctile_decode_options *options, const decoded *intact) {
    const dctile_bytes frames[] = {frame, frame};
    const decoded after =
        try_decode_on(context, frames, COUNT(frames), options, intact->image.format);
    const decoded second = one_of(&after, 1);
    assert_same_decoding(&second, intact);
}

/* The asynchronous call has the device alone judge the headers. */
static void assert_same_asynchronously(const dctile_bytes *frames,
                                       const dctile_decode_options *options,
                                       const decoded *expected) {
    const dctile_shape shape = info_of(frames[0]).shape;
    const canvas room = blank_batch(expected->image.format, expected->image.count, ODD);
    const decoded actual = decode_async_into(&shape, frames, options, room);
    for (size_t i = 0; i < room.count; i++) {
        const decoded got = one_of(&actual, i), wanted = one_of(expected, i);
        if (got.results->status == DCTILE_ERROR_UNINDEXED)
            assert_false(info_of(frames[i]).indexed);
        else
            assert_same_decoding(&got, &wanted);
    }
}

/* The first frame is intact, and gives the call its shape. */
static void compare_back_ends(trial *run, const mutant *mutants, size_t count,
                              const dctile_decode_options *options) {
    dctile_bytes frames[MAX_MUTANTS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        frames[i] = mutants[i].frame;
    const dctile_format format = decoded_format(frames[0], options);
    const decoded expected = try_decode_on(run->reference, frames, count, options, format);
    const decoded intact = one_of(&expected, 0);

    /* Emulation sees each batch once, and every other one with concealment. */
    const bool on_device = !is_left_to_a_gpu(run->batch + (size_t)options->conceal, 2);
    dctile_context *const others[] = {run->cpu, tested};
    for (size_t k = 0; k < COUNT(others) - !on_device; k++) {
        note(CASE, "batch %zu", run->batch);
        const decoded actual = try_decode_on(others[k], frames, count, options, format);
        for (size_t i = 0; i < count; i++) {
            note(CASE, "batch %zu, frame %zu: %s, slice %d, stream %d", run->batch, i,
                 mutants[i].change, mutants[i].slice, mutants[i].stream);
            const decoded got = one_of(&actual, i), wanted = one_of(&expected, i);
            assert_same_decoding(&got, &wanted);
            assert_verdict(mutants[i].expected, &got, &intact, options);
        }
    }
    for (size_t i = 1; i < count && !options->conceal; i++)
        run->accepted += expected.results[i].status == DCTILE_OK;
    if (!on_device)
        return;
    note(CASE, "batch %zu", run->batch);
    if (!is_left_to_a_gpu(run->batch, 7))
        assert_same_asynchronously(frames, options, &expected);
    note(CASE, "batch %zu: the intact frame afterwards", run->batch);
    assert_still_decodes(tested, frames[0], options, &intact);
}

static void run_batch(trial *run, const original *kind, size_t count) {
    const size_t mark = held();
    uint32_t random = (uint32_t)++run->batch;
    const frame_parts parts = make_original(kind, &random);
    mutant mutants[MAX_MUTANTS + 1] = {{put_together(&parts), HARMLESS, "intact", 0, 0}};
    for (size_t i = 1; i <= count; i++)
        mutants[i] = mutate(&parts, run->mutants++, &random);
    dctile_decode_options options = pick_options(&kind->format, &random);
    for (options.conceal = 0; options.conceal <= 1; options.conceal++)
        compare_back_ends(run, mutants, count + 1, &options);
    release_to(mark);
}

static void every_back_end_gives_the_same_status_and_samples(void) {
    trial run = {.reference = open_one_thread(DCTILE_BACKEND_REFERENCE),
                 .cpu = open_one_thread(DCTILE_BACKEND_CPU)};
    for (size_t round = 0; run.mutants < by_workload(200, 200, 20000); round++) {
        for (size_t i = 0; i < COUNT(small_originals); i++)
            run_batch(&run, &small_originals[i], by_workload(27, 27, MAX_MUTANTS));
        run_batch(&run, &large_originals[round % COUNT(large_originals)], by_workload(3, 3, 11));
    }
    print_message("%zu changed frames, of which %zu were still valid\n", run.mutants, run.accepted);
    /* Changes that all fell at the first check would show little. */
    assert_between((double)run.accepted / (double)run.mutants, 0.15, 0.6);
}

/* Runs of 0 become runs of 1, which have as many raw bits. So only reading them shows a fault. */
static void lengthen_runs(const frame_parts *parts) {
    for (int stream = SECTION_TOKENS; stream < SECTION_COUNTS; stream++) {
        const dctile_bytes given = parts->slices->symbols[stream];
        if (given.size == 0)
            continue;
        uint8_t *symbols = scratch_copy(given.data, given.size);
        for (size_t i = 0; i < given.size; i++)
            symbols[i] += symbols[i] % RUN_CLASSES == 0;
        set_symbols(parts->slices, stream, (dctile_bytes){symbols, given.size},
                    parts->header.index_shift);
    }
}

static size_t count_white(const canvas *image) {
    size_t white = 0;
    for (uint32_t y = 0; y < image->format.height; y++)
        for (uint32_t x = 0; x < image->format.width; x++)
            white += sample(image, 0, x, y) == peak(image);
    return white;
}

/* A conversion takes the pixels through the workspace, where a white frame has just been. The wrong
 * one is dark and filtered, and so wide that its tiles are left over for that stage. Its first
 * slice has wrong runs, and its second a wrong seal. */
static void a_wrong_frame_shows_nothing_of_the_frame_before(void) {
    const dctile_format format = {by_workload(256, 256, 16384), 65, 8, DCTILE_LAYOUT_GRAY};
    dctile_encode_options options = at_quality(90);
    options.effort = 3;
    options.slice_rows = 64;
    const canvas dark = painted(format, NOISE, 0), white = painted(format, FLAT, 1);
    for (size_t i = 0; i < dark.bytes; i++)
        dark.memory[i] /= 4;
    const frame_parts parts = take_apart(encode_on(reference, &dark, &options));
    assert_true(parts.header.filtered);
    lengthen_runs(&parts);

    const dctile_bytes before = encode_on(reference, &white, NULL), sealed = put_together(&parts),
                       wrong = with_flipped_bit(sealed, 8 * sealed.size - 1);
    dctile_decode_options deeper = into_layout(DCTILE_LAYOUT_GRAY);
    deeper.depth = 16;
    const dctile_format output = decoded_format(before, &deeper);
    const decoded first = decode_async_into(&parts.header.shape, &before, &deeper, blank(output)),
                  second = decode_async_into(&parts.header.shape, &wrong, &deeper, blank(output));
    assert_int_equal(count_white(&first.image), format.width * format.height);
    assert_status(second.results->status, DCTILE_ERROR_CORRUPT);
    assert_int_equal(count_white(&second.image), 0);
}

const test wrong_frame_tests[] = {
    TEST(a_wrong_frame_shows_nothing_of_the_frame_before),
    TEST(every_back_end_gives_the_same_status_and_samples),
    {0},
};
