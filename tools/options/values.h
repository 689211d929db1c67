/* Parsers for the values of options. Each takes the whole text or fails. */
#ifndef DCTILE_OPTIONS_VALUES_H
#define DCTILE_OPTIONS_VALUES_H

#include <dctile.h>
#include <stdbool.h>

bool parse_integer(const char *text, uint64_t least, uint64_t most, uint64_t *value);
bool parse_real(const char *text, double least, double most, double *value);

/* The place of the text, from 0, among choices such as "visual|psnr"; -1 if it is none of them. */
int find_choice(const char *text, const char *choices);

/* WxH */
bool parse_size(const char *text, uint32_t *width, uint32_t *height);

/* WxH+X+Y */
bool parse_region(const char *text, dctile_region *region);

/* A:B, A:, :B, or A for one frame. The range is not empty. */
bool parse_frames(const char *text, uint64_t *first, uint64_t *end);

/* N, N/D or N:D */
bool parse_rate(const char *text, dctile_ratio *rate);

/* Block sizes with commas between them. */
bool parse_blocks(const char *text, unsigned *blocks);

#endif
