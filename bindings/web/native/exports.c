/* What the WebAssembly module exports to src/codec.ts. Results go back as named fields, so that
 * JavaScript knows the layout of no struct. */
#include <stdlib.h>

#include "dctile.h"

#define IMPORT(name) __attribute__((import_module("host"), import_name(#name)))
#define EXPORT(name) __attribute__((export_name(#name)))

IMPORT(number) void tell_number(const char *name, double value);
IMPORT(bigint) void tell_bigint(const char *name, int64_t value);
IMPORT(bytes) void tell_bytes(const char *name, const void *data, size_t size);
IMPORT(plane) void tell_plane(const void *data, uint32_t width, uint32_t height, uint32_t step);
IMPORT(tile)
void tell_tile(uint32_t plane, uint32_t x, uint32_t y, uint32_t width, uint32_t height,
               uint32_t bits, uint32_t colours, uint32_t fields, const uint32_t *blocks);

/* As Form in src/codec.ts. */
enum {
    FORM_RGBA,
    FORM_CODED,
    FORM_RGB,
};

typedef struct room {
    void *data;
    size_t size;
} room;

static dctile_context *context;
static room input, output;

/* The contents are lost. NULL without memory. */
static void *make_room(room *own, size_t size) {
    if (size > own->size || !own->data) {
        free(own->data);
        own->data = malloc(size);
        own->size = size;
    }
    return own->data;
}

EXPORT(open) dctile_status open_context(void) {
    dctile_context_options options = dctile_context_options_default();
    options.backend = DCTILE_BACKEND_CPU;
    return dctile_open(&options, &context);
}

EXPORT(statusText) const char *status_text(dctile_status status) {
    return dctile_status_text(status);
}

/* Where to put the bytes that the calls below take `size` of. */
EXPORT(input) void *input_room(size_t size) {
    return make_room(&input, size);
}

EXPORT(peek) dctile_status peek(size_t size) {
    size_t header = 0;
    const dctile_status status = dctile_peek(input.data, size, &header, NULL);
    tell_number("headerSize", header);
    return status;
}

/* The input is the start of `known` bytes. A header that would need more is passed over. */
EXPORT(findFrame) dctile_status find_frame(size_t size, size_t end, double known, double wasted) {
    dctile_search search = {.end = end, .wasted = (uint64_t)wasted};
    dctile_status status;
    while ((status = dctile_find_frame(input.data, size, &search)) == DCTILE_ERROR_TRUNCATED &&
           search.needed > known)
        search.at++;
    tell_number("at", search.at);
    tell_number("needed", search.needed);
    tell_number("wasted", (double)search.wasted);
    return status;
}

EXPORT(frameExtent) dctile_status frame_extent(size_t size) {
    size_t extent = 0;
    const dctile_status status = dctile_frame_extent(input.data, size, &extent);
    tell_number("extent", extent);
    return status;
}

static void tell_metadata(const dctile_metadata *metadata) {
    tell_number("range", metadata->range);
    tell_number("siting", metadata->siting);
    tell_number("interlacing", metadata->interlacing);
    tell_number("matrix", metadata->matrix);
    tell_number("primaries", metadata->primaries);
    tell_number("transfer", metadata->transfer);
    tell_number("frames", metadata->frame_rate.numerator);
    tell_number("seconds", metadata->frame_rate.denominator);
    tell_number("pixelWidth", metadata->aspect.numerator);
    tell_number("pixelHeight", metadata->aspect.denominator);
    tell_number("tickSeconds", metadata->time_base.numerator);
    tell_number("ticks", metadata->time_base.denominator);
    tell_number("orientation", dctile_exif_orientation(metadata->exif));
    tell_bytes("icc", metadata->icc.data, metadata->icc.size);
    tell_bytes("exif", metadata->exif.data, metadata->exif.size);
    tell_bytes("pngChunks", metadata->png_chunks.data, metadata->png_chunks.size);
}

EXPORT(readInfo) dctile_status read_info(size_t size) {
    dctile_info info = dctile_info_default();
    const dctile_status status = dctile_read_info(input.data, size, &info);
    if (status != DCTILE_OK)
        return status;
    tell_number("version", info.version);
    tell_number("size", (double)info.frame_size);
    tell_number("width", info.shape.width);
    tell_number("height", info.shape.height);
    tell_number("depth", info.shape.depth);
    tell_number("sampling", info.shape.sampling);
    tell_number("alpha", info.shape.alpha);
    tell_number("signed", info.is_signed);
    tell_number("slices", info.slices);
    tell_number("sliceRows", info.slice_rows);
    tell_number("lossless", info.lossless);
    tell_number("maxError", info.max_error);
    tell_number("filtered", info.filtered);
    tell_number("step", info.step);
    if (info.has_timestamp)
        tell_bigint("timestamp", info.timestamp);
    tell_metadata(&info.metadata);
    return DCTILE_OK;
}

static void visit_tile(const dctile_tile *tile, void *user) {
    (void)user;
    tell_tile(tile->plane, tile->area.x, tile->area.y, tile->area.width, tile->area.height,
              tile->bits, tile->colours, tile->fields, tile->block);
}

EXPORT(readTiles) dctile_status read_tiles(size_t size) {
    return dctile_read_tiles(input.data, size, visit_tile, NULL);
}

static void tell_planes(const dctile_geometry *geometry, const dctile_pixels *pixels) {
    for (uint32_t i = 0; i < geometry->components; i++) {
        const dctile_component *own = &geometry->component[i];
        tell_plane((const uint8_t *)pixels->data[own->plane] + own->offset, own->width, own->height,
                   own->step);
    }
}

/* The planes last until the next call. */
EXPORT(decode)
dctile_status decode(size_t size, int form, uint32_t scale, uint32_t x, uint32_t y, uint32_t width,
                     uint32_t height, int conceal, uint32_t max_pixels) {
    dctile_info info = dctile_info_default();
    dctile_status status = dctile_read_info(input.data, size, &info);
    if (status != DCTILE_OK)
        return status;
    dctile_decode_options options = dctile_decode_options_default();
    options.scale = scale;
    options.region = (dctile_region){x, y, width, height};
    options.conceal = conceal;
    options.max_pixels = max_pixels;
    if (form == FORM_RGBA) {
        options.layout = DCTILE_LAYOUT_RGBA;
        options.depth = 8;
    } else if (form == FORM_RGB || info.shape.sampling == DCTILE_SAMPLING_RGB) {
        options.layout = info.shape.alpha ? DCTILE_LAYOUT_RGBA_PLANAR : DCTILE_LAYOUT_RGB_PLANAR;
    }
    dctile_format format;
    dctile_geometry geometry;
    status = dctile_decode_format(&info.shape, &options, &format);
    if (status == DCTILE_OK)
        status = dctile_describe(&format, &geometry);
    if (status != DCTILE_OK)
        return status;
    if (!make_room(&output, geometry.bytes))
        return DCTILE_ERROR_MEMORY;

    dctile_result result;
    const dctile_pixels pixels = dctile_packed_pixels(&geometry, output.data);
    status =
        dctile_decode(context, &(dctile_bytes){input.data, size}, 1, &options, &pixels, &result);
    tell_planes(&geometry, &pixels);
    tell_number("depth", format.depth);
    tell_number("slices", result.damaged_slices);
    tell_number("top", result.damaged_top);
    tell_number("bottom", result.damaged_bottom);
    return status;
}
