/* Writing and checking the fields of a payload. All are big-endian, as is usual in RTP. */
#include "rtp_payload.h"

typedef struct field {
    guint at, bytes;
} field;

/* Those of the label, and those of the record. */
static const field VERSION = {0, 1}, NUMBER = {1, 2}, PIECES = {3, 3}, GROUPS = {6, 2},
                   INDEX = {8, 3};
static const field OFFSET = {0, 4}, LENGTH = {4, 2};

enum {
    PAYLOAD_VERSION = 1
};

static void put(guint8 *data, field where, guint32 value) {
    for (guint i = where.bytes; i-- > 0; value >>= 8)
        data[where.at + i] = (guint8)value;
}

static guint32 get(const guint8 *data, field where) {
    guint32 value = 0;
    for (guint i = 0; i < where.bytes; i++)
        value = value << 8 | data[where.at + i];
    return value;
}

void write_label(const payload_label *label, guint8 *payload) {
    put(payload, VERSION, PAYLOAD_VERSION);
    put(payload, NUMBER, label->number);
    put(payload, PIECES, label->pieces);
    put(payload, GROUPS, label->groups);
    put(payload, INDEX, label->index);
}

void write_record(frame_piece piece, guint8 *record) {
    put(record, OFFSET, piece.offset);
    put(record, LENGTH, piece.bytes.size);
    memcpy(record + PLACE_BYTES, piece.bytes.data, piece.bytes.size);
}

void add_to_parity(dctile_bytes record, guint8 *sum) {
    for (gsize i = 0; i < record.size; i++)
        sum[i] ^= record.data[i];
}

frame_piece read_record(dctile_bytes record) {
    const gsize length = get(record.data, LENGTH);
    return (frame_piece){
        get(record.data, OFFSET),
        {record.data + PLACE_BYTES, length <= record.size - PLACE_BYTES ? length : 0}};
}

gboolean read_payload(dctile_bytes payload, payload_label *label, dctile_bytes *record) {
    if (payload.size <= LABEL_BYTES + PLACE_BYTES ||
        payload.size > LABEL_BYTES + PLACE_BYTES + MAX_PIECE_BYTES ||
        get(payload.data, VERSION) != PAYLOAD_VERSION)
        return FALSE;
    *label = (payload_label){.number = get(payload.data, NUMBER),
                             .pieces = get(payload.data, PIECES),
                             .groups = get(payload.data, GROUPS),
                             .index = get(payload.data, INDEX)};
    *record = (dctile_bytes){payload.data + LABEL_BYTES, payload.size - LABEL_BYTES};
    if (label->index >= label->pieces + label->groups || label->groups > label->pieces ||
        (label->groups && label->pieces > label->groups * MAX_GROUP_PIECES))
        return FALSE;
    return label->index >= label->pieces ||
           read_record(*record).bytes.size == record->size - PLACE_BYTES;
}
