/* dctile info: prints what the headers of a file's frames say, as text or as JSON. */
#include "commands.h"
#include "tools/container/container.h"
#include "tools/io/timecode.h"
#include "tools/map/tiles.h"
#include "tools/pipeline/source.h"
#include "tools/pipeline/tagging.h"

#include <inttypes.h>
#include <stdarg.h>

enum {
    KEY_WIDTH = 16,
    MOST_CHUNKS_NAMED = 32,
};

/* Prints fields as "key  value" lines, or as the members of a JSON object. */
typedef struct printer {
    bool json;
    bool begun; /* the current object has a member */
} printer;

static void print_key(printer *to, const char *key) {
    if (to->json)
        printf("%s\"%s\": ", to->begun ? ", " : "", key);
    else
        printf("%-*s", KEY_WIDTH, key);
    to->begun = true;
}

/* For numbers, true and false, which read the same in both forms. */
PRINTF_LIKE(3) static void put_value(printer *to, const char *key, const char *format, ...) {
    print_key(to, key);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    if (!to->json)
        putchar('\n');
}

/* This and the next three leave out what a frame does not specify. */
static void put_text(printer *to, const char *key, const char *text) {
    if (!*text)
        return;
    print_key(to, key);
    (to->json ? print_json_string : print_text)(stdout, text);
    if (!to->json)
        putchar('\n');
}

static void put_count(printer *to, const char *key, uint64_t count) {
    if (count)
        put_value(to, key, "%" PRIu64, count);
}

static void put_ratio(printer *to, const char *key, dctile_ratio ratio) {
    char text[24] = "";
    if (ratio.numerator)
        snprintf(text, sizeof text, "%u/%u", ratio.numerator, ratio.denominator);
    put_text(to, key, text);
}

static void put_chunk_names(printer *to, dctile_bytes chunks) {
    char names[MOST_CHUNKS_NAMED * sizeof "gAMA"] = "";
    png_chunk chunk;
    for (int i = 0; i < MOST_CHUNKS_NAMED && take_png_chunk(&chunks, &chunk); i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? " " : "", chunk.type);
    }
    put_text(to, "png_chunks", names);
}

static void put_flag(printer *to, const char *key, int flag) {
    put_value(to, key, "%s", flag ? "true" : "false");
}

static void put_metadata(printer *to, const dctile_metadata *metadata) {
    static const char *const ranges[] = {"", "limited", "full"};
    static const char *const sitings[] = {"", "center", "left", "top-left"};
    static const char *const interlacings[] = {"", "progressive", "top-first", "bottom-first",
                                               "mixed"};
    put_text(to, "range", ranges[metadata->range]);
    put_text(to, "siting", sitings[metadata->siting]);
    put_text(to, "interlacing", interlacings[metadata->interlacing]);
    if (metadata->matrix == DCTILE_MATRIX_IDENTITY)
        put_value(to, "matrix", "0"); /* as in H.273 */
    else
        put_count(to, "matrix", metadata->matrix);
    put_count(to, "primaries", metadata->primaries);
    put_count(to, "transfer", metadata->transfer);
    put_ratio(to, "frame_rate", metadata->frame_rate);
    put_ratio(to, "aspect", metadata->aspect);
    put_ratio(to, "time_base", metadata->time_base);
    put_count(to, "icc_bytes", metadata->icc.size);
    put_count(to, "exif_bytes", metadata->exif.size);
    put_chunk_names(to, metadata->png_chunks);
}

static void put_placing(printer *to, const placing *place) {
    static const int degrees[] = {0, 0, 0, 180, 180, 90, 90, 270, 270};
    put_text(to, "timecode", timecode_spell(place->timecode).text);
    put_count(to, "rotation", degrees[place->orientation]);
    if (place->orientation && place->orientation % 2 == is_sideways(place->orientation))
        put_flag(to, "mirrored", true);
}

/* In cd/m^2. */
static void put_light(printer *to, const char *key, uint32_t value) {
    if (value)
        put_value(to, key, "%.10g", value / 1e4);
}

static void put_streams(printer *to, const source *frames) {
    const demuxer *in = frames->coded.container;
    stream_text stream;
    if (!in)
        return;
    put_text(to, "container", frames->type->name);
    print_key(to, "other_streams");
    fputs(to->json ? "[" : demuxer_describe_stream(in, 0, &stream) ? "" : "none", stdout);
    for (int i = 0; demuxer_describe_stream(in, i, &stream); i++) {
        fputs(i ? ", " : "", stdout);
        (to->json ? print_json_string : print_text)(stdout, stream.text);
    }
    fputs(to->json ? "]" : "\n", stdout);
}

static void put_header(printer *to, const frame_slot *slot) {
    const dctile_info *info = &slot->info;
    const dctile_hdr hdr = stored_tags(slot_bytes(slot)).hdr;
    static const char *const samplings[] = {"", "gray", "rgb", "444", "422", "420"};
    pixel_format format = pixel_format_of_shape(&info->shape);
    put_count(to, "version", info->version);
    put_count(to, "width", info->shape.width);
    put_count(to, "height", info->shape.height);
    put_count(to, "depth", info->shape.depth);
    if (info->is_signed)
        put_flag(to, "signed", true);
    put_text(to, "sampling", samplings[info->shape.sampling]);
    put_flag(to, "alpha", (int)info->shape.alpha);
    put_text(to, "pix_fmt", pixel_format_spell(&format).text);
    put_flag(to, "lossless", info->lossless);
    if (info->shape.alpha)
        put_flag(to, "lossless_alpha", info->lossless_alpha);
    put_count(to, "max_error", info->max_error);
    if (info->step > 0)
        put_value(to, "step", "%.6g", info->step);
    put_flag(to, "filtered", info->filtered);
    put_flag(to, "indexed", info->indexed);
    put_count(to, "slices", info->slices);
    put_count(to, "slice_rows", info->slice_rows);
    if (info->has_timestamp)
        put_value(to, "timestamp", "%" PRId64, info->timestamp);
    put_placing(to, &slot->place);
    put_metadata(to, &info->metadata);
    put_light(to, "max_luminance", hdr.max_luminance);
    put_light(to, "min_luminance", hdr.min_luminance);
    put_light(to, "max_cll", hdr.max_content);
    put_light(to, "max_fall", hdr.max_average);
}

typedef struct totals {
    uint64_t frames, bytes, pixels, smallest, largest;
    uint64_t shape_changes;
    dctile_shape shape;
} totals;

static void count_frame(totals *sum, const dctile_info *info) {
    if (sum->frames++ && memcmp(&sum->shape, &info->shape, sizeof sum->shape) != 0)
        sum->shape_changes++;
    sum->shape = info->shape;
    sum->bytes += info->frame_size;
    sum->pixels += (uint64_t)info->shape.width * info->shape.height;
    sum->smallest = info->frame_size < sum->smallest ? info->frame_size : sum->smallest;
    sum->largest = info->frame_size > sum->largest ? info->frame_size : sum->largest;
}

static void put_totals(printer *to, const totals *sum) {
    put_count(to, "frame_count", sum->frames);
    put_count(to, "bytes", sum->bytes);
    put_value(to, "bits_per_pixel", "%.4f", 8.0 * (double)sum->bytes / (double)sum->pixels);
    put_count(to, "smallest_frame", sum->smallest);
    put_count(to, "largest_frame", sum->largest);
    put_count(to, "shape_changes", sum->shape_changes);
}

static void print_json_frame(const frame_slot *slot, bool first) {
    printer member = {.json = true};
    fputs(first ? ",\n \"frames\": [\n  {" : ",\n  {", stdout);
    put_value(&member, "frame", "%" PRIu64, slot->number);
    put_value(&member, "offset", "%" PRIu64, slot->offset);
    put_count(&member, "bytes", slot->info.frame_size);
    put_header(&member, slot);
    putchar('}');
}

/* Whole frames are read only for as long as the map wants them. */
static read_result next_frame(source *frames, tile_map *map, frame_slot *slot, problem *why) {
    read_result result = source_next(frames, slot, why);
    if (result != READ_FRAME || frames->kind == SOURCE_HEADERS)
        return result;
    if (!tile_map_write(map, frames->chosen, slot, why))
        return READ_FAILED;
    if (map->chart.written && !map->chart.for_each_frame)
        frames->kind = SOURCE_HEADERS;
    return READ_FRAME;
}

/* `slot` holds the first frame. What precedes a failure is still printed, and as whole JSON. */
static bool describe_file(source *frames, tile_map *map, frame_slot *slot, problem *why) {
    const bool json = frames->chosen->json;
    printer to = {.json = json};
    totals sum = {.smallest = UINT64_MAX};
    fputs(json ? "{" : "", stdout);
    put_text(&to, "file", frames->name);
    put_streams(&to, frames);
    put_header(&to, slot);
    read_result result = READ_FRAME;
    for (; result == READ_FRAME; result = next_frame(frames, map, slot, why)) {
        if (json)
            print_json_frame(slot, !sum.frames);
        count_frame(&sum, &slot->info);
    }
    fputs(json ? "\n ]" : "", stdout);
    put_totals(&to, &sum);
    if (json && result == READ_FAILED)
        put_text(&to, "error", why->text);
    fputs(json ? "}\n" : "", stdout);
    return result == READ_END;
}

static exit_status run(const settings *chosen) {
    source frames;
    frame_slot slot = {0};
    tile_map map = {0};
    problem why;
    source_kind kind = chosen->map ? SOURCE_CODED : SOURCE_HEADERS;
    bool good = source_open(&frames, chosen->operands[0], kind, chosen, &why) &&
                (!chosen->map || chart_open(&map.chart, chosen, &why)) &&
                next_frame(&frames, &map, &slot, &why) == READ_FRAME &&
                describe_file(&frames, &map, &slot, &why);
    good = tile_map_close(&map, good, &why);
    if (!good)
        report("%s", why.text);
    source_close(&frames);
    slot_free(&slot);
    return good ? EXIT_DONE : EXIT_FAILED;
}

const command info_command = {
    .name = "info",
    .bit = FOR_INFO,
    .operands = "FILE",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "describe a file of dctile frames",
    .details = "Prints the first frame's header and the file's totals; --json adds every frame.\n"
               "Only the headers are checked. To check all of a file, decode it to /dev/null.\n"
               "--map shows the first frame, or with %04d in its name each frame.",
    .examples = "  dctile info photo.dcti\n"
                "  dctile info --frames 100 --map blocks.png clip.dcti\n"
                "  dctile info --json clip.dcti | jq '.frames[].bytes'\n",
    .run = run,
};
