/* Decodes a frame on the CPU, as small as the pixbuf allows, and scales it the rest of the way. */
#include "render.h"

#include <math.h>

#include "tone.h"

enum {
    /* For each of the coded frame, its samples and the pixbuf. A file manager opens files that
     * nobody has asked for, and a flat picture of any size takes only a few kilobytes. */
    MAX_MIB = 1024,
    /* Beyond this the library gives up threads, rather than take more memory for them. */
    THREAD_MEMORY = 256 << 20,
    /* No camera or scanner has pixels that are longer than this, so the tag must be wrong. */
    MAX_ASPECT = 16,
    MAX_SCALE = 8,
    ICC_SPACE_AT = 16, /* where a profile names the colour space that it describes */
};

bool succeeded(dctile_status status, GError **error) {
    if (status == DCTILE_OK)
        return true;
    const GdkPixbufError code = status == DCTILE_ERROR_MEMORY ? GDK_PIXBUF_ERROR_INSUFFICIENT_MEMORY
                                : status == DCTILE_ERROR_VERSION || status == DCTILE_ERROR_LAYOUT
                                    ? GDK_PIXBUF_ERROR_UNSUPPORTED_OPERATION
                                    : GDK_PIXBUF_ERROR_CORRUPT_IMAGE;
    g_set_error_literal(error, GDK_PIXBUF_ERROR, code, dctile_status_text(status));
    return false;
}

/* One side is stretched rather than the other shrunk, so that no detail is lost. */
pixbuf_size shown_size(const dctile_info *info) {
    const dctile_ratio tag = info->metadata.aspect;
    double aspect = tag.denominator ? (double)tag.numerator / tag.denominator : 1;
    if (aspect > MAX_ASPECT || aspect < 1.0 / MAX_ASPECT)
        aspect = 1;
    return (pixbuf_size){(int)lround(info->shape.width * fmax(aspect, 1)),
                         (int)lround(info->shape.height / fmin(aspect, 1))};
}

static uint32_t decoded_depth(const dctile_info *info) {
    return tone_of(info) == TONE_PLAIN ? 8 : 16;
}

/* The samples count at full size even for a thumbnail, since the library may hold them so. */
bool check_limits(const dctile_info *info, pixbuf_size size, GError **error) {
    const double channels = 3 + info->shape.alpha;
    const double samples = channels * info->shape.width * info->shape.height;
    const double bytes =
        fmax(samples * decoded_depth(info) / 8, channels * size.width * size.height);
    if (fmax(bytes, (double)info->frame_size) <= MAX_MIB * 0x1p20)
        return true;
    g_set_error(error, GDK_PIXBUF_ERROR, GDK_PIXBUF_ERROR_INSUFFICIENT_MEMORY,
                "the frame of %ux%u pixels would take more than %d MiB to show", info->shape.width,
                info->shape.height, MAX_MIB);
    return false;
}

static dctile_decode_options choose_options(const dctile_info *info, pixbuf_size size) {
    dctile_decode_options options = dctile_decode_options_default();
    options.layout = info->shape.alpha ? DCTILE_LAYOUT_RGBA : DCTILE_LAYOUT_RGB;
    options.depth = decoded_depth(info);
    options.range = DCTILE_RANGE_FULL;
    options.max_memory = THREAD_MEMORY;
    const uint32_t room = MIN(info->shape.width / size.width, info->shape.height / size.height);
    while (2 * options.scale <= MIN(room, MAX_SCALE))
        options.scale *= 2;
    return options;
}

/* Never on a GPU: starting CUDA takes longer than a thumbnail does, and wakes a laptop's card. */
static dctile_status decode(dctile_bytes frame, const dctile_decode_options *options,
                            dctile_picture *picture) {
    dctile_context_options on_cpu = dctile_context_options_default();
    on_cpu.backend = DCTILE_BACKEND_CPU;
    dctile_context *context;
    dctile_status status = dctile_open(&on_cpu, &context);
    if (status == DCTILE_OK)
        status = dctile_decode_pictures(context, &frame, 1, options, picture, NULL);
    dctile_close(context);
    return status;
}

static dctile_status fill(GdkPixbuf *pixbuf, dctile_bytes frame, const dctile_info *info,
                          const dctile_decode_options *options, dctile_picture *picture) {
    if (options->depth == 8) {
        picture->output[0] = gdk_pixbuf_get_pixels(pixbuf);
        picture->pitch[0] = gdk_pixbuf_get_rowstride(pixbuf);
        return decode(frame, options, picture);
    }
    void *deep = g_try_malloc(dctile_place_picture(picture, NULL));
    if (!deep)
        return DCTILE_ERROR_MEMORY;
    dctile_place_picture(picture, deep);
    const dctile_status status = decode(frame, options, picture);
    if (status == DCTILE_OK)
        tone_apply(tone_of(info), picture, pixbuf);
    g_free(deep);
    return status;
}

void set_number(GdkPixbuf *pixbuf, const char *option, int value) {
    char text[sizeof "-2147483648"];
    g_snprintf(text, sizeof text, "%d", value);
    gdk_pixbuf_set_option(pixbuf, option, text);
}

/* Viewers apply both. A profile holds only for samples that are as they were coded, and a grey
 * one does not suit a pixbuf, which is always RGB. */
static void set_options(GdkPixbuf *pixbuf, const dctile_info *info) {
    const uint8_t orientation = dctile_exif_orientation(info->metadata.exif);
    if (orientation)
        set_number(pixbuf, "orientation", orientation);
    const dctile_bytes icc = info->metadata.icc;
    if (tone_of(info) == TONE_PLAIN && icc.size >= ICC_SPACE_AT + 4 &&
        memcmp(icc.data + ICC_SPACE_AT, "RGB ", 4) == 0) {
        gchar *text = g_base64_encode(icc.data, icc.size);
        gdk_pixbuf_set_option(pixbuf, "icc-profile", text);
        g_free(text);
    }
}

GdkPixbuf *render(dctile_bytes frame, pixbuf_size size, GError **error) {
    dctile_info info = dctile_info_default();
    if (!succeeded(dctile_read_info(frame.data, frame.size, &info), error))
        return NULL;
    const dctile_decode_options options = choose_options(&info, size);
    dctile_picture picture = dctile_picture_default();
    if (!succeeded(dctile_read_picture(frame.data, frame.size, &options, &picture), error))
        return NULL;

    const int width = (int)picture.format.width, height = (int)picture.format.height;
    GdkPixbuf *pixbuf = gdk_pixbuf_new(GDK_COLORSPACE_RGB, info.shape.alpha != 0, 8, width, height);
    dctile_status status =
        pixbuf ? fill(pixbuf, frame, &info, &options, &picture) : DCTILE_ERROR_MEMORY;
    if (status == DCTILE_OK && (width != size.width || height != size.height)) {
        GdkPixbuf *decoded = pixbuf;
        pixbuf = gdk_pixbuf_scale_simple(decoded, size.width, size.height, GDK_INTERP_BILINEAR);
        g_object_unref(decoded);
        status = pixbuf ? DCTILE_OK : DCTILE_ERROR_MEMORY;
    }
    if (succeeded(status, error))
        set_options(pixbuf, &info);
    else
        g_clear_object(&pixbuf);
    return pixbuf;
}
