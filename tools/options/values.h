/* Parsers for the values of options. Each takes the whole text or fails. */
#ifndef DCTILE_OPTIONS_VALUES_H
#define DCTILE_OPTIONS_VALUES_H

#include <dctile.h>
#include <stdbool.h>

bool parse_integer(const char *text, uint64_t least, uint64_t most, uint64_t *value);

/* A whole number above 0, such as 200M or 1.5Ki: k, M, G and T count in thousands, and with an i in
 * 1024s. */
bool parse_amount(const char *text, uint64_t *value);

bool parse_real(const char *text, double least, double most, double *value);

/* The place of the text, from 0, among choices such as "visual|psnr"; -1 if it is none of them. */
int find_choice(const char *text, const char *choices);

/* A code point, by its number or by a name from a list such as "bt709=1|pq=16". */
bool parse_code_point(const char *text, const char *names, uint8_t *code);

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
