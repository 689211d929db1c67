/* The table of file types. */
#include "types.h"

#include "config.h"
#include "tools/container/container.h"

#include <strings.h>

#define BY_FFMPEG                                                                                  \
    .begin = container_begin, .look_ahead = container_look_ahead, .read = container_read_frame,    \
    .end = container_end
#define FOREIGN(what, at, signature, endings)                                                      \
    {.phrase = (what), .extensions = (endings), .magic = (signature), .offset = (at), BY_FFMPEG}

static const file_type types[] = {
    {"a PNG", ".png.", PNG_MAGIC, .name = "png", .pixels = true, .one_frame = true,
     .look_ahead = png_look_ahead, .read = png_read_frame, .layout_for = png_layout,
     .write = png_write_frame},
    {"a Y4M", ".y4m.", Y4M_MAGIC, .name = "y4m", .pixels = true, .has_rate = true,
     .begin = y4m_begin, .look_ahead = y4m_look_ahead, .read = y4m_read_frame,
     .depth_for = y4m_depth, .write = y4m_write_frame},
    {"a raw video", ".raw.yuv.rgb.", .name = "raw", .pixels = true, .bare = true,
     .begin = raw_begin, .look_ahead = raw_look_ahead, .read = raw_read_frame,
     .layout_for = raw_layout, .write = raw_write_frame},
    {"a .dcti", ".dcti.", DCTILE_MAGIC, .name = "dcti", .coded = true},
    {"a QuickTime, MP4, HEIF or AVIF", ".mov.", "ftyp", 4, .name = "mov", .muxer = "mov",
     .coded = true, BY_FFMPEG},
    {"a Matroska or WebM", ".mkv.", "\x1a\x45\xdf\xa3", .name = "mkv", .muxer = "matroska",
     .coded = true, .pixels = true, BY_FFMPEG},
#ifdef HAVE_JPEG
    {"a JPEG", ".jpg.jpeg.jfif.mjpeg.", JPEG_MAGIC, .one_frame = true,
     .look_ahead = jpeg_look_ahead, .read = jpeg_read_frame},
#else
    FOREIGN("a JPEG", 0, JPEG_MAGIC, ".jpg.jpeg.jfif.mjpeg."),
#endif
    FOREIGN("an animated PNG", 0, NULL, ".apng."),
    FOREIGN("a GIF", 0, "GIF8", ".gif."),
    FOREIGN("a WebP", 8, "WEBP", ".webp."),
    FOREIGN("a TIFF", 0, "II*", ".tif.tiff."),
    FOREIGN("an AVI", 8, "AVI ", ".avi."),
    FOREIGN("an MXF", 0, "\x06\x0e\x2b\x34", ".mxf."),
    FOREIGN("an OpenEXR", 0, "\x76\x2f\x31\x01", ".exr."),
    FOREIGN("a DPX", 0, "SDPX", ".dpx."),
    FOREIGN("a DPX", 0, "XPDS", ""),
    FOREIGN("a JPEG XL", 4, "JXL ", ".jxl."),
    FOREIGN("a JPEG 2000", 4, "jP  ", ".jp2.j2k."),
    FOREIGN("a Photoshop", 0, "8BPS", ".psd."),
    FOREIGN("a gzip", 0, "\x1f\x8b\x08", ".gz."),
    FOREIGN("another program's picture", 0, NULL,
            ".bmp.tga.pbm.pgm.ppm.pnm.pam.pfm.hdr.qoi.ico.svg.dcm.fits.xcf.dng.cr2.cr3.nef."
            "arw.raf.heic.heif.avif."),
    FOREIGN("another program's video", 0, NULL,
            ".mp4.m4v.webm.ts.mts.m2ts.mpg.mpeg.m2v.vob.flv.wmv.ogv.nut.ivf.dv.h264.264.hevc.h265."
            "265."),
};
#define FOR_TYPES(type)                                                                            \
    for (const file_type *(type) = types; (type) < types + sizeof types / sizeof *types; (type)++)

const file_type *type_named(const char *name) {
    FOR_TYPES (type)
        if (type->name && !strcasecmp(type->name, name))
            return type;
    return NULL;
}

const file_type *type_of_path(const char *path) {
    const char *extension = strrchr(path, '.');
    char wanted[16];
    if (extension && snprintf(wanted, sizeof wanted, "%s.", extension) < (int)sizeof wanted)
        FOR_TYPES (type)
            if (strcasestr(type->extensions, wanted))
                return type;
    return NULL;
}

const file_type *type_of_content(dctile_bytes head) {
    FOR_TYPES (type)
        if (type->magic && has_text_at(head, type->offset, type->magic))
            return type;
    return NULL;
}

const file_type *unknown_type(void) {
    static const file_type unknown = FOREIGN(NULL, 0, NULL, "");
    return &unknown;
}

/* A glob that matches two files makes the second one the output. A camera's MOV is of another type
 * than one of ours. */
bool check_same_type(const output_rules *rules, const char *path, dctile_bytes head, problem *why) {
    const file_type *named = type_of_path(path), *found = type_of_content(head);
    /* Raw samples may begin like anything, if hardly like one of our own types. */
    if (!found || (!found->name && named && named->bare))
        found = named;
    if (found && found == rules->type && found->muxer && !container_is_ours(path, rules->coded))
        return FAIL(why,
                    "%s: this file holds other video than would be written; give --force to "
                    "replace it",
                    path);
    return !found || found == rules->type ||
           FAIL(why,
                "%s: this is %s file, and would be replaced by another type; give --force to "
                "allow that",
                path, found->phrase);
}
