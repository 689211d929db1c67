/* Nothing is allocated on a frame's word alone: its header's checksum is checked first, and the
 * buffer grows only as bytes arrive. */
#include "coded_reader.h"

#include <errno.h>
#include <inttypes.h>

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

static void pass_damage(coded_reader *reader, dctile_status cause, frame_slot *slot) {
    input *in = reader->in;
    uint8_t start[DCTILE_PEEK_SIZE];
    const uint8_t *peeked;
    const size_t got = input_peek(in, sizeof start, &peeked);
    memcpy(start, peeked, got);
    input_skip(in, 1);
    for (size_t window = 1, place = 1; window && place == window; input_skip(in, place)) {
        const uint8_t *data;
        window = input_peek(in, SEARCH_WINDOW, &data);
        place = find_header(reader, window);
    }
    const uint64_t size = in->position - slot->offset;
    dctile_info next;
    const bool goes_on = coded_look_ahead(reader, &(uint64_t){0}, &next);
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

static read_result read_frame(coded_reader *reader, size_t header_size, bool whole,
                              frame_slot *slot, problem *why) {
    input *in = reader->in;
    uint64_t claimed = slot->info.frame_size, size = read_pieces(reader, header_size, whole, slot);
    if (size < claimed && input_is_growing(in))
        return READ_END;
    if (in->error || (size < claimed && !reader->conceal))
        return input_cut_short(in, slot->number, size, claimed, why), READ_FAILED;
    if (size < claimed)
        report("%s: warning: frame %" PRIu64 " is truncated: it has %" PRIu64 " of its %" PRIu64
               " bytes",
               in->name, slot->number, size, claimed);
    /* Again, so that the metadata points into the slot. */
    dctile_read_info(slot->coded.data, slot->coded.size, &slot->info);
    reader->previous = slot->info;
    return READ_FRAME;
}

read_result coded_next(coded_reader *reader, bool whole, frame_slot *slot, problem *why) {
    input *in = reader->in;
    const uint8_t *data;
    if (!input_peek(in, 1, &data))
        return input_check(in, why) ? READ_END : READ_FAILED;
    slot->offset = in->position;
    size_t header_size;
    dctile_status status = peek_header(in, 0, &header_size, &slot->info);
    if (!input_check(in, why))
        return READ_FAILED;
    if (status == DCTILE_ERROR_TRUNCATED && input_is_growing(in))
        return READ_END;
    if (status != DCTILE_OK && reader->conceal) {
        pass_damage(reader, status, slot);
        return READ_FRAME;
    }
    if (status != DCTILE_OK) {
        problem_set(why, "%s: frame %" PRIu64 ", at offset %" PRIu64 ": %s", in->name, slot->number,
                    slot->offset, dctile_status_text(status));
        return READ_FAILED;
    }
    const dctile_shape *shape = &slot->info.shape;
    if (whole &&
        !check_picture_size(in->name, shape->width, shape->height, reader->max_pixels, why))
        return READ_FAILED;
    return read_frame(reader, header_size, whole, slot, why);
}
