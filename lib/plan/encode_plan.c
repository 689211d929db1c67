/* From the caller's encoding options to a plan. */
#include "plan/encode_plan.h"

#include "core/deflate.h"
#include "plan/light.h"
#include "plan/tuning.h"

enum {
    SLICE_OVERHEAD = 400 /* the usual bytes of a slice's directory and codes */
};

/* Planes without a transform are called lossless here, even with a max_error. */
static bool is_direct_only(const dctile_encode_options *options) {
    return options->lossless || options->max_error;
}

static bool valid_options(const dctile_encode_options *options) {
    const bool quality = options->quality == DCTILE_QUALITY_DEFAULT ||
                         (options->quality >= 0 && options->quality <= 100);
    return quality && options->psnr >= 0 && isfinite(options->psnr) &&
           !(options->psnr > 0 && is_direct_only(options)) &&
           options->max_error <= (options->lossless ? 0 : UINT16_MAX) &&
           options->slice_rows % SLICE_ROW_STEP == 0 && options->slice_rows <= MAX_SLICE_ROWS &&
           !options->reserved && (unsigned)options->tune <= DCTILE_TUNE_PSNR &&
           options->effort >= 1 && options->effort <= 3 &&
           (options->blocks & ~(8U | 16U | 32U)) == 0 &&
           (unsigned)options->sampling <= DCTILE_SAMPLING_420 &&
           (unsigned)options->pack <= DCTILE_PACK_ZLIB;
}

/* Settles the coded shape, and how its planes come from the input. */
static dctile_status plan_colour(const dctile_encode_options *options, encode_plan *plan) {
    frame_header *header = &plan->header;
    const bool rgb = header->shape.sampling == DCTILE_SAMPLING_RGB;
    if (options->sampling == DCTILE_SAMPLING_NATIVE ||
        options->sampling == header->shape.sampling) {
        plan->input.model = !rgb || options->lossless ? MODEL_DIRECT : MODEL_AXES;
        return DCTILE_OK;
    }
    if (!rgb || options->lossless || options->sampling < DCTILE_SAMPLING_444)
        return DCTILE_ERROR_LAYOUT;
    dctile_metadata *metadata = &header->metadata;
    header->shape.sampling = options->sampling;
    metadata->siting = DCTILE_SITING_CENTER;
    metadata->matrix = (uint8_t)matrix_of(&header->shape, metadata);
    if (metadata->range == DCTILE_RANGE_UNSPECIFIED)
        metadata->range = DCTILE_RANGE_FULL;
    plan->input.model = MODEL_YCBCR;
    if (!make_matrix(header, &plan->input.matrix) || metadata->matrix == DCTILE_MATRIX_IDENTITY)
        return DCTILE_ERROR_LAYOUT;
    /* Halved chroma comes back between whole samples. Rounding it all the way would add noise in
     * each generation, and not at all would let flat colours creep; this much was least of both. */
    plan->input.matrix.chroma_rounding = options->sampling == DCTILE_SAMPLING_444 ? 1 : 0.375F;
    return DCTILE_OK;
}

/* Halving chroma and widening it again blurs it by the filter (1, 6, 1) / 8, and would do so anew
 * in each generation. The DCT turns that filter into a factor for each frequency, so it costs
 * nothing to undo in advance. */
static float sharpening(int frequency, int size) {
    const int angle = frequency << (SIZE_32 - size + 1); /* in 64ths of pi */
    return 4 / (3 + (angle < TILE ? cosine(angle) : angle > TILE ? -cosine(2 * TILE - angle) : 0));
}

float dcti_coefficient_weight(const encode_plan *plan, int plane, int size, int x, int y) {
    if (size == NARROW_SIZE)
        return forward_weight(&plan->header, plane, SIZE_32, x, y) *
               widening((uint32_t)x, (uint32_t)y);
    const int u = x % side_of(size), v = y % side_of(size);
    const plane_grid *grid = &plan->grid.plane[plane];
    const bool halves = plan->input.model == MODEL_YCBCR;
    const bool down = halves && grid->shift_y && !plan->input.matrix.fields;
    return forward_weight(&plan->header, plane, size, u, v) *
           (halves && grid->shift_x ? sharpening(u, size) : 1) * (down ? sharpening(v, size) : 1);
}

bool dcti_same_weights(const encode_plan *a, const encode_plan *b) {
    const frame_header *one = &a->header, *other = &b->header;
    return one->shape.sampling == other->shape.sampling && one->shape.alpha == other->shape.alpha &&
           a->input.model == b->input.model && a->input.matrix.fields == b->input.matrix.fields &&
           memcmp(one->axes, other->axes, sizeof one->axes) == 0 &&
           memcmp(one->weights, other->weights, sizeof one->weights) == 0;
}

static void plan_survey(const dctile_geometry *geometry, const dctile_encode_options *options,
                        encode_plan *plan) {
    survey_rules *watch = &plan->goal.watch;
    const dctile_shape *shape = &geometry->shape;
    const uint32_t kept = low_bits(UINT16_MAX, shape->depth) << geometry->shift;
    for (int c = 0; c < plan->grid.planes && geometry->sample_bytes == 2; c++)
        if (is_lossless(&plan->header, c) || (options->psnr > 0 && !geometry->shift))
            watch->forbidden[c] = (uint16_t)~kept;
    if (shape->depth < 16 || options->whole_range || options->lossless)
        return;
    watch->colours = plan->grid.colour_planes;
    watch->ranged = watch->colours + (shape->alpha && options->lossy_alpha);
    watch->has_marks = dcti_light_of(&options->metadata) == LIGHT_UNSTATED;
    watch->from_zero = is_ycbcr(shape);
}

static void plan_rate(const dctile_geometry *geometry, const dctile_encode_options *options,
                      encode_plan *plan) {
    rate_goal *goal = &plan->goal;
    const int depth = (int)geometry->shape.depth, extra = (depth - 8) * OCTAVE;
    double samples = 0;
    for (int c = 0; c < plan->grid.colour_planes; c++)
        samples += (double)geometry->component[c].width * geometry->component[c].height;

    const bool by_default = options->quality == DCTILE_QUALITY_DEFAULT;
    goal->quality = !by_default ? options->quality : options->max_bytes ? 100 : 90;
    goal->max_bytes = options->max_bytes;
    goal->climbs = plan->grid.plane[0].columns * plan->grid.plane[0].rows >= LEAST_LADDER_TILES;
    goal->one_bit = log_level((uint64_t)geometry->shape.width * geometry->shape.height / 8);
    for (int knot = 0; knot < QUALITY_KNOTS; knot++)
        goal->steps[knot] = options->lossless ? 0 : goal->steps[knot] + extra;
    /* No finer than a third of a sample, which bounds the frame's size, nor than a candidate has
     * bits for. */
    goal->finest = STEP_ONE + max_int(extra - 2 * OCTAVE, -3 * OCTAVE / 2);
    goal->coarsest = options->lossless ? 0 : STEP_ONE + (depth + 9) * OCTAVE;
    if (options->psnr > 0) {
        const double peak = (1 << depth) - 1,
                     mean_square = peak * peak * pow(10, -0.1 * options->psnr);
        goal->wants_psnr = 1;
        goal->alpha_worth = samples / geometry->shape.width / geometry->shape.height;
        goal->max_error = (uint64_t)fmin(mean_square * samples, 0x1p63);
        /* Photographs have an error near step^1.4 / 5, at 8 bits. */
        goal->guess =
            extra + dcti_step_code(pow(5 * ldexp(mean_square, 16 - 2 * depth) + 1e-6, 0.7));
    } else if (options->max_bytes && by_default &&
               !(plan->header.features & FEATURE_LOSSLESS_ALPHA)) {
        const int aim = aim_of(options->max_bytes);
        goal->guess = extra + goal->model.step -
                      (aim - goal->one_bit) * 16 / size_slope(goal, aim, goal->one_bit);
        const int tiles = plan->grid.plane[0].columns * plan->grid.plane[0].rows;
        goal->probes = tiles >= LEAST_PROBED_TILES && !options->lossless ? PROBES : 0;
        goal->overhead = plan->header.header_size + SLICE_OVERHEAD * (uint32_t)plan->header.slices;
    }
}

/* The decode is compared with the planes that the encoder reads, and so with no filler. */
static dctile_status plan_check(const dctile_shape *input, encode_plan *plan) {
    dctile_decode_options whole = dctile_decode_options_default();
    whole.layout = dcti_usual_layout(input);
    whole.max_pixels = UINT64_MAX;
    const dctile_status status = dcti_plan_decode(&plan->header.shape, &whole, &plan->check);
    plan->check.see.measures = 1;
    return status;
}

dctile_status dcti_plan_encode(const dctile_format *format, const dctile_encode_options *given,
                               dctile_bytes timecode, encode_plan *plan) {
    dctile_encode_options own = *given;
    const dctile_encode_options *options = &own;
    own.lossless = is_direct_only(given);
    const dctile_metadata *metadata = &options->metadata;
    dctile_geometry geometry;
    dctile_status status = dctile_describe(format, &geometry);
    if (status != DCTILE_OK)
        return status;
    if (!valid_options(given))
        return DCTILE_ERROR_ARGUMENT;
    *plan = (encode_plan){.header = {.version = DCTILE_FORMAT_VERSION,
                                     .counts = counts_of_version(DCTILE_FORMAT_VERSION),
                                     .shape = geometry.shape,
                                     .metadata = *metadata,
                                     .timecode = timecode},
                          .pixels = make_grid(&geometry.shape),
                          .unpacks = is_packed_in_words(&geometry)};
    status = check_metadata(metadata);
    if (status == DCTILE_OK)
        status = plan_colour(options, plan);
    if (status != DCTILE_OK)
        return status;

    frame_header *header = &plan->header;
    const bool alpha = header->shape.alpha;
    header->features =
        (alpha ? FEATURE_ALPHA : 0) | (options->lossless ? FEATURE_LOSSLESS_COLOUR : 0) |
        (alpha && (options->lossless || !options->lossy_alpha) ? FEATURE_LOSSLESS_ALPHA : 0) |
        (options->timestamps ? FEATURE_TIMESTAMP : 0) | (options->max_error ? FEATURE_BOUNDED : 0);
    header->max_error = (int)options->max_error;
    header->slice_rows =
        options->slice_rows ? (int)options->slice_rows : usual_slice_rows(&header->shape);
    while (!valid_slice_rows(&header->shape, header->slice_rows))
        header->slice_rows -= SLICE_ROW_STEP;
    header->slices = slice_count(&header->shape, header->slice_rows);
    plan->grid = make_grid(&header->shape);
    dcti_tune(options, &plan->grid, plan->input.model == MODEL_YCBCR, header, &plan->how,
              &plan->goal);
    memcpy(plan->input.axes, header->axes, sizeof header->axes);
    header->header_size = dcti_write_header(header, NULL);
    plan_rate(&geometry, options, plan);
    plan_survey(&geometry, options, plan);
    return plan_check(&geometry.shape, plan);
}

/* A last slice of one tile has as much room as a full one. */
dctile_status dcti_sample_plan(const dctile_encode_options *options, int index, encode_plan *plan) {
    const uint8_t linear_light = 8; /* in H.273 */
    const bool words = index >= 2;
    const dctile_format format = {TILE, index % 2 ? MAX_SLICE_ROWS + TILE : TILE, words ? 10 : 16,
                                  words ? DCTILE_LAYOUT_X2RGB10 : DCTILE_LAYOUT_RGBA};
    dctile_encode_options sample = *options;
    sample.metadata = (dctile_metadata){.transfer = words ? linear_light : 0};
    sample.sampling = sample.sampling ? DCTILE_SAMPLING_444 : sample.sampling;
    return dcti_plan_encode(&format, &sample, (dctile_bytes){0}, plan);
}

surface_pair dcti_plan_unpacking(const encode_plan *plan, surface words, surface_room *room) {
    return (surface_pair){.from = words,
                          .to = dcti_add_surface(room, &plan->pixels, make_span(0, 3)),
                          .from_grid = plan->pixels,
                          .to_grid = plan->pixels};
}

size_t dcti_unpacked_bytes(const encode_plan *plan) {
    surface_room room = {0};
    if (plan->unpacks)
        dcti_plan_unpacking(plan, (surface){0}, &room);
    return room.used;
}

/* The transform keeps energy, so at the finest step that an offset can give, the levels of a unit
 * have a root mean square under 2^(depth + 2). Raw bits grow as the logarithm of a level, and a run
 * saves more than it costs, so they average at most depth + 3 a sample, or more where escapes are
 * common. */
static size_t slice_bound(const encode_plan *plan, int units) {
    const size_t depth = plan->header.shape.depth, raw_bits = depth + (depth > 10 ? 6 : 3);
    const section_counts counts = plan->header.counts;
    const size_t unit_raw_bytes = TILE_AREA * raw_bits / 8 + CELLS;
    return MAX_DIRECTORY_BYTES + stream_bound((size_t)units * MAX_UNIT_SYMBOLS) +
           (size_t)counts.streams * stream_bound(1) + (size_t)units * unit_raw_bytes +
           (size_t)counts.sections + CRC_BYTES;
}

size_t dcti_frame_bound(const encode_plan *plan) {
    size_t bytes = plan->header.header_size;
    for (int slice = 0; slice < plan->header.slices; slice++)
        bytes += slice_bound(plan, slice_units(&plan->grid, plan->header.slice_rows, slice));
    return bytes;
}
