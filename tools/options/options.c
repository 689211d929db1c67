/* One table of options serves parsing, --help and the messages for wrong usage. */
#include "options.h"

#include "tools/io/timecode.h"
#include "values.h"

#include <getopt.h>
#include <math.h>
#include <sched.h>

enum {
    FOR_CODING = FOR_ENCODE | FOR_VERIFY,
    FOR_PICTURES = FOR_CODING | FOR_PSNR | FOR_FILTER, /* they read pictures */
    FOR_TAGGING = FOR_CODING | FOR_COPY,
    FOR_WRITING_FRAMES = FOR_ENCODE | FOR_COPY,
    FOR_CONVERTING = FOR_WRITING_FRAMES | FOR_DECODE | FOR_FILTER,
    FOR_COMPUTING = FOR_PICTURES | FOR_DECODE,
    FOR_ALL = FOR_COMPUTING | FOR_INFO | FOR_COPY,

    MAX_THREADS = 1024,
    MAX_DECIBELS = 200,
    USUAL_MAX_GAP = 60,
    LONG_OPTION = 256, /* getopt_long() returns this plus the id, clear of every letter */
};

typedef enum option_id {
    QUALITY,
    LOSSLESS,
    MAX_ERROR,
    MAX_BYTES,
    BITRATE,
    PSNR,
    TUNE,
    EFFORT,
    PACK,
    BLOCKS,
    SAMPLING,
    LOSSY_ALPHA,
    SLICE_ROWS,
    FRAME_RATE,
    RANGE,
    MATRIX,
    PRIMARIES,
    TRANSFER,
    INTERLACING,
    ASPECT,
    TIMECODE,
    ROTATION,
    CODED_FORMAT,
    LOWPASS,
    HIGHPASS,
    FILTER_BLOCK,
    FORMAT,
    REGION,
    SCALE,
    CONCEAL,
    OUTPUT_RATE,
    MAX_GAP,
    IGNORE_TIMES,
    JSON,
    MIN,
    MIN_FRAME,
    ERROR_MAP,
    TILE_MAP,
    SIZE,
    PIX_FMT,
    DEPTH,
    STRIP,
    NO_SOUND,
    FORCE,
    FRAMES,
    MAX_PIXELS,
    BACKEND,
    DEVICE,
    THREADS,
    QUIET,
    HELP,
    OPTION_COUNT
} option_id;

typedef struct option_entry {
    const char *name;
    const char *value; /* a placeholder, or the choices with | between them; NULL for a flag */
    unsigned subcommands;
    const char *help;
} option_entry;

static const option_entry entries[OPTION_COUNT] = {
    [QUALITY] = {"quality", "Q", FOR_CODING, "0 to 100, about as in JPEG; default 90"},
    [LOSSLESS] = {"lossless", NULL, FOR_CODING, "keep every sample exactly"},
    [MAX_ERROR] = {"max-error", "N", FOR_CODING, "keep every sample within N, 0 to 65535"},
    [MAX_BYTES] = {"max-bytes", "N", FOR_CODING, "the most for a frame, such as 500k"},
    [BITRATE] = {"bitrate", "N", FOR_CODING, "the most bits a second, such as 200M"},
    [PSNR] = {"psnr", "DB", FOR_CODING, "a PSNR to reach in each frame, 1 to 200"},
    [TUNE] = {"tune", "visual|psnr", FOR_CODING, "what to optimise; default visual"},
    [EFFORT] = {"effort", "1|2|3", FOR_CODING, "fastest to smallest; default 2"},
    [PACK] = {"pack", "huffman|zlib", FOR_CODING, "zlib also finds repeats, but on the CPU"},
    [BLOCKS] = {"block", "LIST", FOR_CODING, "sizes among 8, 16 and 32, such as 8,32"},
    [SAMPLING] = {"sampling", "444|422|420", FOR_CODING, "code RGB input as Y'CbCr"},
    [LOSSY_ALPHA] = {"lossy-alpha", NULL, FOR_CODING, "code alpha like the other planes"},
    [SLICE_ROWS] = {"slice-rows", "N", FOR_CODING, "a multiple of 64, up to 1024"},
    [FRAME_RATE] = {"frame-rate", "N[/D]", FOR_TAGGING, "frames a second, such as 30000/1001"},
    [RANGE] = {"range", "limited|full", FOR_TAGGING, "the range of the samples"},
    [MATRIX] = {"matrix", "bt601|bt709|bt2020|identity", FOR_TAGGING, "the matrix of Y'CbCr"},
    [PRIMARIES] = {"primaries", "NAME", FOR_TAGGING, "bt709, bt2020, p3... or an H.273 number"},
    [TRANSFER] = {"transfer", "NAME", FOR_TAGGING, "bt709, srgb, pq, hlg, linear... likewise"},
    [INTERLACING] = {"interlacing", "progressive|top-first|bottom-first", FOR_TAGGING,
                     "the fields"},
    [ASPECT] = {"aspect", "W:H", FOR_TAGGING, "the shape of a pixel, such as 64:45"},
    [TIMECODE] = {"timecode", "HH:MM:SS:FF", FOR_WRITING_FRAMES,
                  "of the first frame; ;FF for drop-frame"},
    [ROTATION] = {"rotation", "0|90|180|270", FOR_WRITING_FRAMES,
                  "degrees that players turn it clockwise"},
    [CODED_FORMAT] = {"format", "dcti|mov|mkv", FOR_WRITING_FRAMES, "overrides OUT's extension"},
    [LOWPASS] = {"lowpass", "F", FOR_FILTER, "keep frequencies up to F, from 0 to 1"},
    [HIGHPASS] = {"highpass", "F", FOR_FILTER, "keep frequencies from F up, from 0 to 1"},
    [FILTER_BLOCK] = {"block", "8|16|32", FOR_FILTER, "the size of the DCT; default 8"},
    [FORMAT] = {"format", "png|y4m|raw|mkv", FOR_DECODE | FOR_FILTER, "overrides OUT's extension"},
    [REGION] = {"region", "WxH+X+Y", FOR_DECODE, "a part of the frame, after any scaling"},
    [SCALE] = {"scale", "1|1/2|1/4|1/8", FOR_DECODE, "decode at a smaller size"},
    [CONCEAL] = {"conceal", NULL, FOR_ALL, "report damage and go on"},
    [OUTPUT_RATE] = {"frame-rate", "N[/D]", FOR_DECODE, "of the output; default the clip's own"},
    [MAX_GAP] = {"max-gap", "SECONDS", FOR_DECODE, "to fill by repeating a frame; default 60"},
    [IGNORE_TIMES] = {"ignore-times", NULL, FOR_DECODE, "write each stored frame once"},
    [JSON] = {"json", NULL, FOR_PSNR | FOR_INFO, "print one JSON object"},
    [MIN] = {"min", "DB", FOR_PSNR, "exit with 1 below this average, in dB"},
    [MIN_FRAME] = {"min-frame", "DB", FOR_PSNR, "exit with 1 if any frame is below this"},
    [ERROR_MAP] = {"map", "OUT.png", FOR_PSNR, "draw a heat map of the error"},
    [TILE_MAP] = {"map", "OUT.png", FOR_INFO, "draw the blocks, and the bits of each tile"},
    [SIZE] = {"size", "WxH", FOR_PICTURES, "raw video's size, 1 to 65535 a side"},
    [PIX_FMT] = {"pix-fmt", "NAME", FOR_COMPUTING, "as in ffmpeg: rgb24, nv12, v210, bgr0..."},
    [DEPTH] = {"depth", "BITS", FOR_PICTURES, "8 to 16: what 16-bit samples really have"},
    [STRIP] = {"strip", NULL, FOR_PICTURES, "leave out text, such as a PNG's, and Exif"},
    [NO_SOUND] = {"no-sound", NULL, FOR_CONVERTING, "leave out all streams but the video"},
    [FORCE] = {"force", NULL, FOR_CONVERTING | FOR_PSNR | FOR_INFO,
               "replace any older file but an input"},
    [FRAMES] = {"frames", "A:B", FOR_ALL, "frames A to B-1, from 0; also A:, :B and A"},
    [MAX_PIXELS] = {"max-pixels", "N", FOR_ALL, "refuse larger frames; default 2^30"},
    [BACKEND] = {"backend", "auto|cuda|cpu|reference", FOR_COMPUTING, "default auto"},
    [DEVICE] = {"device", "N", FOR_COMPUTING, "the CUDA device, from 0"},
    [THREADS] = {"threads", "N", FOR_COMPUTING, "up to 1024; default 0, for all processors"},
    [QUIET] = {"quiet", NULL, FOR_CONVERTING, "print no summary and no progress"},
    [HELP] = {"help", NULL, FOR_ALL, "print this text"},
};

/* H.273's code points, under everyday names and FFmpeg's. */
static const char PRIMARIES_NAMES[] =
    "bt709=1|srgb=1|bt470m=4|bt470bg=5|pal=5|smpte170m=6|ntsc=6|smpte240m=7|film=8|bt2020=9|xyz=10|"
    "smpte428=10|dci-p3=11|smpte431=11|p3=12|display-p3=12|smpte432=12|ebu3213=22";
static const char TRANSFER_NAMES[] =
    "bt709=1|gamma22=4|gamma28=5|bt601=6|smpte170m=6|smpte240m=7|linear=8|srgb=13|iec61966-2-1=13|"
    "bt2020=14|bt2020-10=14|bt2020-12=15|pq=16|smpte2084=16|smpte428=17|hlg=18|arib-std-b67=18";

const char *backend_name(dctile_backend backend) {
    static const char *const names[] = {"auto", "cuda", "cpu", "reference"};
    return names[backend];
}

static void set_flag(option_id id, settings *chosen) {
    chosen->encode.lossless |= id == LOSSLESS;
    chosen->encode.lossy_alpha |= id == LOSSY_ALPHA;
    chosen->decode.conceal |= id == CONCEAL;
    chosen->json |= id == JSON;
    chosen->quiet |= id == QUIET;
    chosen->force |= id == FORCE;
    chosen->ignore_times |= id == IGNORE_TIMES;
    chosen->read.strip |= id == STRIP;
    chosen->read.carries &= id != NO_SOUND;
    chosen->help |= id == HELP;
}

/* Choices stand in the order of their enumerations. */
static void set_choice(option_id id, int place, const char *text, settings *chosen) {
    static const uint8_t matrices[] = {6, 1, 9, DCTILE_MATRIX_IDENTITY}; /* H.273 code points */
    static const uint8_t orientations[] = {1, 6, 3, 8};                  /* Exif's */
    switch (id) {
    case INTERLACING:
        chosen->encode.metadata.interlacing =
            (dctile_interlacing)(DCTILE_INTERLACING_PROGRESSIVE + place);
        break;
    case ROTATION:
        chosen->orientation = orientations[place];
        break;
    case TUNE:
        chosen->encode.tune = (dctile_tune)place;
        break;
    case EFFORT:
        chosen->encode.effort = place + 1;
        break;
    case PACK:
        chosen->encode.pack = (dctile_pack)place;
        break;
    case SAMPLING:
        chosen->encode.sampling = (dctile_sampling)(DCTILE_SAMPLING_444 + place);
        break;
    case RANGE:
        chosen->encode.metadata.range = (dctile_range)(DCTILE_RANGE_LIMITED + place);
        break;
    case MATRIX:
        chosen->encode.metadata.matrix = matrices[place];
        break;
    case FILTER_BLOCK:
        chosen->filter_block = 8U << place;
        break;
    case CODED_FORMAT:
    case FORMAT:
        chosen->format = type_named(text);
        break;
    case SCALE:
        chosen->decode.scale = 1U << place;
        break;
    default:
        chosen->context.backend = (dctile_backend)place;
    }
}

static bool set_int(const char *text, int most, int *field) {
    uint64_t value;
    bool good = parse_integer(text, 0, most, &value);
    *field = (int)value;
    return good;
}

static bool set_float(const char *text, double least, double most, float *field) {
    double value;
    bool good = parse_real(text, least, most, &value);
    *field = good ? (float)value : 0;
    return good;
}

/* Standard output takes the report, and another type's name is likelier a slip than a wish. */
static bool is_map_name(const char *text) {
    const file_type *type = type_of_path(text);
    return *text && strcmp(text, "-") != 0 && (!type || type == type_named("png"));
}

static bool set_depth(const char *text, settings *chosen) {
    uint64_t depth;
    const bool good = parse_integer(text, 8, 16, &depth);
    chosen->read.depth = (uint32_t)depth;
    chosen->encode.whole_range = 1;
    return good;
}

/* No error at all is lossless. */
static bool set_max_error(const char *text, settings *chosen) {
    uint64_t error = 0;
    const bool good = parse_integer(text, 0, UINT16_MAX, &error);
    chosen->encode.max_error = (uint32_t)error;
    chosen->encode.lossless = error == 0;
    return good;
}

static bool set_slice_rows(const char *text, settings *chosen) {
    uint64_t rows = 0;
    const bool good = parse_integer(text, DCTILE_SLICE_STEP, DCTILE_MAX_SLICE_ROWS, &rows);
    chosen->encode.slice_rows = (uint32_t)rows;
    return good && rows % DCTILE_SLICE_STEP == 0;
}

static bool set_value(option_id id, const char *text, settings *chosen) {
    switch (id) {
    case QUALITY:
        return set_float(text, 0, 100, &chosen->encode.quality);
    case MAX_BYTES:
        return parse_amount(text, &chosen->encode.max_bytes);
    case MAX_ERROR:
        return set_max_error(text, chosen);
    case SLICE_ROWS:
        return set_slice_rows(text, chosen);
    case BITRATE:
        return parse_amount(text, &chosen->bitrate);
    case ASPECT:
        return parse_rate(text, &chosen->encode.metadata.aspect);
    case TIMECODE:
        return timecode_parse(text, &chosen->timecode);
    case PSNR:
        return set_float(text, 1, MAX_DECIBELS, &chosen->encode.psnr);
    case BLOCKS:
        return parse_blocks(text, &chosen->encode.blocks);
    case DEPTH:
        return set_depth(text, chosen);
    case MAX_GAP:
        return parse_real(text, 0, INFINITY, &chosen->max_gap);
    case MIN_FRAME:
        return parse_real(text, 0, INFINITY, &chosen->min_frame_psnr);
    case OUTPUT_RATE:
    case FRAME_RATE:
        return parse_rate(text, &chosen->encode.metadata.frame_rate);
    case PRIMARIES:
        return parse_code_point(text, PRIMARIES_NAMES, &chosen->encode.metadata.primaries);
    case TRANSFER:
        return parse_code_point(text, TRANSFER_NAMES, &chosen->encode.metadata.transfer);
    case LOWPASS:
        return parse_real(text, 0, 1, &chosen->lowpass);
    case HIGHPASS:
        return parse_real(text, 0, 1, &chosen->highpass);
    case REGION:
        return parse_region(text, &chosen->decode.region);
    case MIN:
        return parse_real(text, 0, INFINITY, &chosen->min_psnr);
    case ERROR_MAP:
    case TILE_MAP:
        chosen->map = text;
        return is_map_name(text);
    case SIZE:
        return parse_size(text, &chosen->read.width, &chosen->read.height);
    case PIX_FMT:
        return pixel_format_parse(text, &chosen->read.raw);
    case FRAMES:
        return parse_frames(text, &chosen->first_frame, &chosen->end_frame);
    case MAX_PIXELS:
        return parse_amount(text, &chosen->decode.max_pixels);
    case DEVICE:
        return set_int(text, INT_MAX, &chosen->context.device);
    default:
        return set_int(text, MAX_THREADS, &chosen->context.threads);
    }
}

static bool set_option(option_id id, const char *text, settings *chosen, problem *why) {
    const option_entry *entry = &entries[id];
    if (!entry->value) {
        set_flag(id, chosen);
        return true;
    }
    if (!strchr(entry->value, '|'))
        return set_value(id, text, chosen) || FAIL(why, "--%s takes %s (%s), not '%s'", entry->name,
                                                   entry->value, entry->help, text);
    int place = find_choice(text, entry->value);
    if (place < 0)
        return FAIL(why, "--%s takes %s, not '%s'", entry->name, entry->value, text);
    set_choice(id, place, text, chosen);
    return true;
}

static bool check_combinations(unsigned subcommand, const bool given[OPTION_COUNT], problem *why) {
    static const option_id exclusive[][2] = {
        {LOSSLESS, QUALITY},   {LOSSLESS, PSNR},  {LOSSLESS, SAMPLING},  {LOSSLESS, LOSSY_ALPHA},
        {MAX_ERROR, QUALITY},  {MAX_ERROR, PSNR}, {MAX_ERROR, SAMPLING}, {MAX_ERROR, LOSSY_ALPHA},
        {MAX_ERROR, LOSSLESS}, {QUALITY, PSNR},   {LOWPASS, HIGHPASS}};
    for (size_t i = 0; i < sizeof exclusive / sizeof *exclusive; i++)
        if (given[exclusive[i][0]] && given[exclusive[i][1]])
            return FAIL(why, "--%s and --%s exclude each other", entries[exclusive[i][0]].name,
                        entries[exclusive[i][1]].name);
    if (subcommand & FOR_PICTURES && given[SIZE] != given[PIX_FMT])
        return FAIL(why, "raw video needs both --size and --pix-fmt");
    if (subcommand == FOR_FILTER && !given[LOWPASS] && !given[HIGHPASS])
        return FAIL(why, "filter needs --lowpass or --highpass");
    return true;
}

/* For getopt_long()'s ':' and '?'. */
static bool refuse_option(int code, char **argv, problem *why) {
    if (code == ':')
        return FAIL(why, "%s needs a value", argv[optind - 1]);
    if (optopt >= LONG_OPTION)
        return FAIL(why, "--%s takes no value", entries[optopt - LONG_OPTION].name);
    if (optopt)
        return FAIL(why, "%s has no option -%c", argv[0], optopt);
    return FAIL(why, "%s has no option %s", argv[0], argv[optind - 1]);
}

static int count_processors(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
}

bool parse_options(unsigned subcommand, int argc, char **argv, settings *chosen, problem *why) {
    *chosen = (settings){.context = dctile_context_options_default(),
                         .encode = dctile_encode_options_default(),
                         .decode = dctile_decode_options_default(),
                         .read.carries = (subcommand & FOR_CONVERTING) != 0,
                         .end_frame = UINT64_MAX,
                         .max_gap = USUAL_MAX_GAP,
                         .min_psnr = -INFINITY,
                         .min_frame_psnr = -INFINITY,
                         .lowpass = -1,
                         .highpass = -1,
                         .filter_block = dctile_transform_options_default().block};
    struct option table[OPTION_COUNT + 1] = {0};
    for (int id = 0, count = 0; id < OPTION_COUNT; id++)
        if (entries[id].subcommands & subcommand)
            table[count++] = (struct option){entries[id].name, entries[id].value != NULL, NULL,
                                             LONG_OPTION + id};
    bool given[OPTION_COUNT] = {0};
    const char *letters = subcommand & entries[QUALITY].subcommands ? ":hq:" : ":h";
    for (int code; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;) {
        if (code == ':' || code == '?')
            return refuse_option(code, argv, why);
        option_id id = code == 'q' ? QUALITY : code == 'h' ? HELP : (option_id)(code - LONG_OPTION);
        given[id] = true;
        if (!set_option(id, optarg, chosen, why))
            return false;
    }
    if (!chosen->context.threads)
        chosen->context.threads = count_processors();
    chosen->read.threads = chosen->context.threads;
    const bool exact = given[LOSSLESS] || given[MAX_ERROR];
    chosen->read.exact = exact;
    /* What is kept or measured is the picture as other programs show it. */
    chosen->read.jpeg_planes =
        subcommand & FOR_CODING && !exact && !given[PSNR] && !given[SAMPLING];
    chosen->within_jpeg =
        !given[QUALITY] && !exact && !given[PSNR] && !given[MAX_BYTES] && !given[BITRATE];
    chosen->read.conceal = chosen->decode.conceal;
    chosen->read.max_pixels = chosen->decode.max_pixels;
    chosen->operands = argv + optind;
    chosen->operand_count = argc - optind;
    return chosen->help || check_combinations(subcommand, given, why);
}

void print_options(unsigned subcommand) {
    enum {
        HELP_COLUMN = 36
    };
    for (int id = 0; id < OPTION_COUNT; id++) {
        const option_entry *entry = &entries[id];
        if (!(entry->subcommands & subcommand))
            continue;
        const char *letter = id == QUALITY ? "-q, " : id == HELP ? "-h, " : "";
        int used = printf("  %s--%s %s", letter, entry->name, entry->value ? entry->value : "");
        printf("%*s %s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", entry->help);
    }
}
