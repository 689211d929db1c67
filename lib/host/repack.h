/* Packing a frame's streams again, on the host: by zlib for size, or indexed for the GPU. */
#ifndef DCTILE_HOST_REPACK_H
#define DCTILE_HOST_REPACK_H

#include "base/buffer.h"
#include "core/tables.h"

/* Writes the same picture, with an index to every stream, to `out`, whose data the caller frees. A
 * damaged slice stays damaged in the same way, and a frame that was cut short stays so. Fails only
 * if the header is bad or memory runs out. */
dctile_status dcti_index_streams(const tables *rules, dctile_bytes frame, bool searches,
                                 byte_buffer *out);

/* The same by zlib, for a frame that is not needed afterwards: its memory goes as it is read. */
dctile_status dcti_pack_by_zlib(const tables *rules, uint8_t *frame, size_t size, byte_buffer *out);

/* About the most that either takes beside the frame. */
size_t dcti_repack_bytes(const frame_grid *grid, int slice_rows);

#endif
