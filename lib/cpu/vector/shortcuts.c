/* Builds the vector stages' tables from the core's rules. */
#include "cpu/vector/vector.h"

static void list_places(const tables *rules, shortcuts *result) {
    for (int position = 0; position < TILE_AREA; position++)
        for (int scan = 0; scan < SCANS; scan++)
            for (int size = 0; size < SIZES; size++) {
                const uint32_t entry = rules->scan[scan][size][position];
                const int place = scan_x(entry) * TILE + scan_y(entry);
                result->destination[scan][size][position] = (destination){
                    inverse_norm(size, scan_zeros(entry)), (uint16_t)place,
                    (uint8_t)scan_band(entry), (uint8_t)(1 << scan_y(entry) / THIN_ROWS)};
                result->position[scan][size][place] = (uint16_t)position;
            }
}

void dcti_make_shortcuts(const tables *rules, shortcuts *result) {
    memset(result, 0, sizeof *result);
    list_places(rules, result);
    for (int marks = 0; marks < 1 << GROUP; marks++)
        for (int bit = 0, found = 0; bit < GROUP; bit++)
            if (marks >> bit & 1)
                result->marked_lanes[marks][found++] = (uint8_t)bit;
    for (uint32_t run = 0; run < COMMON_TOKENS; run++)
        for (uint32_t pair = 0; pair < COMMON_TOKENS; pair++) {
            const coded_value token = code_token(run, pair);
            result->token[run * COMMON_TOKENS + pair] = (short_token){
                (uint16_t)token.raw.bits, (uint8_t)token.raw.length, (uint8_t)token.symbol};
        }
    for (int lossless = 0; lossless < 2; lossless++)
        for (int size = 0; size < SIZES; size++)
            for (int count = 0; count <= cells_of(size) * CELL_AREA; count++)
                result->contexts[lossless][size][count] =
                    (uint16_t)block_contexts((uint32_t)count, size, lossless);
}
