/* From a crop and a tensor to a plan that ends with resizing.
 *
 * The crop is decoded at full size however far it is reduced. A smaller scale would clamp its
 * samples after averaging and not before, which leaves sharp, saturated pictures only 30 dB from
 * the definition. */
#include "plan/tensor_plan.h"

enum {
    ORIENTATIONS = 8,
    FIRST_SIDEWAYS = 5,
    /* A bit for each Exif orientation that shows the stored columns, or rows, from the last. */
    COLUMNS_BACKWARD = 1 << 2 | 1 << 3 | 1 << 7 | 1 << 8,
    ROWS_BACKWARD = 1 << 3 | 1 << 4 | 1 << 6 | 1 << 7,
};

static bool valid_normalisation(const tensor_form *form) {
    const dctile_tensor *tensor = &form->tensor;
    const float vast = 1e18F; /* no product of two such overflows */
    bool valid = true;
    for (int c = 0; c < form->channels; c++)
        valid &= tensor->type < DCTILE_TYPE_FLOAT16
                     ? tensor->mean[c] == 0 && tensor->std[c] == 1
                     : fabsf(tensor->mean[c]) < vast && fabsf(tensor->std[c]) < vast &&
                           fabsf(tensor->std[c]) > 1 / vast;
    return valid;
}

dctile_status dcti_form_tensor(const dctile_tensor *tensor, const dctile_decode_options *options,
                               tensor_form *form) {
    const dctile_region *region = &options->region;
    if (!tensor->data || tensor->type < DCTILE_TYPE_UINT8 || tensor->type > DCTILE_TYPE_FLOAT32 ||
        (uintptr_t)tensor->data % (size_t)type_bytes(tensor->type) || options->scale != 1 ||
        options->range || (region->x | region->y | region->width | region->height))
        return DCTILE_ERROR_ARGUMENT;
    const bool deep = tensor->type == DCTILE_TYPE_UINT16;
    const dctile_format format = {tensor->width, tensor->height,
                                  options->depth ? options->depth : 8U << deep,
                                  options->layout ? options->layout : DCTILE_LAYOUT_RGB};
    dctile_geometry geometry;
    const dctile_status status = dctile_describe(&format, &geometry);
    if (status != DCTILE_OK)
        return status;
    if (format.layout > DCTILE_LAYOUT_BGRA || (format.depth > 8) != deep)
        return DCTILE_ERROR_LAYOUT;
    *form = (tensor_form){
        .tensor = *tensor,
        .options = *options,
        .channels = (int)geometry.components,
        .top = tensor->type < DCTILE_TYPE_FLOAT16 ? (float)((1 << format.depth) - 1) : 1,
        .picture_bytes = geometry.bytes / geometry.sample_bytes * (size_t)type_bytes(tensor->type)};
    form->options.layout = format.layout;
    form->options.depth = 0;
    return valid_normalisation(form) ? DCTILE_OK : DCTILE_ERROR_ARGUMENT;
}

pixel_planes dcti_tensor_picture(const tensor_form *form, size_t index) {
    const size_t bytes = form->picture_bytes;
    return (pixel_planes){
        .layout = DCTILE_LAYOUT_GRAY,
        .geometry = {.planes = 1, .rows = {1}, .row_bytes = {bytes}, .components = 1},
        .data = {(uint8_t *)form->tensor.data + index * bytes},
        .pitch = {(ptrdiff_t)bytes}};
}

/* One axis of a crop. */
typedef struct crop_axis {
    uint32_t begin, length, outputs;
    bool mirrored;
    ptrdiff_t step;
} crop_axis;

/* Lays an axis of the upright picture along a stored one of this size. False if it does not fit. */
static bool lay_axis(crop_axis *axis, bool whole, uint32_t size, bool backward) {
    axis->length = whole ? size : axis->length;
    if (axis->length == 0 || axis->begin >= size || axis->length > size - axis->begin)
        return false;
    axis->begin = backward ? size - axis->begin - axis->length : axis->begin;
    axis->mirrored ^= backward;
    return true;
}

/* `corner` is the first pixel that is decoded. */
static resize_axis resize_along(const crop_axis *axis, uint32_t corner) {
    const int first = (int)(axis->begin - corner);
    const float scale = (float)axis->length / (float)axis->outputs, reach = fmaxf(scale, 1);
    return (resize_axis){make_span(first, first + (int)axis->length),
                         scale,
                         reach,
                         1 / reach,
                         (int)axis->outputs,
                         axis->mirrored,
                         axis->step};
}

/* Whole rows of a tile are stored much faster than parts, so the targets take all the columns of
 * their tiles. The chroma under the added ones is not decoded, but nothing reads those pixels. */
static void widen_to_tiles(decode_plan *plan) {
    view *see = &plan->see;
    const int left = (int)plan->region.x / TILE * TILE,
              right = min_int((int)round_up(plan->region.x + plan->region.width, TILE),
                              plan->grid.plane[0].width);
    for (target *to = see->target; to < see->target + see->targets; to++)
        if (to->kind != TARGET_CHROMA)
            to->x = make_span(left, right);
    plan->region.x = (uint32_t)left;
    plan->region.width = plan->format.width = (uint32_t)(right - left);
}

dctile_status dcti_plan_tensor(const dctile_shape *shape, const tensor_form *form, dctile_crop crop,
                               decode_plan *plan) {
    const dctile_tensor *tensor = &form->tensor;
    const dctile_region *box = &crop.region;
    if (crop.orientation > ORIENTATIONS || form->options.keep_damaged || !valid_shape(shape))
        return DCTILE_ERROR_ARGUMENT;
    const ptrdiff_t item = type_bytes(tensor->type),
                    column = tensor->channels_first ? item : item * form->channels,
                    row = column * tensor->width;
    const crop_axis across = {box->x, box->width, tensor->width, crop.flip != 0, column},
                    down = {box->y, box->height, tensor->height, false, row};
    const bool whole = !(box->x | box->y | box->width | box->height),
               sideways = crop.orientation >= FIRST_SIDEWAYS;
    crop_axis x = sideways ? down : across, y = sideways ? across : down;
    if (!lay_axis(&x, whole, shape->width, COLUMNS_BACKWARD >> crop.orientation & 1) ||
        !lay_axis(&y, whole, shape->height, ROWS_BACKWARD >> crop.orientation & 1))
        return DCTILE_ERROR_REGION;

    dctile_decode_options options = form->options;
    options.region = (dctile_region){x.begin, y.begin, x.length, y.length};
    const dctile_status status = dcti_plan_decode(shape, &options, plan);
    if (status != DCTILE_OK)
        return status;
    if (!plan->converts)
        widen_to_tiles(plan);

    plan->resizes = true;
    resizing *job = &plan->resize;
    *job = (resizing){.channels = form->channels,
                      .bytes = shape->depth > 8 ? 2 : 1,
                      .peak = (float)((1 << shape->depth) - 1),
                      .x = resize_along(&x, plan->region.x),
                      .y = resize_along(&y, y.begin),
                      .channel_step = tensor->channels_first ? row * tensor->height : item,
                      .type = tensor->type};
    for (int c = 0; c < form->channels; c++) {
        job->gain[c] = (float)((double)form->top / job->peak / tensor->std[c]);
        job->bias[c] = -tensor->mean[c] / tensor->std[c];
    }
    return DCTILE_OK;
}
