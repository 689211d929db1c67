/* A length counts only when the header's checksum has vouched for it, and even then the bytes asked
 * for grow by steps, so that memory follows the bytes that exist. */
#include "splitter.h"

enum {
    GROWTH = 16
};

static dctile_status search_between(dctile_search *search, dctile_bytes bytes, gsize from,
                                    gsize to) {
    search->at = from;
    search->end = to;
    return dctile_find_frame(bytes.data, bytes.size, search);
}

/* The first place in from..to - 1 where a good header begins, or else `to`. If `hopeful`, one that
 * the end of the bytes cuts short counts too. */
static gsize find_header(dctile_search *search, dctile_bytes bytes, gsize from, gsize to,
                         gboolean hopeful) {
    while (search_between(search, bytes, from, to) == DCTILE_ERROR_TRUNCATED && !hopeful)
        from = search->at + 1;
    return search->at;
}

static piece ask_for(guint64 wanted, dctile_bytes bytes) {
    return (piece){.kind = PIECE_UNKNOWN, .size = MIN(wanted, (guint64)GROWTH * bytes.size)};
}

/* Where bytes were repeated, the last slices lie past the frame's claimed end, but before the next
 * header. A frame whose slices are all in place waits for nothing. */
static piece add_displaced(dctile_search *search, dctile_bytes bytes, gboolean last, piece frame) {
    const gsize reach = MIN(2 * frame.size, bytes.size);
    size_t extent = 0;
    if (dctile_frame_extent(bytes.data, frame.size, &extent) == DCTILE_OK)
        return frame;
    const gsize end = find_header(search, bytes, frame.size, reach, FALSE);
    if (dctile_frame_extent(bytes.data, end, &extent) != DCTILE_OK && end == bytes.size &&
        end < 2 * frame.size && !last)
        return ask_for(end + frame.size / GROWTH + 1, bytes);
    frame.size = MAX(frame.size, extent);
    return frame;
}

piece split(dctile_search *search, dctile_bytes bytes, gboolean last, gsize lookahead) {
    const dctile_status status = search_between(search, bytes, 0, 1);
    if (status == DCTILE_ERROR_TRUNCATED && !last)
        return ask_for(search->needed, bytes);
    if (status != DCTILE_OK)
        return (piece){.kind = PIECE_DAMAGE,
                       .size = find_header(search, bytes, 1, bytes.size, !last)};
    piece found = {.kind = PIECE_FRAME, .info = dctile_info_default()};
    size_t header_size = 0;
    dctile_peek(bytes.data, bytes.size, &header_size, NULL);
    dctile_read_info(bytes.data, bytes.size, &found.info);
    /* Where bytes were lost, the next header comes early. */
    const gsize present = MIN(found.info.frame_size, bytes.size);
    const guint64 wanted = found.info.frame_size + lookahead;
    found.size = find_header(search, bytes, header_size, present, FALSE);
    if (found.size == present && bytes.size < wanted && !last)
        return ask_for(wanted, bytes);
    return found.size == found.info.frame_size ? add_displaced(search, bytes, last, found) : found;
}
