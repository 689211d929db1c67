/* Seeded changes to a frame that its CRCs do not give away. */
#ifndef TESTS_UNIT_MUTATIONS_H
#define TESTS_UNIT_MUTATIONS_H

#include "parts.h"

/* What the format says of a changed frame, where the change alone decides it. */
typedef enum verdict {
    HARMLESS, /* it decodes to the same samples */
    FATAL,    /* it is corrupt */
    OPEN,
} verdict;

typedef struct mutant {
    dctile_bytes frame;
    verdict expected;
    const char *change;
    int slice, stream;
} mutant;

/* Successive values of `kind` take each kind of change in turn. */
mutant mutate(const frame_parts *original, size_t kind, uint32_t *random);

#endif
