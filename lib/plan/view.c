/* From the caller's decoding options to the view that a back end produces. */
#include "plan/layout.h"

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

/* The samples under some pixels, and `margin` more each way, along an axis of `size` samples. */
static span samples_under(uint32_t first, uint32_t count, int subsampled, int margin, int size) {
    return make_span(
        max_int(((int)first >> subsampled) - margin * subsampled, 0),
        min_int(shift_up((int)(first + count), subsampled) + margin * subsampled, size));
}

static target *add_target(view *see, const frame_grid *grid, const dctile_region *region,
                          target_kind kind, int p, int c) {
    const plane_grid *plane = &grid->plane[p];
    /* Upsampling reaches the next sample, which between the rows of a field is two away. */
    const int margin = kind == TARGET_CHROMA;
    target *to = &see->target[see->targets++];
    *to = (target){.kind = kind, .plane = p, .channel = c};
    to->x = samples_under(region->x, region->width, plane->shift_x, margin,
                          shift_up(plane->width, see->shift));
    to->y = samples_under(region->y, region->height, plane->shift_y,
                          see->shift ? margin : 2 * margin, shift_up(plane->height, see->shift));
    return to;
}

static void add_targets(view *see, const frame_grid *grid, const dctile_region *region,
                        const dctile_shape *output) {
    const bool rgb = grid->shape.sampling == DCTILE_SAMPLING_RGB;
    const bool converts = output->sampling != grid->shape.sampling;
    if (grid->shape.alpha && output->alpha)
        add_target(see, grid, region, TARGET_CHANNEL, grid->colour_planes,
                   colour_plane_count(output));
    for (int p = 1; p < grid->colour_planes && !rgb; p++)
        add_target(see, grid, region, converts ? TARGET_CHROMA : TARGET_CHANNEL, p, p - converts);
    target *last = add_target(see, grid, region,
                              rgb        ? TARGET_RGB
                              : converts ? TARGET_LUMA
                                         : TARGET_CHANNEL,
                              0, 0);
    last->fills_alpha = output->alpha && !grid->shape.alpha;
}

dctile_status dcti_make_view(const dctile_shape *shape, const dctile_decode_options *options,
                             view *see, dctile_format *format, dctile_geometry *output) {
    const uint32_t scale = options->scale;
    if (!valid_shape(shape) || (scale != 1 && scale != 2 && scale != 4 && scale != 8))
        return DCTILE_ERROR_ARGUMENT;
    if ((uint64_t)shape->width * shape->height > options->max_pixels)
        return DCTILE_ERROR_LIMIT;
    *see = (view){.shift = bit_length(scale) - 1, .conceal = options->conceal != 0};
    const frame_grid grid = make_grid(shape);
    dctile_region region;
    dctile_status status = choose_region(&grid, options, see->shift, &region);
    if (status != DCTILE_OK)
        return status;

    *format = (dctile_format){region.width, region.height, shape->depth,
                              options->layout ? options->layout : dcti_usual_layout(shape)};
    status = dctile_describe(format, output);
    if (status != DCTILE_OK)
        return status;
    if (output->shape.sampling != DCTILE_SAMPLING_RGB) {
        if (output->shape.sampling != shape->sampling)
            return DCTILE_ERROR_LAYOUT;
        if ((region.x & (uint32_t)grid.plane[1].shift_x) ||
            (region.y & (uint32_t)grid.plane[1].shift_y))
            return DCTILE_ERROR_REGION;
    }
    add_targets(see, &grid, &region, &output->shape);
    return DCTILE_OK;
}

static size_t chroma_pitch(const frame_grid *grid) {
    return (size_t)grid->plane[1].columns * TILE * (grid->shape.depth > 8 ? 2 : 1);
}

size_t dcti_chroma_bytes(const frame_grid *grid) {
    return grid->shape.sampling >= DCTILE_SAMPLING_444
               ? 2 * chroma_pitch(grid) * (size_t)grid->plane[1].height
               : 0;
}

void dcti_place_chroma(view *see, const frame_grid *grid, uint8_t *data, size_t stride) {
    const size_t bytes = (size_t)see->out.bytes;
    see->chroma = (surface){.channels = 2, .bytes = see->out.bytes, .peak = see->out.peak};
    for (size_t c = 0; c < 2; c++)
        see->chroma.channel[c] =
            (channel){data + c * dcti_chroma_bytes(grid) / 2, chroma_pitch(grid), stride, bytes};
}

size_t dcti_unscaled_bytes(const frame_grid *grid) {
    const size_t samples = (size_t)grid->plane[0].columns * TILE * grid->shape.height;
    return grid->shape.alpha ? MAX_PLANES * samples * (grid->shape.depth > 8 ? 2 : 1) : 0;
}

size_t dcti_unscale(view *see, const frame_grid *grid, uint8_t *data, size_t stride,
                    shrinking *shrink) {
    const target *scaled = first_target(see);
    dctile_shape shape = {(uint32_t)span_length(scaled->x), (uint32_t)span_length(scaled->y),
                          grid->shape.depth,
                          converts_to_rgb(see) ? DCTILE_SAMPLING_RGB : grid->shape.sampling, 1};
    *shrink = (shrinking){.to = see->out, .to_grid = make_grid(&shape), .shift = see->shift};

    /* A halved plane's last sample covers two pixels, even if the region ends between them. */
    const plane_grid *chroma = &shrink->to_grid.plane[1];
    dctile_region region = {(uint32_t)scaled->x.begin << see->shift,
                            (uint32_t)scaled->y.begin << see->shift,
                            (uint32_t)round_up(shape.width, 1U << chroma->shift_x) << see->shift,
                            (uint32_t)round_up(shape.height, 1U << chroma->shift_y) << see->shift};
    shape.width = region.width = min_u32(region.width, grid->shape.width - region.x);
    shape.height = region.height = min_u32(region.height, grid->shape.height - region.y);
    shrink->from_grid = make_grid(&shape);

    surface *from = &shrink->from;
    size_t used = 0;
    *from = (surface){
        .channels = shrink->from_grid.planes, .bytes = see->out.bytes, .peak = see->out.peak};
    for (int c = 0; c < from->channels; c++) {
        const plane_grid *plane = &shrink->from_grid.plane[c];
        const size_t pitch = (size_t)plane->columns * TILE * (size_t)from->bytes;
        from->channel[c] = (channel){data + used, pitch, stride, (size_t)from->bytes};
        used += pitch * (size_t)plane->height;
    }
    *see = (view){.out = *from, .conceal = see->conceal};
    add_targets(see, grid, &region, &shape);
    return used;
}
