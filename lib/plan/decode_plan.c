/* From the caller's decoding options to a plan. */
#include "plan/decode_plan.h"

#include "core/convert.h"

static dctile_status choose_region(const frame_grid *grid, const dctile_decode_options *options,
                                   int shift, dctile_region *region) {
    const uint32_t width = (uint32_t)shift_up(grid->plane[0].width, shift);
    const uint32_t height = (uint32_t)shift_up(grid->plane[0].height, shift);
    *region = options->region;
    if (!(region->x | region->y | region->width | region->height))
        *region = (dctile_region){0, 0, width, height};
    const bool inside = region->x < width && region->y < height && region->width >= 1 &&
                        region->height >= 1 && region->width <= width - region->x &&
                        region->height <= height - region->y;
    return inside ? DCTILE_OK : DCTILE_ERROR_REGION;
}

/* What the next stage asks of the one before: a part of the frame, as scaled, in some form. */
typedef struct demand {
    span x, y;
    dctile_sampling sampling;
    bool alpha, filler;
} demand;

static frame_grid grid_of(const demand *wanted, uint32_t depth) {
    const dctile_shape shape = {(uint32_t)span_length(wanted->x), (uint32_t)span_length(wanted->y),
                                depth, wanted->sampling, wanted->alpha || wanted->filler};
    return make_grid(&shape);
}

/* Widens some pixels to whole `units` and by one more each way, along an axis of `size`. */
static span with_margin(span pixels, int unit, int size) {
    return make_span(max_int(pixels.begin / unit - 1, 0) * unit,
                     min_int((int)round_up((size_t)pixels.end, (size_t)unit) + unit, size));
}

/* Conversion asks for the frame's own planes, with what resampling reaches: the next sample of
 * chroma, which in a field is two rows of chroma away. */
static void add_conversion(decode_plan *plan, demand *wanted, int shift) {
    const frame_grid *grid = &plan->grid;
    const demand output = *wanted;
    surface_pair *pair = &plan->convert;
    pair->to_grid = grid_of(&output, plan->format.depth);
    if (output.sampling != DCTILE_SAMPLING_GRAY || !is_ycbcr(&grid->shape)) {
        wanted->sampling = grid->shape.sampling;
        if (grid->plane[1].shift_x != pair->to_grid.plane[1].shift_x)
            wanted->x = with_margin(output.x, 2, shift_up(grid->plane[0].width, shift));
        if (grid->plane[1].shift_y != pair->to_grid.plane[1].shift_y)
            wanted->y = with_margin(output.y, 4, shift_up(grid->plane[0].height, shift));
    }
    wanted->alpha &= grid->shape.alpha;
    wanted->filler = false;
    pair->from_grid = grid_of(wanted, grid->shape.depth);
    pair->left = output.x.begin - wanted->x.begin;
    pair->top = output.y.begin - wanted->y.begin;
    pair->shift = shift;
}

/* A halved plane's last sample covers two pixels, even if the region ends between them. */
static span at_full_size(span pixels, int subsampled, int shift, int size) {
    const int length = shift_up(span_length(pixels), subsampled) << subsampled;
    return make_span(pixels.begin << shift, min_int((pixels.begin + length) << shift, size));
}

/* Shrinking asks for the same at full size, with alpha. */
static void add_shrinking(decode_plan *plan, demand *wanted, int shift) {
    surface_pair *pair = &plan->shrink;
    const plane_grid *chroma = &pair->to_grid.plane[1], *whole = &plan->grid.plane[0];
    pair->to_grid = grid_of(wanted, plan->grid.shape.depth);
    *wanted = (demand){at_full_size(wanted->x, chroma->shift_x, shift, whole->width),
                       at_full_size(wanted->y, chroma->shift_y, shift, whole->height),
                       wanted->sampling, true, false};
    pair->from_grid = grid_of(wanted, plan->grid.shape.depth);
    pair->shift = shift;
}

/* The samples under some pixels, and `margin` more each way, along an axis of `size` samples. */
static span samples_under(span pixels, int subsampled, int margin, int size) {
    return make_span(max_int((pixels.begin >> subsampled) - margin * subsampled, 0),
                     min_int(shift_up(pixels.end, subsampled) + margin * subsampled, size));
}

static target *add_target(decode_plan *plan, const demand *wanted, target_kind kind, int p, int c) {
    view *see = &plan->see;
    const plane_grid *plane = &plan->grid.plane[p];
    /* Upsampling reaches the next sample, which between the rows of a field is two away. */
    const int margin = kind == TARGET_CHROMA;
    target *to = &see->target[see->targets++];
    *to = (target){.kind = kind, .plane = p, .channel = c};
    to->x = samples_under(wanted->x, plane->shift_x, margin, shift_up(plane->width, see->shift));
    to->y = samples_under(wanted->y, plane->shift_y, see->shift ? margin : 2 * margin,
                          shift_up(plane->height, see->shift));
    return to;
}

static void add_targets(decode_plan *plan, const demand *wanted) {
    const frame_grid *grid = &plan->grid;
    const bool rgb = grid->shape.sampling == DCTILE_SAMPLING_RGB;
    const bool grey = wanted->sampling == DCTILE_SAMPLING_GRAY;
    const bool mixes = !rgb && wanted->sampling == DCTILE_SAMPLING_RGB;
    const bool alpha = grid->shape.alpha && wanted->alpha;
    if (alpha)
        add_target(plan, wanted, TARGET_CHANNEL, grid->colour_planes, grey ? 1 : 3);
    for (int p = 1; p < grid->colour_planes && !rgb && !grey; p++)
        add_target(plan, wanted, mixes ? TARGET_CHROMA : TARGET_CHANNEL, p, p - mixes);
    add_target(plan, wanted,
               rgb     ? TARGET_RGB
               : mixes ? TARGET_LUMA
                       : TARGET_CHANNEL,
               0, 0)
        ->fills_alpha = !alpha && (wanted->alpha || wanted->filler);
}

dctile_status dcti_plan_decode(const dctile_shape *shape, const dctile_decode_options *options,
                               decode_plan *plan) {
    const uint32_t scale = options->scale;
    if (!valid_shape(shape) || (scale != 1 && scale != 2 && scale != 4 && scale != 8) ||
        (unsigned)options->range > DCTILE_RANGE_FULL || options->reserved)
        return DCTILE_ERROR_ARGUMENT;
    if ((uint64_t)shape->width * shape->height > options->max_pixels)
        return DCTILE_ERROR_LIMIT;
    const int shift = bit_length(scale) - 1;
    const dctile_region *region = &plan->region;
    *plan = (decode_plan){.grid = make_grid(shape)};
    dctile_status status = choose_region(&plan->grid, options, shift, &plan->region);
    if (status != DCTILE_OK)
        return status;

    const dctile_layout layout = options->layout ? options->layout : dcti_usual_layout(shape);
    plan->format = (dctile_format){
        region->width, region->height,
        options->depth ? options->depth : dcti_nearest_depth(layout, shape->depth), layout};
    dctile_geometry output;
    status = dctile_describe(&plan->format, &output);
    if (status != DCTILE_OK)
        return status;
    const dctile_sampling sampling = output.shape.sampling;
    if ((sampling >= DCTILE_SAMPLING_422 && region->x % 2) ||
        (sampling == DCTILE_SAMPLING_420 && region->y % 2))
        return DCTILE_ERROR_REGION;

    /* The stages are planned from the last to the first. */
    demand wanted = {make_span((int)region->x, (int)(region->x + region->width)),
                     make_span((int)region->y, (int)(region->y + region->height)), sampling,
                     output.shape.alpha, dcti_has_filler(layout)};
    plan->convert.range = options->range;
    plan->converts = options->range || plan->format.depth != shape->depth ||
                     is_packed_in_words(&output) ||
                     (sampling != shape->sampling && sampling != DCTILE_SAMPLING_RGB);
    plan->shrinks = shift > 0 && shape->alpha;
    if (plan->converts)
        add_conversion(plan, &wanted, shift);
    if (plan->shrinks)
        add_shrinking(plan, &wanted, shift);
    plan->see = (view){.shift = plan->shrinks ? 0 : shift,
                       .conceal = options->conceal != 0,
                       .needs_matrix = sampling == DCTILE_SAMPLING_RGB,
                       .splits_fields = sampling == DCTILE_SAMPLING_420 && !shift && region->y % 4};
    if (options->conceal && options->keep_damaged) {
        surface_pair *last = plan->converts ? &plan->convert : &plan->shrink;
        last->keeps = 1;
        last->first_row = (int)region->y;
        plan->see.keeps = !plan->converts && !plan->shrinks;
    }
    add_targets(plan, &wanted);
    return DCTILE_OK;
}

/* ---- Surfaces ---- */

/* Returns the surface that the stage before must write. */
static surface place_pair(surface_pair *pair, surface to, surface_room *room) {
    pair->to = to;
    pair->from = dcti_add_surface(room, &pair->from_grid, make_span(0, pair->from_grid.planes));
    return pair->from;
}

static surface place_resizing(decode_plan *plan, surface to, surface_room *room) {
    resizing *job = &plan->resize;
    uint8_t *data = room->data ? room->data + room->used : NULL;
    job->to = to.channel[0].data;
    job->from = data;
    job->pitch = (ptrdiff_t)round_up(plan->format.width, TILE) * job->channels * job->bytes;
    room->used += (size_t)job->pitch * plan->format.height;
    if (!data)
        return (surface){0};
    pixel_planes planes = {.layout = plan->format.layout, .data = {data}, .pitch = {job->pitch}};
    dctile_describe(&plan->format, &planes.geometry);
    return dcti_make_surface(&planes);
}

void dcti_place_surfaces(decode_plan *plan, surface out, surface_room *room, surface_room *later) {
    out = plan->resizes ? place_resizing(plan, out, plan->converts ? later : room) : out;
    out = plan->converts ? place_pair(&plan->convert, out, plan->shrinks ? later : room) : out;
    plan->see.out = plan->shrinks ? place_pair(&plan->shrink, out, room) : out;
    if (converts_to_rgb(&plan->see) && is_ycbcr(&plan->grid.shape))
        plan->see.chroma = dcti_add_surface(room, &plan->grid, make_span(1, 3));
}

size_t dcti_surface_bytes(const decode_plan *plan) {
    decode_plan trial = *plan;
    surface_room room = {0};
    dcti_place_surfaces(&trial, plan->see.out, &room, &room);
    return room.used;
}

size_t dcti_early_surface_bytes(const decode_plan *plan) {
    decode_plan trial = *plan;
    surface_room room = {0}, later = {0};
    dcti_place_surfaces(&trial, plan->see.out, &room, &later);
    return room.used;
}

decode_plan dcti_demanding_plan(const dctile_shape *shape, int index) {
    dctile_decode_options options = dctile_decode_options_default();
    options.max_pixels = UINT64_MAX;
    options.layout = DCTILE_LAYOUT_RGBA;
    options.scale = index & 1 ? 2 : 1;
    options.depth = !(index & 2) ? shape->depth : shape->depth == 8 ? 16 : 8;
    decode_plan plan;
    dcti_plan_decode(shape, &options, &plan);
    return plan;
}

size_t dcti_most_surface_bytes(const dctile_shape *shape) {
    size_t most = 0;
    for (int i = 0; i < DEMANDING_PLANS; i++) {
        const decode_plan plan = dcti_demanding_plan(shape, i);
        const size_t own = dcti_early_surface_bytes(&plan);
        most = own > most ? own : most;
    }
    return most;
}

/* ---- Metadata ---- */

static dctile_interlacing output_interlacing(const decode_plan *plan, bool scaled,
                                             dctile_interlacing coded) {
    if (scaled && coded != DCTILE_INTERLACING_UNSPECIFIED)
        return DCTILE_INTERLACING_PROGRESSIVE;
    if (!has_fields(coded) || plan->region.y % 2 == 0)
        return coded;
    return coded == DCTILE_INTERLACING_TOP_FIRST ? DCTILE_INTERLACING_BOTTOM_FIRST
                                                 : DCTILE_INTERLACING_TOP_FIRST;
}

/* Of Y'CbCr. Chroma that was halved along the rows before keeps its place there. */
static dctile_siting output_siting(const dctile_shape *from, const dctile_shape *to, bool scaled,
                                   const dctile_metadata *coded) {
    if (to->sampling == DCTILE_SAMPLING_444)
        return from->sampling == to->sampling ? coded->siting : DCTILE_SITING_UNSPECIFIED;
    if (from->sampling < DCTILE_SAMPLING_422)
        return DCTILE_SITING_LEFT;
    if (from->sampling == to->sampling && !scaled)
        return coded->siting;
    return !scaled && is_cosited(from, coded) ? DCTILE_SITING_LEFT : DCTILE_SITING_CENTER;
}

dctile_metadata dcti_output_metadata(const decode_plan *plan, const dctile_metadata *coded) {
    const bool scaled = plan->shrinks || plan->see.shift > 0;
    dctile_geometry output;
    dctile_describe(&plan->format, &output);
    const dctile_shape *from = &plan->grid.shape, *to = &output.shape;
    dctile_metadata made = *coded;
    made.interlacing = output_interlacing(plan, scaled, coded->interlacing);
    if (changes_family(from, to)) {
        made.range = is_ycbcr(to) ? DCTILE_RANGE_LIMITED : DCTILE_RANGE_FULL;
        made.siting = DCTILE_SITING_UNSPECIFIED;
        made.matrix = 0;
        if (to->sampling == DCTILE_SAMPLING_GRAY)
            made.icc = (dctile_bytes){0}; /* it describes three colours */
    }
    made.range = plan->convert.range ? plan->convert.range : made.range;
    if (is_ycbcr(to)) {
        made.matrix =
            (uint8_t)(is_ycbcr(from) ? matrix_of(from, coded) : matrix_for_output(from, coded));
        made.siting = output_siting(from, to, scaled, coded);
    }
    return made;
}
