/* What kind of picture or clip a file is, by its content or by its name. */
#ifndef DCTILE_IO_KINDS_H
#define DCTILE_IO_KINDS_H

#include <dctile.h>
#include <stdbool.h>

typedef enum file_type {
    FILE_UNKNOWN,
    FILE_PNG,
    FILE_Y4M,
    FILE_RAW,
    FILE_DCTILE,
    FILE_FOREIGN, /* a picture or a clip that dctile neither reads nor writes */
} file_type;

#define PNG_MAGIC "\x89PNG\r\n\x1a\n"
#define Y4M_MAGIC "YUV4MPEG2"

enum {
    SNIFF_BYTES = 20, /* reaches a PNG's IHDR even after its line ends have been converted */
};

typedef struct file_kind {
    file_type type;
    const char *phrase; /* such as "a JPEG"; NULL for FILE_UNKNOWN */
} file_kind;

bool has_text_at(dctile_bytes head, size_t offset, const char *text);

/* By the first SNIFF_BYTES. Raw video has no signature. */
file_kind kind_of_content(dctile_bytes head);

/* By the extension, in either case. */
file_kind kind_of_name(const char *path);

#endif
