/* The text of YUV4MPEG2: the stream's header and the line before each frame. */
#include "formats.h"
#include "numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

enum {
    MAX_LINE = 1 << 16,
    MAX_TRAILING_BLANKS = 16, /* more are likelier to be the samples of a misdescribed frame */
    MAX_HEADER = 96,          /* that ffmpeg 5.1 reads, with the line feed */
};

#define SEPARATORS " \t\r"

/* Our own tag holds what Y4M has no word for, as letters with numbers: the H.273 code points of the
 * matrix, primaries and transfer, a dctile_siting and a dctile_interlacing. It is terse for the
 * sake of MAX_HEADER. Other programs pass over it. */
#define OWN_TAG "XDCTI="
#define OWN_LETTERS "mptsi"
enum {
    OWN_MATRIX,
    OWN_PRIMARIES,
    OWN_TRANSFER,
    OWN_SITING,
    OWN_INTERLACING,
    OWN_FIELDS
};

typedef struct colour_space {
    const char *name;
    dctile_layout layout;
    dctile_siting siting;
    const char *deep; /* what precedes a depth above 8, or NULL if other programs read none */
} colour_space;

/* The first is the default. For each layout, the last serves any siting. */
static const colour_space colour_spaces[] = {
    {"420jpeg", DCTILE_LAYOUT_YUV420, DCTILE_SITING_CENTER, NULL},
    {"420mpeg2", DCTILE_LAYOUT_YUV420, DCTILE_SITING_LEFT, NULL},
    {"420paldv", DCTILE_LAYOUT_YUV420, DCTILE_SITING_TOP_LEFT, NULL},
    {"420", DCTILE_LAYOUT_YUV420, DCTILE_SITING_UNSPECIFIED, "420p"},
    {"422", DCTILE_LAYOUT_YUV422, DCTILE_SITING_UNSPECIFIED, "422p"},
    {"444alpha", DCTILE_LAYOUT_YUVA444, DCTILE_SITING_UNSPECIFIED, NULL},
    {"444", DCTILE_LAYOUT_YUV444, DCTILE_SITING_UNSPECIFIED, "444p"},
    {"mono", DCTILE_LAYOUT_GRAY, DCTILE_SITING_UNSPECIFIED, "mono"},
};
#define COLOUR_SPACES (sizeof colour_spaces / sizeof *colour_spaces)

/* In the order of dctile_interlacing. */
static const char interlacings[] = "?ptbm";

/* The length of the next line with its newline, unconsumed. 0 if it is too long or unfinished. It
 * asks for one more byte at a time so as not to wait on a pipe for bytes beyond the line. */
static size_t peek_line(input *in, const uint8_t **line) {
    for (size_t length = 1; length <= MAX_LINE && input_peek(in, length, line) == length; length++)
        if ((*line)[length - 1] == '\n')
            return length;
    return 0;
}

static bool line_fault(input *in, const char *what, problem *why) {
    const uint8_t *line;
    if (input_peek(in, MAX_LINE, &line) == MAX_LINE)
        return FAIL(why, "%s: %s has no line feed within the limit of %d bytes", in->name, what,
                    MAX_LINE);
    return input_check(in, why) &&
           FAIL(why, "%s: truncated: the input ends inside %s, before its line feed", in->name,
                what);
}

static bool parse_side(const char *text, uint32_t *side) {
    uint64_t value;
    bool good = take_number(&text, UINT32_MAX, &value) && !*text;
    *side = (uint32_t)value;
    return good && value;
}

/* A zero on either side means unknown. */
static bool parse_ratio(const char *text, dctile_ratio *ratio) {
    uint64_t over, under;
    if (!take_number(&text, UINT32_MAX, &over) || !take_character(&text, ':') ||
        !take_number(&text, UINT32_MAX, &under) || *text)
        return false;
    *ratio = over && under ? (dctile_ratio){(uint32_t)over, (uint32_t)under} : (dctile_ratio){0};
    return true;
}

static bool parse_colour_space(const char *text, file_reading *file) {
    for (const colour_space *space = colour_spaces; space < colour_spaces + COLOUR_SPACES;
         space++) {
        if (strncasecmp(text, space->name, strlen(space->name)) != 0)
            continue;
        const char *rest = text + strlen(space->name);
        uint64_t depth = 8;
        if (*rest) {
            rest += *rest == 'p' || *rest == 'P';
            if (!take_number(&rest, 16, &depth) || depth < 8 || *rest)
                return false;
        }
        file->format.layout = space->layout;
        file->format.depth = (uint32_t)depth;
        file->metadata.siting = space->siting;
        return true;
    }
    return false;
}

static bool parse_interlacing(const char *text, dctile_interlacing *interlacing) {
    const char *found = strlen(text) == 1 ? strchr(interlacings, *text) : NULL;
    if (found)
        *interlacing = (dctile_interlacing)(found - interlacings);
    return found != NULL;
}

/* Letters that a later release may add are passed over. */
static bool parse_own_tag(const char *text, dctile_metadata *metadata) {
    uint64_t values[OWN_FIELDS + 1] = {0};
    while (*text) {
        const size_t field = strcspn(OWN_LETTERS, (const char[]){*text++, 0});
        if (!take_number(&text, field < OWN_FIELDS ? UINT8_MAX : UINT64_MAX, &values[field]))
            return false;
    }
    if (values[OWN_SITING] > DCTILE_SITING_TOP_LEFT ||
        values[OWN_INTERLACING] > DCTILE_INTERLACING_MIXED)
        return false;
    metadata->matrix = (uint8_t)values[OWN_MATRIX];
    metadata->primaries = (uint8_t)values[OWN_PRIMARIES];
    metadata->transfer = (uint8_t)values[OWN_TRANSFER];
    if (!metadata->siting)
        metadata->siting = (dctile_siting)values[OWN_SITING];
    if (!metadata->interlacing)
        metadata->interlacing = (dctile_interlacing)values[OWN_INTERLACING];
    return true;
}

/* Returns NULL, or what the tag should have been. Unknown tags are for other programs. */
static const char *parse_tag(const char *tag, file_reading *file) {
    dctile_metadata *metadata = &file->metadata;
    switch (tag[0]) {
    case 'W':
        return parse_side(tag + 1, &file->format.width) ? NULL : "a width of at least 1";
    case 'H':
        return parse_side(tag + 1, &file->format.height) ? NULL : "a height of at least 1";
    case 'F':
        return parse_ratio(tag + 1, &metadata->frame_rate) ? NULL : "a frame rate such as F25:1";
    case 'A':
        return parse_ratio(tag + 1, &metadata->aspect) ? NULL : "an aspect such as A1:1";
    case 'I':
        return parse_interlacing(tag + 1, &metadata->interlacing) ? NULL : "Ip, It, Ib, Im or I?";
    case 'C':
        return parse_colour_space(tag + 1, file)
                   ? NULL
                   : "a supported colour space: 420, 422, 444, 444alpha or mono, at 8 to 16 bits";
    default:
        if (!strcasecmp(tag, "XCOLORRANGE=FULL"))
            metadata->range = DCTILE_RANGE_FULL;
        if (!strcasecmp(tag, "XCOLORRANGE=LIMITED"))
            metadata->range = DCTILE_RANGE_LIMITED;
        return NULL;
    }
}

bool y4m_begin(file_reading *file, problem *why) {
    input *in = &file->in;
    const uint8_t *line;
    size_t length = peek_line(in, &line);
    if (!length)
        return line_fault(in, "the Y4M header", why);
    char text[MAX_LINE];
    input_read(in, text, length);
    text[length - 1] = 0;
    if (strlen(text) != length - 1)
        return FAIL(why, "%s: the Y4M header holds a zero byte", in->name);

    file->lead_bytes = strlen(Y4M_FRAME_LINE);
    const char *older = colour_spaces[0].name; /* old files have XYSCSS in place of C */
    const char *own = "";
    char *rest = text + strlen(Y4M_MAGIC);
    for (char *tag; (tag = strsep(&rest, SEPARATORS));) {
        const char *wanted = parse_tag(tag, file);
        if (wanted)
            return FAIL(why, "%s: the Y4M tag '%.40s' is not %s", in->name, tag, wanted);
        if (!strncmp(tag, "XYSCSS=", strlen("XYSCSS=")))
            older = tag + strlen("XYSCSS=");
        if (!strncmp(tag, OWN_TAG, strlen(OWN_TAG)))
            own = tag + strlen(OWN_TAG);
    }
    if (!file->format.layout && !parse_colour_space(older, file))
        return FAIL(why, "%s: the Y4M colour space '%.40s' is not supported", in->name, older);
    if (!parse_own_tag(own, &file->metadata))
        return FAIL(why, "%s: the Y4M tag '" OWN_TAG "%.40s' is damaged", in->name, own);
    if (!file->format.width || !file->format.height)
        return FAIL(why, "%s: the Y4M header lacks the width (W) or the height (H)", in->name);
    return raw_check_format(file, why);
}

/* A few blank lines may follow the last frame. */
read_result y4m_look_ahead(file_reading *file, problem *why) {
    const uint8_t *rest;
    for (size_t length = 1; length <= MAX_TRAILING_BLANKS; length++) {
        if (input_peek(&file->in, length, &rest) < length)
            return input_check(&file->in, why) ? READ_END : READ_FAILED;
        if (!isspace(rest[length - 1]))
            break;
    }
    return READ_FRAME;
}

static bool read_frame_line(input *in, uint64_t index, problem *why) {
    const size_t word = strlen(Y4M_FRAME_LINE) - 1;
    const uint8_t *line;
    size_t got = input_peek(in, word + 1, &line);
    if (memcmp(line, Y4M_FRAME_LINE, got < word ? got : word) != 0 ||
        (got > word && !isspace(line[word])))
        return FAIL(why,
                    "%s: frame %" PRIu64 " does not begin with FRAME: the header's size or colour "
                    "space is wrong, or the file is damaged",
                    in->name, index);
    size_t length = peek_line(in, &line);
    if (length)
        return input_skip(in, length) == length;
    char what[64];
    snprintf(what, sizeof what, "the FRAME line of frame %" PRIu64, index);
    return line_fault(in, what, why);
}

bool y4m_read_frame(file_reading *file, picture *frame, problem *why) {
    return read_frame_line(&file->in, file->index, why) && raw_read_frame(file, frame, why);
}

static const colour_space *colour_space_for(const picture *frame) {
    const dctile_shape *shape = &frame->geometry.shape;
    for (const colour_space *space = colour_spaces; space < colour_spaces + COLOUR_SPACES; space++)
        if (space->layout == usual_layout(shape->sampling, shape->alpha) &&
            (!space->siting || space->siting == frame->metadata.siting) &&
            (shape->depth == 8 || space->deep))
            return space;
    return NULL;
}

/* ffmpeg takes any other depth for 8 bits, without a word. */
uint32_t y4m_depth(const dctile_shape *shape) {
    const uint32_t depth = shape->depth;
    if (depth <= 10 || shape->sampling == DCTILE_SAMPLING_RGB || shape->alpha)
        return depth;
    return depth > 12 && shape->sampling == DCTILE_SAMPLING_GRAY ? 16 : depth + depth % 2;
}

/* Long terms are reduced, and if need be halved, since other programs read them as signed. */
static dctile_ratio shorten(dctile_ratio ratio) {
    if ((ratio.numerator | ratio.denominator) <= UINT16_MAX)
        return ratio;
    uint32_t divisor = ratio.numerator;
    for (uint32_t rest = ratio.denominator, next; rest; divisor = rest, rest = next)
        next = divisor % rest;
    ratio = (dctile_ratio){ratio.numerator / divisor, ratio.denominator / divisor};
    if ((ratio.numerator | ratio.denominator) <= INT32_MAX)
        return ratio;
    return (dctile_ratio){ratio.numerator / 2 + (ratio.numerator == 1),
                          ratio.denominator / 2 + (ratio.denominator == 1)};
}

static void append_own_tag(const picture *frame, const colour_space *space, y4m_header *header) {
    const dctile_metadata *metadata = &frame->metadata;
    const bool subsampled = frame->geometry.shape.sampling >= DCTILE_SAMPLING_422;
    const unsigned values[OWN_FIELDS] = {
        metadata->matrix, metadata->primaries, metadata->transfer,
        subsampled && !space->siting ? metadata->siting : 0,
        metadata->interlacing == DCTILE_INTERLACING_MIXED ? metadata->interlacing : 0};
    size_t used = strlen(header->text);
    const char *lead = " " OWN_TAG;
    for (int field = 0; field < OWN_FIELDS; field++)
        if (values[field]) {
            used += (size_t)snprintf(header->text + used, sizeof header->text - used, "%s%c%u",
                                     lead, OWN_LETTERS[field], values[field]);
            lead = "";
        }
    snprintf(header->text + used, sizeof header->text - used, "\n");
}

bool y4m_make_header(const picture *frame, y4m_header *header) {
    static const char *const ranges[] = {"", " XCOLORRANGE=LIMITED", " XCOLORRANGE=FULL"};
    const dctile_metadata *metadata = &frame->metadata;
    const colour_space *space = colour_space_for(frame);
    if (!space)
        return false;
    char name[24];
    if (frame->format.depth == 8)
        snprintf(name, sizeof name, "%s", space->name);
    else
        snprintf(name, sizeof name, "%s%u", space->deep, frame->format.depth);
    /* Many readers refuse a rate of 0:0, and ffmpeg refuses Im. */
    const dctile_ratio rate = metadata->frame_rate.numerator ? shorten(metadata->frame_rate)
                                                             : (dctile_ratio){USUAL_FRAME_RATE, 1};
    const dctile_ratio aspect = shorten(metadata->aspect);
    const char interlacing = interlacings[metadata->interlacing % DCTILE_INTERLACING_MIXED];
    snprintf(header->text, sizeof header->text, Y4M_MAGIC " W%u H%u F%u:%u I%c A%u:%u C%s%s",
             frame->format.width, frame->format.height, rate.numerator, rate.denominator,
             interlacing, aspect.numerator, aspect.denominator, name, ranges[metadata->range]);
    append_own_tag(frame, space, header);
    return true;
}

static bool both_differ(uint64_t a, uint64_t b) {
    return a && b && a != b;
}

/* NULL, or what a frame with the `later` metadata would be shown wrongly by. */
static const char *find_conflict(const dctile_shape *shape, const dctile_metadata *first,
                                 const dctile_metadata *later) {
    const uint8_t assumed = dctile_assumed_matrix(shape->width, shape->height);
    if (has_limited_range(shape, first) != has_limited_range(shape, later))
        return "range";
    if (shape->sampling != DCTILE_SAMPLING_GRAY &&
        (first->matrix ? first->matrix : assumed) != (later->matrix ? later->matrix : assumed))
        return "matrix";
    if (both_differ(first->primaries, later->primaries) ||
        both_differ(first->transfer, later->transfer))
        return "colour space";
    if (both_differ(first->siting, later->siting))
        return "siting of the chroma";
    if (both_differ((uint64_t)first->aspect.numerator * later->aspect.denominator,
                    (uint64_t)later->aspect.numerator * first->aspect.denominator))
        return "aspect";
    /* A progressive frame is shown rightly as two fields too. */
    const bool fields = later->interlacing != DCTILE_INTERLACING_PROGRESSIVE;
    return fields && both_differ(first->interlacing, later->interlacing) ? "interlacing" : NULL;
}

static bool write_header(file_writing *file, const picture *frame, problem *why) {
    const char *name = output_name(file->out);
    y4m_header header;
    if (!y4m_make_header(frame, &header)) {
        pixel_format format = pixel_format_of_shape(&frame->geometry.shape);
        return FAIL(why,
                    "%s: Y4M cannot hold %s; write PNG or raw video, or decode with a --pix-fmt "
                    "such as yuv444p",
                    name, pixel_format_spell(&format).text);
    }
    if (strlen(header.text) > MAX_HEADER)
        return FAIL(why,
                    "%s: the rate and aspect make the Y4M header too long for ffmpeg; give a "
                    "simpler --frame-rate, or write raw video",
                    name);
    file->metadata = frame->metadata;
    return output_write(file->out, header.text, strlen(header.text), why);
}

bool y4m_write_frame(file_writing *file, const picture *frame, uint64_t number, problem *why) {
    if (!file->frames && !write_header(file, frame, why))
        return false;
    const char *conflict = find_conflict(&frame->geometry.shape, &file->metadata, &frame->metadata);
    if (conflict)
        return FAIL(why,
                    "%s: the %s changes at frame %" PRIu64 ", which Y4M cannot record; write "
                    "numbered files, or choose frames with --frames",
                    output_name(file->out), conflict, number);
    return output_write(file->out, Y4M_FRAME_LINE, strlen(Y4M_FRAME_LINE), why) &&
           raw_write(file->out, frame, false, why);
}
