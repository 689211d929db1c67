/* The table of file kinds. */
#include "kinds.h"

#include <stdio.h>
#include <strings.h>

typedef struct kind_entry {
    file_kind kind;
    size_t offset;
    const char *magic;      /* NULL if there is none, or it is too short to trust */
    const char *extensions; /* each between dots */
} kind_entry;

static const kind_entry entries[] = {
    {{FILE_PNG, "a PNG"}, 0, PNG_MAGIC, ".png."},
    {{FILE_Y4M, "a Y4M"}, 0, Y4M_MAGIC, ".y4m."},
    {{FILE_DCTILE, "a .dcti"}, 0, DCTILE_MAGIC, ".dcti."},
    {{FILE_RAW, "a raw video"}, 0, NULL, ".raw.yuv.rgb."},
    {{FILE_FOREIGN, "a JPEG"}, 0, "\xff\xd8\xff", ".jpg.jpeg.mjpeg."},
    {{FILE_FOREIGN, "a GIF"}, 0, "GIF8", ".gif."},
    {{FILE_FOREIGN, "a WebP"}, 8, "WEBP", ".webp."},
    {{FILE_FOREIGN, "a TIFF"}, 0, "II*", ".tif.tiff."},
    {{FILE_FOREIGN, "an MP4, QuickTime, HEIF or AVIF"}, 4, "ftyp", ".mp4.m4v.mov.heic.heif.avif."},
    {{FILE_FOREIGN, "a Matroska or WebM"}, 0, "\x1a\x45\xdf\xa3", ".mkv.webm."},
    {{FILE_FOREIGN, "an AVI"}, 8, "AVI ", ".avi."},
    {{FILE_FOREIGN, "an MXF"}, 0, "\x06\x0e\x2b\x34", ".mxf."},
    {{FILE_FOREIGN, "an OpenEXR"}, 0, "\x76\x2f\x31\x01", ".exr."},
    {{FILE_FOREIGN, "a DPX"}, 0, "SDPX", ".dpx."},
    {{FILE_FOREIGN, "a DPX"}, 0, "XPDS", ""},
    {{FILE_FOREIGN, "a JPEG XL"}, 4, "JXL ", ".jxl."},
    {{FILE_FOREIGN, "a JPEG 2000"}, 4, "jP  ", ".jp2.j2k."},
    {{FILE_FOREIGN, "a Photoshop"}, 0, "8BPS", ".psd."},
    {{FILE_FOREIGN, "a gzip"}, 0, "\x1f\x8b\x08", ".gz."},
    {{FILE_FOREIGN, "another program's picture"},
     0,
     NULL,
     ".bmp.tga.pbm.pgm.ppm.pnm.pam.pfm.hdr.qoi.ico.svg.apng.dcm.fits.xcf.dng.cr2.cr3.nef.arw.raf."},
    {{FILE_FOREIGN, "another program's video"},
     0,
     NULL,
     ".ts.mts.m2ts.mpg.mpeg.m2v.vob.flv.wmv.ogv.nut.ivf.dv.h264.264.hevc.h265.265."},
};
#define ENTRIES (sizeof entries / sizeof *entries)

bool has_text_at(dctile_bytes head, size_t offset, const char *text) {
    return head.size >= offset + strlen(text) && !memcmp(head.data + offset, text, strlen(text));
}

file_kind kind_of_content(dctile_bytes head) {
    for (size_t i = 0; i < ENTRIES; i++)
        if (entries[i].magic && has_text_at(head, entries[i].offset, entries[i].magic))
            return entries[i].kind;
    return (file_kind){FILE_UNKNOWN, NULL};
}

file_kind kind_of_name(const char *path) {
    const char *extension = strrchr(path, '.');
    char wanted[16];
    if (extension && snprintf(wanted, sizeof wanted, "%s.", extension) < (int)sizeof wanted)
        for (size_t i = 0; i < ENTRIES; i++)
            if (strcasestr(entries[i].extensions, wanted))
                return entries[i].kind;
    return (file_kind){FILE_UNKNOWN, NULL};
}
