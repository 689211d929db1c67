/* The progress line and the one-line summary, both on standard error. */
#include "progress.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

static const double REFRESH_SECONDS = 0.2;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

progress progress_begin(const settings *chosen) {
    return (progress){.visible = !chosen->quiet && isatty(STDERR_FILENO),
                      .chosen = chosen,
                      .start = seconds_now(),
                      .big_endian = chosen->read.raw.big_endian};
}

static const char *matrix_name(uint8_t code_point) {
    static const char *const names[] = {[1] = "bt709",
                                        [4] = "fcc",
                                        [7] = "smpte240m",
                                        [9] = "bt2020",
                                        [DCTILE_MATRIX_IDENTITY] = "identity"};
    return names[code_point] ? names[code_point] : "bt601";
}

/* Notes a matrix that nothing states, and a range or a new matrix that raw video cannot. */
static void describe_colour(progress *done, const frame_slot *slot) {
    const bool decoded = slot->info.frame_size != 0;
    const dctile_shape *coded = slot_shape(slot), *shape = &slot->pixels.geometry.shape;
    const dctile_metadata *metadata = decoded ? &slot->info.metadata : &slot->pixels.metadata;
    const bool untagged = coded->sampling >= DCTILE_SAMPLING_444 && !is_stated(metadata->matrix) &&
                          !done->chosen->encode.metadata.matrix;
    const bool limited = has_limited_range(shape, &slot->pixels.metadata);
    if (untagged &&
        (decoded ? shape->sampling == DCTILE_SAMPLING_RGB || slot->pixels.metadata.matrix
                 : done->writes_coded))
        snprintf(done->colour, sizeof done->colour, "matrix %s is a guess from the size, ",
                 matrix_name(dctile_assumed_matrix(coded->width, coded->height)));
    else if (done->output_type->bare && coded->sampling == DCTILE_SAMPLING_RGB &&
             shape->sampling >= DCTILE_SAMPLING_444)
        snprintf(done->colour, sizeof done->colour, "matrix %s, %s range, ",
                 matrix_name(slot->pixels.metadata.matrix), limited ? "limited" : "full");
    else if (done->output_type->bare && limited != (shape->sampling >= DCTILE_SAMPLING_444))
        snprintf(done->colour, sizeof done->colour, "%s range, ", limited ? "limited" : "full");
}

void progress_add(progress *done, const frame_slot *slot, uint64_t frames_left) {
    if (!done->frames++)
        done->format = slot->pixels.format.width ? slot->pixels.format : slot->info.format;
    if (!done->colour[0])
        describe_colour(done, slot);
    done->coded_bytes += slot->coded.size;
    done->pixels += (uint64_t)slot_shape(slot)->width * slot_shape(slot)->height;
    double now = seconds_now();
    if (!done->visible || !frames_left || now - done->last_shown < REFRESH_SECONDS)
        return;
    done->last_shown = now;
    double rate = (double)done->frames / (now - done->start);
    char line[128];
    if (frames_left == FRAMES_UNKNOWN) {
        snprintf(line, sizeof line, "frame %" PRIu64 ", %.1f frames/s", done->frames, rate);
    } else {
        double seconds = ceil((double)frames_left / rate);
        snprintf(line, sizeof line,
                 "frame %" PRIu64 " of %" PRIu64 ", %.1f frames/s, %.0f:%02.0f left", done->frames,
                 done->frames + frames_left, rate, floor(seconds / 60), fmod(seconds, 60));
    }
    show_status(line);
}

void progress_summarise(const progress *done, const char *name, const char *backend) {
    double seconds = seconds_now() - done->start;
    char size[64] = "", rate[32] = "";
    if (done->coded_bytes)
        snprintf(size, sizeof size, "%" PRIu64 " bytes, %.3f bits/pixel, ", done->coded_bytes,
                 8.0 * (double)done->coded_bytes / (double)done->pixels);
    if (done->frames > 1)
        snprintf(rate, sizeof rate, "%.1f frames/s, ", (double)done->frames / seconds);
    char repeated[64] = "", numbers[64] = "";
    if (done->repeated)
        snprintf(repeated, sizeof repeated, "%" PRIu64 " repeated to keep time, ", done->repeated);
    if (done->first_number)
        snprintf(numbers, sizeof numbers, "file %" PRIu64 " is frame 0, ", done->first_number);
    pixel_format format = {
        .layout = done->format.layout, .depth = done->format.depth, .big_endian = done->big_endian};
    report("%s: %" PRIu64 " frame%s, %ux%u %s, %s%s%s%s%s%.1f Mpixel/s %s%s", name, done->frames,
           done->frames == 1 ? "" : "s", done->format.width, done->format.height,
           pixel_format_spell(&format).text, done->colour, repeated, numbers, size, rate,
           (double)done->pixels / seconds * 1e-6, backend ? "on " : "copied",
           backend ? backend : "");
}
