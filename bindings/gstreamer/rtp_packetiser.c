/* Cuts a frame at its slices, and adds what lets a receiver bear a loss: parity, and copies of the
 * frame's header, without which no slice decodes. */
#include "rtp_packetiser.h"

/* The offsets at which the pieces begin, and then the frame's size, or fewer once they are too
 * many. `ends` are those of the frame's parts: its header and each slice. Parts share a piece only
 * if they lie in it whole, so a lost piece spoils no slice that could have been spared. */
static GArray *find_cuts(const uint64_t *ends, guint parts, gsize room) {
    GArray *cuts = g_array_new(FALSE, FALSE, sizeof(guint32));
    guint32 at = 0;
    g_array_append_val(cuts, at);
    for (guint part = 0; part < parts; part++) {
        while (part + 1 < parts && ends[part + 1] - at <= room)
            part++;
        while (at < ends[part] && cuts->len <= MAX_PIECES + 1) {
            at += MIN(room, ends[part] - at);
            g_array_append_val(cuts, at);
        }
    }
    return cuts;
}

static GBytes *make_piece(dctile_bytes frame, const GArray *cuts, const payload_label *label) {
    const guint32 *cut = &g_array_index(cuts, guint32, label->index);
    const frame_piece piece = {cut[0], {frame.data + cut[0], cut[1] - cut[0]}};
    const gsize size = LABEL_BYTES + PLACE_BYTES + piece.bytes.size;
    guint8 *payload = g_malloc(size);
    write_label(label, payload);
    write_record(piece, payload + LABEL_BYTES);
    return g_bytes_new_take(payload, size);
}

/* A group's pieces lie far apart, so a burst of losses takes one from each of many groups. */
static GBytes *make_parity(GBytes *const *pieces, const payload_label *label) {
    const guint group = label->index % label->groups;
    gsize longest = LABEL_BYTES;
    for (guint i = group; i < label->pieces; i += label->groups)
        longest = MAX(longest, g_bytes_get_size(pieces[i]));
    guint8 *payload = g_malloc0(longest);
    write_label(label, payload);
    for (guint i = group; i < label->pieces; i += label->groups) {
        gsize size;
        const guint8 *piece = g_bytes_get_data(pieces[i], &size);
        add_to_parity((dctile_bytes){piece + LABEL_BYTES, size - LABEL_BYTES},
                      payload + LABEL_BYTES);
    }
    return g_bytes_new_take(payload, longest);
}

/* The header goes again at the end. If it is one piece, and so cheap, it also goes halfway. */
static void repeat_header(const GArray *cuts, uint64_t header_size, GPtrArray *payloads) {
    const guint pieces = cuts->len - 1;
    for (guint i = 0; g_array_index(cuts, guint32, i) < header_size; i++)
        g_ptr_array_add(payloads, g_bytes_ref(payloads->pdata[i]));
    if (pieces > 1 && g_array_index(cuts, guint32, 1) >= header_size)
        g_ptr_array_insert(payloads, (gint)(pieces / 2 + 1), g_bytes_ref(payloads->pdata[0]));
}

const char *packetise(dctile_bytes frame, guint16 number, packet_options options,
                      GPtrArray *payloads) {
    dctile_info info = dctile_info_default();
    const dctile_status status = dctile_read_info(frame.data, frame.size, &info);
    if (status != DCTILE_OK)
        return dctile_status_text(status);
    if (frame.size < info.frame_size)
        return dctile_status_text(DCTILE_ERROR_TRUNCATED);
    if (frame.size > info.frame_size)
        return "its buffer holds more than a frame; put dctileparse first";
    if (frame.size > G_MAXUINT32)
        return "it has 4 GiB or more";

    const guint parts = info.slices + 1;
    g_autofree uint64_t *ends = g_new(uint64_t, parts);
    dctile_locate_slices(frame.data, frame.size, ends, parts);
    const gsize room = MIN(options.payload_bytes - LABEL_BYTES - PLACE_BYTES, MAX_PIECE_BYTES);
    g_autoptr(GArray) cuts = find_cuts(ends, parts, room);
    payload_label label = {.number = number, .pieces = cuts->len - 1};
    if (label.pieces > MAX_PIECES)
        return "it takes too many packets; raise mtu";
    if (options.group_pieces)
        label.groups = MIN((label.pieces - 1) / options.group_pieces + 1, MAX_GROUPS);

    for (; label.index < label.pieces; label.index++)
        g_ptr_array_add(payloads, make_piece(frame, cuts, &label));
    for (; label.index < label.pieces + label.groups; label.index++)
        g_ptr_array_add(payloads, make_parity((GBytes *const *)payloads->pdata, &label));
    repeat_header(cuts, ends[0], payloads);
    return NULL;
}
