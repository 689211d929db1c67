/* The format's rules in the form of tables. Each context builds its own; they never change. */
#ifndef DCTILE_CORE_TABLES_H
#define DCTILE_CORE_TABLES_H

#include "core/deflate.h"
#include "core/tokens.h"

typedef struct tables {
    /* scan_entry() of each position, were all blocks of one size. */
    uint16_t scan[SCANS][SIZES][TILE_AREA];
    uint32_t token[256];
    uint8_t length_code[1 << MAX_LENGTH_CODE_BITS];
} tables;

#ifndef __cplusplus
void dcti_make_tables(tables *result);
#endif

#endif
