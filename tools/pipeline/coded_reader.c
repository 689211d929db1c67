/* Nothing is allocated on a frame's word alone: its header's checksum is checked first, and the
 * buffer grows only as bytes arrive. */
#include "coded_reader.h"

#include "tagging.h"
#include "tools/container/container.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

enum {
    PIECE_BYTES = 1 << 20,
    SEARCH_WINDOW = 1 << 12, /* small, so that a search on a live pipe waits for little */
};

static dctile_status peek_header(input *in, size_t ahead, size_t *header_size, dctile_info *info) {
    const uint8_t *data;
    size_t got = input_peek(in, ahead + DCTILE_PEEK_SIZE, &data);
    const dctile_status status = got < ahead
                                     ? DCTILE_ERROR_TRUNCATED
                                     : dctile_peek(data + ahead, got - ahead, header_size, NULL);
    if (status != DCTILE_OK)
        return status;
    got = input_peek(in, ahead + *header_size, &data);
    *info = dctile_info_default();
    return dctile_read_info(data + ahead, got - ahead, info);
}

bool coded_look_ahead(coded_reader *reader, uint64_t *ahead, dctile_info *info) {
    size_t header_size;
    const bool found = peek_header(reader->in, *ahead, &header_size, info) == DCTILE_OK;
    *ahead += found ? info->frame_size : 0;
    return found;
}

/* The first place ahead, up to `to`, where a good header begins, or else `to`. The bytes up to
 * `to` are known to exist. */
static size_t find_header(coded_reader *reader, size_t to) {
    dctile_search *search = &reader->search;
    search->at = 0;
    search->end = to;
    for (size_t wanted = to;;) {
        const uint8_t *data;
        const size_t got = input_peek(reader->in, wanted, &data);
        if (dctile_find_frame(data, got, search) != DCTILE_ERROR_TRUNCATED)
            return search->at;
        if (got < wanted)
            search->at++;
        else
            wanted = search->needed;
    }
}

static void skip_to_header(coded_reader *reader) {
    input *in = reader->in;
    for (size_t window = 1, place = 1; window && place == window; input_skip(in, place)) {
        const uint8_t *data;
        window = input_peek(in, SEARCH_WINDOW, &data);
        place = find_header(reader, window);
    }
}

/* False if it is only to be repaired, and is not at the end. */
static bool pass_damage(coded_reader *reader, dctile_status cause, frame_slot *slot) {
    input *in = reader->in;
    uint8_t start[DCTILE_PEEK_SIZE];
    const uint8_t *peeked;
    const size_t got = input_peek(in, sizeof start, &peeked);
    memcpy(start, peeked, got);
    input_skip(in, 1);
    skip_to_header(reader);
    const uint64_t size = in->position - slot->offset;
    dctile_info next;
    const bool goes_on = coded_look_ahead(reader, &(uint64_t){0}, &next);
    if (!reader->conceal && (goes_on || !reader->previous.frame_size))
        return false;
    reader->lost = dctile_count_lost(reader->previous.frame_size ? &reader->previous : NULL,
                                     goes_on ? &next : NULL, (dctile_bytes){start, got}, size);
    char frames[80];
    if (reader->lost > 1)
        snprintf(frames, sizeof frames, "frames %" PRIu64 " to %" PRIu64 " are taken as lost",
                 slot->number, slot->number + reader->lost - 1);
    else
        snprintf(frames, sizeof frames,
                 reader->lost ? "frame %" PRIu64 " is lost"
                              : "stray bytes lie before frame %" PRIu64,
                 slot->number);
    report("%s: warning: %s: %s; skipped %" PRIu64 " bytes at offset %" PRIu64, in->name, frames,
           dctile_status_text(cause), size, slot->offset);
    slot->lost = true;
    return true;
}

/* Appends up to `size` bytes. A buffer that cannot grow counts as an error of the input. */
static size_t append(input *in, size_t size, byte_buffer *bytes) {
    size_t at = bytes->size;
    if (at + size > bytes->capacity && !buffer_resize(bytes, 2 * at + size)) {
        in->error = ENOMEM;
        return 0;
    }
    bytes->size = at + input_read(in, bytes->data + at, size);
    return bytes->size - at;
}

/* Returns the frame's size, which is less than it claims if the input ends or, under `conceal`, if
 * bytes were lost and the next header comes early. */
static uint64_t read_pieces(coded_reader *reader, size_t header_size, bool whole,
                            frame_slot *slot) {
    input *in = reader->in;
    slot->coded.size = 0;
    uint64_t done = append(in, header_size, &slot->coded);
    if (done < header_size)
        return done;
    for (size_t wanted = 0, got = 0; done < slot->info.frame_size && got == wanted; done += got) {
        const uint8_t *data;
        uint64_t rest = slot->info.frame_size - done;
        wanted = rest < PIECE_BYTES ? rest : PIECE_BYTES;
        size_t own = reader->conceal ? find_header(reader, input_peek(in, wanted, &data)) : wanted;
        got = whole ? append(in, own, &slot->coded) : input_skip(in, own);
    }
    return done;
}

/* Where bytes were repeated, the last slices lie past the frame's claimed end, but before the next
 * header. Nothing is read ahead for a frame whose slices are all in place. */
static void read_displaced(coded_reader *reader, frame_slot *slot) {
    byte_buffer *coded = &slot->coded;
    const size_t claimed = coded->size;
    size_t extent = 0, more = 0;
    const uint8_t *data;
    if (dctile_frame_extent(coded->data, claimed, &extent) != DCTILE_ERROR_TRUNCATED)
        return;
    for (size_t window = 0; more == window && window < claimed;) {
        const size_t wanted = MIN(2 * window + SEARCH_WINDOW, claimed);
        window = input_peek(reader->in, wanted, &data);
        more = find_header(reader, window);
        window = wanted;
    }
    if (!more || !buffer_resize(coded, claimed + more))
        return;
    input_peek(reader->in, more, &data);
    memcpy(coded->data + claimed, data, more);
    dctile_frame_extent(coded->data, coded->size, &extent);
    coded->size = MAX(extent, claimed);
    input_skip(reader->in, coded->size - claimed);
    if (coded->size > claimed)
        report("%s: warning: frame %" PRIu64 " has %zu bytes too many", reader->in->name,
               slot->number, coded->size - claimed);
}

static read_result read_frame(coded_reader *reader, size_t header_size, bool whole,
                              frame_slot *slot, problem *why) {
    input *in = reader->in;
    uint64_t claimed = slot->info.frame_size, size = read_pieces(reader, header_size, whole, slot);
    if (size < claimed && input_is_growing(in))
        return READ_END;
    if (in->error || (size < claimed && !reader->conceal && !reader->repair))
        return input_cut_short(in, slot->number, size, claimed, why), READ_FAILED;
    if (size < claimed)
        report("%s: warning: frame %" PRIu64 " is truncated: it has %" PRIu64 " of its %" PRIu64
               " bytes",
               in->name, slot->number, size, claimed);
    if (size == claimed && whole && reader->conceal)
        read_displaced(reader, slot);
    /* Again, so that the metadata points into the slot. */
    dctile_read_info(slot->coded.data, slot->coded.size, &slot->info);
    reader->previous = slot->info;
    const dctile_picture tags = stored_tags(slot_bytes(slot));
    slot->place = placing_of_tags(&tags);
    return READ_FRAME;
}

static bool check_size(const coded_reader *reader, const dctile_shape *shape, problem *why) {
    return check_picture_size(reader->in->name, shape->width, shape->height, reader->max_pixels,
                              why);
}

/* ---- In a container ---- */

/* The container's times and timecode hold over the frame's own, since other programs edit those. */
static dctile_status take_packet(const coded_reader *reader, dctile_bytes frame, frame_slot *slot) {
    const dctile_picture outer = demuxer_tags(reader->container);
    dctile_picture tags = stored_tags(frame);
    dctile_status status = DCTILE_ERROR_MEMORY;
    if (fill_in_tags(&tags, &outer)) {
        status = retag_frame(frame, &tags, &slot->coded);
    } else if (buffer_resize(&slot->coded, frame.size)) {
        memcpy(slot->coded.data, frame.data, frame.size);
        status = DCTILE_OK;
    }
    if (status != DCTILE_OK)
        return status;
    const placing own = placing_of_tags(&tags);
    placing *place = &slot->place;
    *place = demuxer_placing(reader->container);
    place->timecode = place->timecode.present ? place->timecode : own.timecode;
    place->orientation = place->orientation ? place->orientation : own.orientation;
    dctile_info *info = &slot->info;
    dctile_read_info(slot->coded.data, slot->coded.size, info);
    info->has_timestamp = 1;
    info->timestamp = place->start;
    info->metadata.time_base = place->base;
    if (!info->metadata.frame_rate.numerator)
        info->metadata.frame_rate = outer.metadata.frame_rate;
    return DCTILE_OK;
}

static read_result next_packet(coded_reader *reader, bool wanted, frame_slot *slot, problem *why) {
    dctile_bytes frame;
    const read_result result =
        demuxer_next_coded(reader->container, slot->number, wanted, &frame, &slot->offset, why);
    if (result != READ_FRAME)
        return result;
    slot->number += demuxer_take_lost(reader->container);
    slot->info = dctile_info_default();
    dctile_status status = dctile_read_info(frame.data, frame.size, &slot->info);
    if (status == DCTILE_OK && frame.size < slot->info.frame_size && !reader->conceal)
        status = DCTILE_ERROR_TRUNCATED;
    size_t extent = 0;
    if (reader->conceal)
        dctile_frame_extent(frame.data, frame.size, &extent);
    frame.size = MIN(frame.size, MAX(slot->info.frame_size, extent));
    if (status == DCTILE_OK && wanted)
        status = take_packet(reader, frame, slot);
    if (status == DCTILE_OK)
        return READ_FRAME;
    if (wanted && (!reader->conceal || status == DCTILE_ERROR_MEMORY)) {
        problem_set(why, "%s: frame %" PRIu64 ": %s", reader->in->name, slot->number,
                    dctile_status_text(status));
        return READ_FAILED;
    }
    if (wanted)
        report("%s: warning: frame %" PRIu64 " is lost: %s", reader->in->name, slot->number,
               dctile_status_text(status));
    slot->lost = true;
    reader->lost = 1;
    return READ_FRAME;
}

static read_result end_salvage(coded_reader *reader, uint64_t number, problem *why) {
    problem cause;
    problem_set(&cause,
                "the file is cut short or damaged at frame %" PRIu64 ": it has lost its index, and "
                "with that any sound",
                number);
    reader->salvaged = false;
    if (!reader->conceal && !reader->repair)
        return problem_set(why, "%s: %s; --conceal saves the frames", reader->in->name, cause.text),
               READ_FAILED;
    report("%s: warning: %s", reader->in->name, cause.text);
    return READ_END;
}

read_result coded_next(coded_reader *reader, bool wanted, bool whole, frame_slot *slot,
                       problem *why) {
    input *in = reader->in;
    const uint8_t *data;
    if (reader->container) {
        const read_result result = next_packet(reader, wanted, slot, why);
        return result != READ_FRAME || !whole || slot->lost ||
                       check_size(reader, &slot->info.shape, why)
                   ? result
                   : READ_FAILED;
    }
    if (reader->salvaged)
        skip_to_header(reader);
    if (!input_peek(in, 1, &data))
        return !input_check(in, why) ? READ_FAILED
               : reader->salvaged    ? end_salvage(reader, slot->number, why)
                                     : READ_END;
    slot->offset = in->position;
    size_t header_size;
    dctile_status status = peek_header(in, 0, &header_size, &slot->info);
    if (!input_check(in, why))
        return READ_FAILED;
    if (status == DCTILE_ERROR_TRUNCATED && input_is_growing(in))
        return READ_END;
    if (status != DCTILE_OK && (reader->conceal || reader->repair) &&
        pass_damage(reader, status, slot))
        return READ_FRAME;
    if (status != DCTILE_OK) {
        problem_set(why, "%s: frame %" PRIu64 ", at offset %" PRIu64 ": %s", in->name, slot->number,
                    slot->offset, dctile_status_text(status));
        return READ_FAILED;
    }
    if (whole && !check_size(reader, &slot->info.shape, why))
        return READ_FAILED;
    return read_frame(reader, header_size, whole, slot, why);
}
