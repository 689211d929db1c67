/* Between symbols and a stream section, in the plainest way. */
#ifndef DCTILE_HOST_STREAMS_H
#define DCTILE_HOST_STREAMS_H

#include "core/tables.h"

/* Returns the section's size, at most stream_bound(). */
uint32_t dcti_host_deflate(const uint8_t *symbols, uint32_t count, int index_shift, uint8_t *out);

typedef dctile_status inflater(const tables *rules, const uint8_t *data, const section *entry,
                               int index_shift, uint8_t *symbols);
inflater dcti_host_inflate;

#endif
