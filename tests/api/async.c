/* The asynchronous calls, and pixels that the kernels read and write in the caller's own memory. */
#include "device.h"
#include "floats.h"

#define SUITE "async"

static void assert_round_trip(const canvas *image, const dctile_encode_options *encoding,
                              dctile_decode_options decoding, place where, padding spacing) {
    note(CASE, "case: place %d, padding %d", where, spacing);
    size_t mark = held();
    cudaStream_t stream = new_stream();
    /* An odd capacity puts the frames after the first at unaligned addresses. */
    size_t capacity = bound_of(image, encoding) | 1;
    pipeline line = new_pipeline(tested, image, encoding, capacity, decoding, where, spacing);
    assert_ok(enqueue_encode(tested, &line, stream));
    assert_ok(enqueue_decode(tested, &line, stream));
    assert_pipeline_right(&line, encoding);
    release_to(mark);
}

/* Whole tiles and partial ones, at addresses that suit vector access and at ones that do not. */
static void every_layout_is_read_and_written_in_place(void) {
    for (dctile_layout layout = FIRST_LAYOUT; layout <= LAST_LAYOUT; layout++)
        for (uint32_t depth = 8; depth <= 16; depth++)
            for (padding spacing = PACKED; spacing < PADDINGS; spacing++) {
                /* Each layout has aligned fast paths of its own, for bytes and for words. */
                bool left_out = spacing == ALIGNED
                                    ? is_left_out(depth, 8)
                                    : is_left_out(7 * layout + depth + 9 * spacing, 31);
                if (left_out || !has_depth(layout, depth))
                    continue;
                dctile_format format =
                    format_of(spacing == PACKED ? 128 : 67, 64 + depth % 3 / 2, depth, layout);
                canvas image = scenes(format, 1, spacing);
                assert_round_trip(&image, NULL, into_layout(layout), ON_DEVICE, spacing);
            }
}

static void every_mode_runs_in_device_and_in_pinned_memory(void) {
    dctile_encode_options modes[] = {at_quality(90), losslessly(),   at_quality(40),
                                     at_quality(95), at_quality(90), at_quality(90)};
    modes[0].effort = 1;
    modes[0].metadata.icc = (dctile_bytes){scratch(333), 333};
    modes[2].effort = 3;
    modes[3].max_bytes = 500;
    modes[3].lossy_alpha = 1;
    modes[4].psnr = 38;
    modes[5].sampling = DCTILE_SAMPLING_420;
    canvas images = scenes(format_of(37, 30, 8, DCTILE_LAYOUT_BGRA), 2, ODD);
    for (size_t m = 0; m < COUNT(modes); m++)
        for (place where = ON_DEVICE; where < PLACES; where++)
            if (!is_left_out(m + where, 2))
                assert_round_trip(&images, &modes[m], into_layout(DCTILE_LAYOUT_RGBA), where, ODD);
}

static bool has_stage(dctile_context *context, const char *name) {
    dctile_stage_time stages[64];
    size_t count = dctile_stage_times(context, stages, COUNT(stages));
    while (count && strcmp(stages[count - 1].name, name) != 0)
        count--;
    return count > 0;
}

/* The rows end within a vector. A byte limit takes several passes, each of which needs the pixels.
 * Lone frames and large ones go by the copy engine, and the others by a kernel. */
static void pinned_pixels_are_ferried_in_whole_rows(void) {
    const dctile_layout layouts[] = {DCTILE_LAYOUT_RGB,  DCTILE_LAYOUT_NV12, DCTILE_LAYOUT_YUV420,
                                     DCTILE_LAYOUT_P010, DCTILE_LAYOUT_BGRA, DCTILE_LAYOUT_UYVY};
    dctile_context_options profiling = dctile_context_options_default();
    profiling.backend = tested_backend;
    profiling.profile = 1;
    dctile_context *context = open_with(&profiling);
    for (size_t i = 0; i < COUNT(layouts); i++) {
        const uint32_t depth = layouts[i] == DCTILE_LAYOUT_P010 ? 10 : 8;
        canvas images = scenes(format_of(i ? 54 : 700, i ? 34 : 126, depth, layouts[i]),
                               i == 2 || i == 3 ? 1 : 2, ALIGNED);
        dctile_encode_options options = at_quality(90);
        options.max_bytes = i % 2 ? 500 : 0;
        pipeline line = new_pipeline(context, &images, &options, bound_of(&images, &options),
                                     into_layout(layouts[i]), PINNED, ALIGNED);
        assert_ok(enqueue_encode(context, &line, NULL));
        assert_true(has_stage(context, "ferry"));
        assert_ok(enqueue_decode(context, &line, NULL));
        assert_true(has_stage(context, "ferry"));
        assert_pipeline_right(&line, &options);
    }
}

static void a_frame_that_is_refused_leaves_pinned_pixels_alone(void) {
    canvas image = scenes(format_of(64, 32, 8, DCTILE_LAYOUT_RGB), 1, ALIGNED);
    pipeline line =
        new_pipeline(tested, &image, NULL, bound_of(&image, NULL), into_layout(0), PINNED, ALIGNED);
    assert_ok(enqueue_decode(tested, &line, NULL));
    pull(&line.output);
    pull(&line.decode_results);
    assert_status(line.restored.results->status, DCTILE_ERROR_NOT_DCTILE);
    for (size_t i = 0; i < line.restored.image.bytes; i++)
        assert_int_equal(line.restored.image.memory[i], UNTOUCHED);
}

/* The device copies a frame if it has room, which lossless noise has not. The filter needs that
 * room too. A capacity that cuts the frame short must show as it does elsewhere. */
static void pinned_frames_of_any_size_are_decoded(void) {
    for (int i = 0; i < 8; i++) {
        const canvas image =
            painted(format_of(96, 64, 8, DCTILE_LAYOUT_RGB), i % 4 == 1 ? NOISE : SCENE, 0);
        dctile_encode_options options = i % 4 == 1 ? losslessly() : at_quality(40);
        options.effort = i % 4 == 2 ? 3 : 2;
        dctile_decode_options decoding = into_layout(0);
        decoding.conceal = i >= 4;
        note(CASE, "case: %d", i);
        pipeline line = new_pipeline(tested, &image, &options, bound_of(&image, &options), decoding,
                                     PINNED, PACKED);
        assert_ok(enqueue_encode(tested, &line, NULL));
        pull(&line.encode_results);
        if (i % 4 == 3)
            line.coded.capacity = line.coded.results->size - 1;
        assert_ok(enqueue_decode(tested, &line, NULL));
        pull(&line.decode_results);
        if (i % 4 == 3)
            assert_status(line.restored.results->status,
                          decoding.conceal ? DCTILE_CONCEALED : DCTILE_ERROR_TRUNCATED);
        else
            assert_pipeline_right(&line, &options);
    }
}

/* The frames of a batch need different numbers of passes. The second call follows the first at
 * once, with other buffers and fewer frames. */
static void searches_of_any_length_follow_each_other(void) {
    const pattern kinds[] = {FLAT, NOISE, CHECKERS, SCENE, SPECKLE};
    const dctile_format format =
        format_of(by_workload(64, 200, 640), by_workload(40, 100, 480), 8, DCTILE_LAYOUT_RGB);
    dctile_encode_options options = dctile_encode_options_default();
    options.max_bytes = format.width * format.height / 5;
    cudaStream_t stream = new_stream();
    for (place first = ON_DEVICE; first < PLACES; first++) {
        const canvas images[] = {blank_batch(format, 3, ALIGNED), blank_batch(format, 2, ALIGNED)};
        for (uint32_t i = 0; i < COUNT(kinds); i++) {
            const canvas frame = frame_of(&images[i / 3], i % 3);
            paint(&frame, kinds[i], i);
        }
        const pipeline fewer = new_pipeline(tested, &images[1], &options, options.max_bytes,
                                            into_layout(0), first ? ON_DEVICE : PINNED, ALIGNED),
                       more = new_pipeline(tested, &images[0], &options, options.max_bytes,
                                           into_layout(0), first, ALIGNED);
        assert_ok(enqueue_encode(tested, &more, stream));
        assert_ok(enqueue_encode(tested, &fewer, stream));
        assert_ok(enqueue_decode(tested, &more, stream));
        assert_ok(enqueue_decode(tested, &fewer, stream));
        assert_pipeline_right(&more, &options);
        assert_pipeline_right(&fewer, &options);
    }
}

/* Tiles pass their rims to each other through the workspace, where the last frame has left its own.
 * In the widest frame they do not wait for each other, and all are decoded twice. */
static void the_filter_reads_no_rim_of_an_earlier_frame(void) {
    const uint32_t sizes[][2] = {{97, 65}, {1921, 1090}, {60001, 65}};
    dctile_encode_options options = at_quality(40);
    options.effort = 3;
    for (size_t i = 0; i < (afforded == LARGE ? COUNT(sizes) : 1); i++)
        for (uint32_t turn = 0; turn < 4; turn++) {
            const dctile_layout layout = turn < 2 ? DCTILE_LAYOUT_RGB : DCTILE_LAYOUT_YUV420;
            const canvas image =
                painted(format_of(sizes[i][0], sizes[i][1], 8, layout), SCENE, turn);
            assert_round_trip(&image, &options, into_layout(DCTILE_LAYOUT_RGB), ON_DEVICE, ALIGNED);
        }
}

static void regions_scales_and_conversion_stay_inside_their_planes(void) {
    canvas images = scenes(format_of(70, 66, 8, DCTILE_LAYOUT_NV12), 2, ALIGNED);
    for (uint32_t scale = 1; scale <= 8; scale *= 2)
        for (int rgb = 0; rgb <= 1; rgb++) {
            dctile_decode_options options =
                into_layout(rgb ? DCTILE_LAYOUT_BGR : DCTILE_LAYOUT_NV12);
            options.scale = scale;
            options.region = (dctile_region){2 + rgb, 4 + rgb, 45 / scale, 25 / scale};
            assert_round_trip(&images, NULL, options, ON_DEVICE, scale % 4 ? ALIGNED : ODD);
        }
}

static void controls_are_read_from_the_device(void) {
    canvas images = scenes(format_of(8, 1030, 10, DCTILE_LAYOUT_GRAY), 4, PACKED);
    dctile_encode_options options = at_quality(70);
    options.timestamps = 1;
    pipeline line = new_pipeline(tested, &images, &options, bound_of(&images, &options),
                                 into_layout(0), ON_DEVICE, PACKED);
    line.controls[0] = (dctile_controls){.timestamp = INT64_MIN, .quality = 10};
    line.controls[1] = (dctile_controls){.timestamp = 1, .quality = NAN};
    line.controls[2] = (dctile_controls){.timestamp = INT64_MAX, .quality = 1000};
    push(&line.control_copy);
    /* On the default stream. */
    assert_ok(enqueue_encode(tested, &line, NULL));
    assert_ok(enqueue_decode(tested, &line, NULL));
    assert_pipeline_right(&line, &options);

    line.controls = line.control_copy.copy = NULL;
    assert_ok(enqueue_encode(tested, &line, NULL));
    assert_ok(enqueue_decode(tested, &line, NULL));
    assert_pipeline_right(&line, &options);
}

static void a_failure_arrives_in_the_frames_own_result(void) {
    canvas images = scenes(format_of(40, 32, 8, DCTILE_LAYOUT_GRAY), 3, PACKED);
    canvas middle = frame_of(&images, 1);
    paint(&middle, NOISE, 0);
    dctile_encode_options options = losslessly();
    size_t needed = encode_on(reference, &middle, &options).size;
    for (int limited = 0; limited <= 1; limited++) {
        options.max_bytes = limited ? needed - 1 : 0;
        size_t capacity = limited ? needed : needed - 1;
        pipeline line =
            new_pipeline(tested, &images, &options, capacity, into_layout(0), ON_DEVICE, PACKED);
        assert_ok(enqueue_encode(tested, &line, NULL));
        assert_ok(enqueue_decode(tested, &line, NULL));
        pull(&line.bytes);
        pull(&line.encode_results);
        pull(&line.decode_results);
        encoded expected = try_encode_on(reference, &images, &options, NULL, capacity);
        assert_status(expected.status, limited ? DCTILE_ERROR_BUDGET : DCTILE_ERROR_BUFFER);
        assert_same_encoding(&line.coded, &expected);
        for (size_t i = 0; i < images.count; i++)
            assert_status(line.restored.results[i].status,
                          i == 1 ? DCTILE_ERROR_NOT_DCTILE : DCTILE_OK);
    }
}

/* Decodes on the device from a copy of `input` that has not a byte to spare. */
static decoded decode_async(dctile_bytes input, uint64_t *offsets, size_t count,
                            const dctile_shape *shape, const dctile_decode_options *options) {
    dctile_format format;
    assert_ok(dctile_decode_format(shape, options, &format));
    decoded batch = {.image = blank_batch(format, count, ODD),
                     .results = scratch(count * sizeof(dctile_result))};
    size_t mark = held();
    mirror bytes = mirror_of((void *)input.data, input.size, ON_DEVICE);
    mirror starts = mirror_of(offsets, count * sizeof *offsets, ON_DEVICE);
    mirror output = mirror_of(batch.image.memory, batch.image.bytes, ON_DEVICE);
    mirror results = mirror_of(batch.results, count * sizeof(dctile_result), ON_DEVICE);
    dctile_pixels pixels = pixels_at(&batch.image, output.copy);
    assert_ok(dctile_decode_setup(tested, shape, count));
    assert_ok(dctile_decode_async(tested, bytes.copy, input.size, starts.copy, count, options,
                                  &pixels, results.copy, new_stream()));
    pull(&output);
    pull(&results);
    assert_padding_untouched(&batch.image);
    release_to(mark);
    return batch;
}

/* Joins the frames, last first, and decodes them on the device by their offsets. */
static decoded decode_joined(const dctile_bytes *frames, size_t count,
                             const dctile_decode_options *options, bool compared) {
    size_t size = 0;
    uint64_t *offsets = scratch(count * sizeof *offsets);
    for (size_t i = count; i-- > 0; size += frames[i].size)
        offsets[i] = size;
    uint8_t *joined = scratch(size);
    dctile_bytes *rests = scratch(count * sizeof *rests);
    for (size_t i = 0; i < count; i++) {
        memcpy(joined + offsets[i], frames[i].data, frames[i].size);
        rests[i] = (dctile_bytes){joined + offsets[i], size - offsets[i]};
    }
    dctile_info info = info_of(frames[0]);
    decoded actual =
        decode_async((dctile_bytes){joined, size}, offsets, count, &info.shape, options);
    if (compared) {
        decoded expected = try_decode_on(reference, rests, count, options, actual.image.format);
        assert_same_decoding(&actual, &expected);
    }
    return actual;
}

static void joined_frames_are_found_by_their_offsets(void) {
    canvas image = scene(50, 35, 8, DCTILE_LAYOUT_YUVA422);
    dctile_encode_options modes[] = {at_quality(30), losslessly(), at_quality(99)};
    modes[0].effort = 3;
    modes[2].metadata = (dctile_metadata){.matrix = 1, .exif = {image.memory, 101}};
    dctile_bytes frames[COUNT(modes)];
    for (size_t i = 0; i < COUNT(modes); i++)
        frames[i] = encode_on(reference, &image, &modes[i]);
    dctile_decode_options to_rgb = into_layout(DCTILE_LAYOUT_RGBA);
    decoded batch = decode_joined(frames, COUNT(frames), &to_rgb, true);
    for (size_t i = 0; i < COUNT(frames); i++)
        assert_ok(batch.results[i].status);
}

static void the_device_refuses_frames_that_it_cannot_take(void) {
    dctile_format format = format_of(192, 64, 8, DCTILE_LAYOUT_GRAY);
    canvas image = painted(format, CHECKERS, 3), other = scene(192, 65, 8, DCTILE_LAYOUT_GRAY);
    dctile_encode_options zlib = at_quality(90);
    zlib.pack = DCTILE_PACK_ZLIB;
    const dctile_bytes frames[] = {encode_on(reference, &image, NULL),
                                   encode_on(reference, &other, NULL),
                                   encode_on(reference, &image, &zlib)};
    decoded batch = decode_joined(frames, COUNT(frames), NULL, false);
    assert_ok(batch.results[0].status);
    assert_status(batch.results[1].status, DCTILE_ERROR_SHAPE);
    assert_status(batch.results[2].status, DCTILE_ERROR_UNINDEXED);
}

static void the_device_refuses_an_unknown_matrix(void) {
    canvas image = scene(20, 12, 8, DCTILE_LAYOUT_YUV420);
    dctile_encode_options options = at_quality(90);
    options.metadata.matrix = 8;
    dctile_bytes frame = encode_on(reference, &image, &options);
    dctile_decode_options to_rgb = into_layout(DCTILE_LAYOUT_RGB);
    assert_status(decode_joined(&frame, 1, &to_rgb, true).results->status, DCTILE_ERROR_LAYOUT);
}

static dctile_bytes small_frame(void) {
    canvas image = scene(20, 12, 8, DCTILE_LAYOUT_GRAY);
    dctile_encode_options options = at_quality(60);
    options.timestamps = 1;
    return encode_on(reference, &image, &options);
}

static void the_device_judges_every_flipped_bit_as_the_host_does(void) {
    dctile_bytes frame = small_frame();
    size_t interval = afforded == SMALL ? 5 : 1, count = 1 + 8 * frame.size / interval;
    dctile_bytes *frames = scratch(count * sizeof *frames);
    frames[0] = frame;
    for (size_t i = 1; i < count; i++)
        frames[i] = with_flipped_bit(frame, (i - 1) * interval);
    note(CASE, "case: frame n has bit %zu (n - 1) flipped", interval);
    dctile_decode_options options = dctile_decode_options_default();
    for (options.conceal = 0; options.conceal <= 1; options.conceal++)
        assert_ok(decode_joined(frames, count, &options, true).results->status);
}

static void the_device_reports_truncation_and_offsets_past_the_end(void) {
    dctile_bytes frame = small_frame();
    dctile_info info = info_of(frame);
    for (size_t size = 1; size < frame.size; size += afforded == SMALL ? 7 : 1) {
        note(CASE, "case: %zu of %zu bytes", size, frame.size);
        uint64_t offsets[] = {0, size, size + 1, UINT64_MAX};
        decoded batch = decode_async((dctile_bytes){frame.data, size}, offsets, COUNT(offsets),
                                     &info.shape, NULL);
        for (size_t i = 0; i < COUNT(offsets); i++)
            assert_status(batch.results[i].status, DCTILE_ERROR_TRUNCATED);
    }
}

static void the_device_conceals_a_damaged_slice(void) {
    canvas image = scene(6, 2100, 8, DCTILE_LAYOUT_GRAY);
    dctile_bytes frame = encode_on(reference, &image, NULL);
    const dctile_bytes frames[] = {with_flipped_bit(frame, 6 * frame.size), frame};
    dctile_decode_options options = dctile_decode_options_default();
    options.conceal = 1;
    decoded batch = decode_joined(frames, COUNT(frames), &options, true);
    assert_status(batch.results[0].status, DCTILE_CONCEALED);
    assert_ok(batch.results[1].status);
}

static void the_blocking_calls_take_pixels_on_the_device(void) {
    canvas images = scenes(format_of(45, 35, 10, DCTILE_LAYOUT_P010), 2, ODD);
    dctile_decode_options same_layout = into_layout(images.format.layout);
    for (place where = ON_DEVICE; where < PLACES; where++)
        for (dctile_pack pack = DCTILE_PACK_HUFFMAN; pack <= DCTILE_PACK_ZLIB; pack++) {
            dctile_encode_options options = at_quality(90);
            options.pack = pack;
            canvas remote = images, output = blank_batch(images.format, images.count, ODD);
            remote.pixels = pixels_at(&images, mirror_of(images.memory, images.bytes, where).copy);
            size_t capacity = bound_of(&images, &options);
            encoded expected = try_encode_on(reference, &images, &options, NULL, capacity);
            encoded actual = try_encode_on(tested, &remote, &options, NULL, capacity);
            assert_same_encoding(&actual, &expected);

            const dctile_bytes frames[] = {frame_at(&actual, 0), frame_at(&actual, 1)};
            mirror copy = mirror_of(output.memory, output.bytes, where);
            dctile_pixels pixels = pixels_at(&output, copy.copy);
            assert_ok(dctile_decode(tested, frames, 2, &same_layout, &pixels, NULL));
            pull(&copy);
            decoded restored = try_decode_on(reference, frames, 2, &same_layout, images.format);
            assert_same_samples(&output, &restored.image);
            assert_padding_untouched(&output);
        }
}

static pipeline small_pipeline(const dctile_encode_options *options) {
    canvas images = scenes(format_of(24, 20, 8, DCTILE_LAYOUT_NV12), 2, PACKED);
    return new_pipeline(tested, &images, options, bound_of(&images, options),
                        into_layout(DCTILE_LAYOUT_NV12), ON_DEVICE, PACKED);
}

static void assert_still_works(const pipeline *line) {
    assert_ok(enqueue_encode(tested, line, NULL));
    assert_ok(enqueue_decode(tested, line, NULL));
    assert_pipeline_right(line, NULL);
}

static void a_host_pointer_is_refused_and_cuda_survives(void) {
    pipeline line = small_pipeline(NULL);
    mirror *buffers[] = {&line.pixels, &line.control_copy, &line.encode_results,
                         &line.bytes,  &line.output,       &line.decode_results};
    const size_t shared = 3; /* the bytes, which both calls take */
    for (size_t i = 0; i < COUNT(buffers); i++) {
        note(CASE, "case: buffer %zu", i);
        mirror good = *buffers[i];
        buffers[i]->copy = good.host;
        if (i <= shared)
            assert_status(enqueue_encode(tested, &line, NULL), DCTILE_ERROR_POINTER);
        if (i >= shared)
            assert_status(enqueue_decode(tested, &line, NULL), DCTILE_ERROR_POINTER);
        *buffers[i] = good;
    }

    const uint64_t offset = 0;
    dctile_pixels pixels = pixels_at(&line.restored.image, line.output.copy);
    assert_status(dctile_decode_async(tested, line.bytes.copy, line.coded.capacity, &offset, 1,
                                      &line.options, &pixels, line.decode_results.copy, NULL),
                  DCTILE_ERROR_POINTER);
    pixels.data[1] = line.image.pixels.data[1];
    assert_status(dctile_encode_async(tested, &pixels, NULL, 1, line.bytes.copy,
                                      line.coded.capacity, line.encode_results.copy, NULL),
                  DCTILE_ERROR_POINTER);
    assert_still_works(&line);
}

static void calls_beyond_the_setup_are_refused(void) {
    pipeline line = small_pipeline(NULL);
    dctile_context *unprepared = open_backend(DCTILE_BACKEND_CUDA);
    assert_status(enqueue_encode(unprepared, &line, NULL), DCTILE_ERROR_SETUP);
    assert_status(enqueue_decode(unprepared, &line, NULL), DCTILE_ERROR_SETUP);
    assert_ok(dctile_encode_setup(unprepared, &line.image.format, NULL, 1));
    assert_ok(dctile_decode_setup(unprepared, &line.image.geometry.shape, 1));
    assert_status(enqueue_encode(unprepared, &line, NULL), DCTILE_ERROR_SETUP);
    assert_status(enqueue_decode(unprepared, &line, NULL), DCTILE_ERROR_SETUP);
    assert_status(dctile_decode_setup(unprepared, &line.image.geometry.shape, 0),
                  DCTILE_ERROR_ARGUMENT);
}

static void zlib_packing_is_refused(void) {
    dctile_encode_options options = at_quality(90);
    options.pack = DCTILE_PACK_ZLIB;
    pipeline line = small_pipeline(&options);
    dctile_status status = enqueue_encode(tested, &line, NULL);
    assert_true(status == DCTILE_ERROR_ARGUMENT || status == DCTILE_ERROR_SETUP ||
                status == DCTILE_ERROR_UNINDEXED);
}

static void blocking_decodes_of_any_shape_keep_the_setup(void) {
    pipeline line = small_pipeline(NULL);
    canvas first = frame_of(&line.image, 0);
    canvas larger = scene(3 * first.format.width, 70, 10, DCTILE_LAYOUT_YUVA422);
    decode(encode_on(reference, &first, NULL), NULL);
    decode(encode_on(reference, &larger, NULL), NULL);
    assert_still_works(&line);
}

static void conversions_and_words_need_only_the_setup(void) {
    for (dctile_layout layout = LAST_LAYOUT + 1; layout <= LAST_OF_ALL_LAYOUTS; layout++) {
        const canvas image = scenes(format_of(100, 37, 10, layout), 2, layout % PADDINGS);
        assert_round_trip(&image, NULL, into_layout(layout), ON_DEVICE, layout % PADDINGS);
        assert_round_trip(&image, NULL, into_layout(DCTILE_LAYOUT_NV12), PINNED, ALIGNED);
    }
    const canvas image = scenes(format_of(70, 66, 12, DCTILE_LAYOUT_RGBA), 2, ALIGNED);
    dctile_decode_options smaller = into_layout(DCTILE_LAYOUT_V210);
    smaller.scale = 2;
    assert_round_trip(&image, NULL, smaller, ON_DEVICE, ALIGNED);
}

static void rows_on_the_device_may_lie_from_the_bottom_up(void) {
    for (dctile_layout layout = DCTILE_LAYOUT_GRAY; layout <= DCTILE_LAYOUT_BGRA; layout++) {
        const canvas image = scenes(format_of(70, 40, 8 + layout % 4 / 3 * 8, layout), 1, ALIGNED);
        const size_t pitch = image.pixels.pitch[0], last = (image.format.height - 1) * pitch;
        const mirror copy = mirror_of(image.memory, image.bytes, ON_DEVICE);
        dctile_picture on_host = picture_of(&image), on_device = on_host;
        on_host.output[0] = image.memory + last;
        on_device.output[0] = (uint8_t *)copy.copy + last;
        on_host.pitch[0] = on_device.pitch[0] = -(ptrdiff_t)pitch;
        const encoded expected = encoding_room(1, image.bytes),
                      actual = encoding_room(1, image.bytes);
        assert_ok(dctile_encode_pictures(reference, &on_host, 1, NULL,
                                         &(dctile_buffer){expected.output, image.bytes},
                                         expected.results));
        assert_ok(dctile_encode_pictures(tested, &on_device, 1, NULL,
                                         &(dctile_buffer){actual.output, image.bytes},
                                         actual.results));
        const dctile_bytes frame = frame_at(&actual, 0);
        assert_same_bytes(frame, frame_at(&expected, 0));
        assert_ok(dctile_decode_pictures(reference, &frame, 1, NULL, &on_host, NULL));
        assert_ok(dctile_decode_pictures(tested, &frame, 1, NULL, &on_device, NULL));
        const uint8_t *wanted = scratch_copy(image.memory, image.bytes);
        pull(&copy);
        assert_memory_equal(image.memory, wanted, image.bytes);
    }
}

static void assert_transform_matches(dctile_transform_options options, const planes *input,
                                     place where) {
    planes expected = output_for(&options, 0), actual = output_for(&options, 0);
    assert_ok(dctile_transform(reference, &options, &input->floats, &expected.floats));
    size_t table_bytes = sizeof(float) * options.block * options.block;
    if (options.weights)
        options.weights = mirror_of((void *)options.weights, table_bytes, where).copy;
    mirror output = mirror_of(actual.floats.data, actual.bytes, where);
    dctile_floats from = input->floats, to = actual.floats;
    from.data = mirror_of(from.data, input->bytes, where).copy;
    to.data = output.copy;
    assert_ok(dctile_transform_async(tested, &options, &from, &to, new_stream()));
    pull(&output);
    assert_memory_equal(actual.floats.data, expected.floats.data, actual.bytes);
}

static void the_transform_runs_in_device_and_in_pinned_memory(void) {
    for (uint32_t block = 8; block <= 32; block *= 2)
        for (uint32_t variant = 0; variant < 4; variant++) {
            note(CASE, "case: block %u, variant %u", block, variant);
            bool odd = variant % 2;
            planes input = random_planes(96, 64, 2, odd);
            dctile_transform_options options = transform_of(&input, block);
            options.width -= 3 * odd;
            options.height -= 5 * odd;
            options.inverse = variant >= 2;
            options.weights = odd ? random_planes(block, block, 1, 0).floats.data : NULL;
            assert_transform_matches(options, &input, odd ? PINNED : ON_DEVICE);
        }
}

static void the_transform_refuses_host_pointers(void) {
    planes set = random_planes(8, 8, 1, 0);
    dctile_floats remote = set.floats;
    remote.data = mirror_of(remote.data, set.bytes, ON_DEVICE).copy;
    dctile_transform_options options = transform_of(&set, 8);
    assert_status(dctile_transform_async(tested, &options, &set.floats, &remote, NULL),
                  DCTILE_ERROR_POINTER);
    assert_status(dctile_transform_async(tested, &options, &remote, &set.floats, NULL),
                  DCTILE_ERROR_POINTER);
    options.weights = set.floats.data;
    assert_status(dctile_transform_async(tested, &options, &remote, &remote, NULL),
                  DCTILE_ERROR_POINTER);
    assert_transform_matches(options, &set, ON_DEVICE);
}

static void a_devices_name_is_cut_to_fit(void) {
    char whole[256], *cut = scratch(5);
    assert_ok(dctile_device_name(0, whole, sizeof whole));
    assert_ok(dctile_device_name(0, cut, 4));
    assert_int_equal(strlen(cut), 3);
    assert_memory_equal(cut, whole, 3);
    assert_untouched(cut + 4, 1);
}

const test async_tests[] = {
    TEST(every_layout_is_read_and_written_in_place),
    TEST(every_mode_runs_in_device_and_in_pinned_memory),
    TEST(pinned_pixels_are_ferried_in_whole_rows),
    TEST(a_frame_that_is_refused_leaves_pinned_pixels_alone),
    TEST(pinned_frames_of_any_size_are_decoded),
    TEST(searches_of_any_length_follow_each_other),
    TEST(the_filter_reads_no_rim_of_an_earlier_frame),
    TEST(regions_scales_and_conversion_stay_inside_their_planes),
    TEST(controls_are_read_from_the_device),
    TEST(a_failure_arrives_in_the_frames_own_result),
    TEST(joined_frames_are_found_by_their_offsets),
    TEST(the_device_refuses_frames_that_it_cannot_take),
    TEST(the_device_refuses_an_unknown_matrix),
    TEST(the_device_judges_every_flipped_bit_as_the_host_does),
    TEST(the_device_reports_truncation_and_offsets_past_the_end),
    TEST(the_device_conceals_a_damaged_slice),
    TEST(the_blocking_calls_take_pixels_on_the_device),
    TEST(a_host_pointer_is_refused_and_cuda_survives),
    TEST(calls_beyond_the_setup_are_refused),
    TEST(zlib_packing_is_refused),
    TEST(blocking_decodes_of_any_shape_keep_the_setup),
    TEST(conversions_and_words_need_only_the_setup),
    TEST(rows_on_the_device_may_lie_from_the_bottom_up),
    TEST(the_transform_runs_in_device_and_in_pinned_memory),
    TEST(the_transform_refuses_host_pointers),
    TEST(a_devices_name_is_cut_to_fit),
    {0},
};
