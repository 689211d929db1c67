/* The command line, parsed and checked. */
#ifndef DCTILE_OPTIONS_OPTIONS_H
#define DCTILE_OPTIONS_OPTIONS_H

#include "tools/io/types.h"

/* The subcommands, as bits, so that an option can say which of them take it. */
enum {
    FOR_ENCODE = 1 << 0,
    FOR_DECODE = 1 << 1,
    FOR_PSNR = 1 << 2,
    FOR_VERIFY = 1 << 3,
    FOR_INFO = 1 << 4,
    FOR_FILTER = 1 << 5,
    FOR_COPY = 1 << 6,
};

typedef struct settings {
    dctile_context_options context; /* its threads are never 0 */
    dctile_encode_options encode;   /* its metadata holds what replaces the input's */
    dctile_decode_options decode;
    read_options read;
    uint64_t first_frame, end_frame;
    uint64_t bitrate;         /* bits a second, or 0 */
    dctile_timecode timecode; /* of the first frame written, if it is present */
    uint8_t orientation;      /* as in Exif, or 0 for the input's */
    const file_type *format;  /* or NULL */
    double min_psnr, min_frame_psnr;
    double max_gap;           /* in seconds */
    const char *map;          /* or NULL */
    double lowpass, highpass; /* negative if not given */
    uint32_t filter_block;
    bool json, quiet, help, force, ignore_times;
    bool within_jpeg;     /* no option chooses the size, so a frame is no larger than its JPEG */
    bool keeps_extension; /* a name in a folder gains the new extension after the old one */
    char **operands;
    int operand_count;
} settings;

/* argv[0] is the subcommand's name. Fails on wrong usage. */
bool parse_options(unsigned subcommand, int argc, char **argv, settings *chosen, problem *why);

void print_options(unsigned subcommand);

/* As --backend spells it. */
const char *backend_name(dctile_backend backend);

#endif
