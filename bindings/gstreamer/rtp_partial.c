/* The records lie in a balanced tree, so no choice of indices makes a packet slow. */
#include "rtp_partial.h"

typedef struct stored_record {
    gsize size;
    guint8 data[];
} stored_record;

static gint compare_indices(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused) {
    return (gint)GPOINTER_TO_UINT(a) - (gint)GPOINTER_TO_UINT(b);
}

static gpointer key_of(guint index) {
    return GUINT_TO_POINTER(index); // NOLINT(performance-no-int-to-ptr): GLib's way with integers
}

void partial_init(partial_frame *self, const payload_label *label) {
    *self = (partial_frame){.pieces = label->pieces,
                            .groups = label->groups,
                            .records = g_tree_new_full(compare_indices, NULL, NULL, g_free),
                            .header = DCTILE_ERROR_TRUNCATED};
}

void partial_clear(partial_frame *self) {
    g_tree_unref(self->records);
}

/* It is empty if it is missing. */
static dctile_bytes find_record(const partial_frame *self, guint index) {
    const stored_record *found = g_tree_lookup(self->records, key_of(index));
    return found ? (dctile_bytes){found->data, found->size} : (dctile_bytes){0};
}

static void store_record(partial_frame *self, guint index, dctile_bytes record) {
    stored_record *copy = g_malloc(sizeof *copy + record.size);
    copy->size = record.size;
    memcpy(copy->data, record.data, record.size);
    g_tree_insert(self->records, key_of(index), copy);
    self->held += record.size + RECORD_OVERHEAD;
    self->present += index < self->pieces;
}

/* Restores a piece if it is all that its group lacks. */
static void repair_group(partial_frame *self, guint group) {
    const guint last = self->pieces + self->groups - 1;
    const dctile_bytes parity = find_record(self, last - (last - group) % self->groups);
    if (!parity.size)
        return;
    guint missing = 0, lost = 0;
    for (guint i = group; i < self->pieces; i += self->groups) {
        const gsize size = find_record(self, i).size;
        if (size > parity.size)
            return; /* this is no parity of that piece */
        missing += !size;
        lost = size ? lost : i;
    }
    if (missing != 1)
        return;
    g_autofree guint8 *sum = g_malloc0(parity.size);
    add_to_parity(parity, sum);
    for (guint i = group; i < self->pieces; i += self->groups)
        add_to_parity(find_record(self, i), sum);
    const gsize length = read_record((dctile_bytes){sum, parity.size}).bytes.size;
    if (length) {
        store_record(self, lost, (dctile_bytes){sum, PLACE_BYTES + length});
        self->repaired++;
    }
}

/* Reads the header as soon as all its pieces are there. Each is looked at once on the way. */
static void follow_header(partial_frame *self) {
    const dctile_bytes first = find_record(self, 0);
    if (self->header != DCTILE_ERROR_TRUNCATED || !first.size)
        return;
    const dctile_bytes start = read_record(first).bytes;
    size_t size;
    const dctile_status status = dctile_peek(start.data, start.size, &size, NULL);
    if (status != DCTILE_OK) {
        self->header = status;
        return;
    }
    for (; self->leading_bytes < size; self->leading++) {
        const dctile_bytes next = find_record(self, self->leading);
        if (!next.size || self->leading == self->pieces ||
            read_record(next).offset != self->leading_bytes)
            return;
        self->leading_bytes += next.size - PLACE_BYTES;
    }
    guint8 *header = g_malloc(self->leading_bytes);
    for (guint i = 0; i < self->leading; i++) {
        const frame_piece piece = read_record(find_record(self, i));
        memcpy(header + piece.offset, piece.bytes.data, piece.bytes.size);
    }
    dctile_info info = dctile_info_default();
    self->header = dctile_read_info(header, size, &info);
    self->size = info.frame_size;
    g_free(header);
    if (self->header == DCTILE_OK && self->leading_bytes > self->size)
        self->header = DCTILE_ERROR_CORRUPT; /* its last piece runs past the frame */
}

void partial_add(partial_frame *self, guint index, dctile_bytes record) {
    if (find_record(self, index).size)
        return;
    store_record(self, index, record);
    if (self->groups)
        repair_group(self, index % self->groups);
    follow_header(self);
}

typedef struct joining {
    const partial_frame *frame;
    guint8 *data;
    guint64 end; /* of the last piece that was placed */
} joining;

/* The pieces come by index. One that overlaps an earlier one is passed over, so nothing can replace
 * the header that was checked. */
static gboolean place_piece(gpointer key, gpointer value, gpointer user) {
    joining *work = user;
    const stored_record *record = value;
    if (GPOINTER_TO_UINT(key) >= work->frame->pieces)
        return TRUE; /* the rest is parity */
    const frame_piece piece = read_record((dctile_bytes){record->data, record->size});
    const guint64 end = (guint64)piece.offset + piece.bytes.size;
    if (piece.offset >= work->end && end <= work->frame->size) {
        memcpy(work->data + piece.offset, piece.bytes.data, piece.bytes.size);
        work->end = end;
    }
    return FALSE;
}

guint8 *partial_join(const partial_frame *self) {
    joining work = {.frame = self, .data = g_malloc0(self->size)};
    g_tree_foreach(self->records, place_piece, &work);
    return work.data;
}
