/* A look at a deep frame's samples before it is coded: whether they all fit the depth, and how much
 * of 16 bits they really use. A survey is made of minima and maxima, so its parts merge in any
 * order. */
#ifndef DCTILE_CORE_SURVEY_H
#define DCTILE_CORE_SURVEY_H

#include "format/grid.h"

/* What is wanted of each channel. */
typedef struct survey_rules {
    uint16_t forbidden[MAX_PLANES]; /* bits of a stored word */
    int ranged;                     /* so many channels count for the range */
    int colours;                    /* and so many of those are not alpha */
    int has_marks;                  /* 0 and 65535 may mark samples, and not be black and white */
    int from_zero;                  /* Y'CbCr, whose scale shows in where its chroma lies */
} survey_rules;

SHARED bool is_surveyed(const survey_rules *rules, int c) {
    return c < rules->ranged || rules->forbidden[c];
}

SHARED bool needs_survey(const survey_rules *rules) {
    return is_surveyed(rules, 0) || is_surveyed(rules, 1) || is_surveyed(rules, MAX_PLANES - 1);
}

/* Each member only ever rises from 0, so minima are held as their distance below 65535.
 *
 * Depth maps and scans mark missing or saturated samples with 0 and 65535, which say nothing of the
 * range of the others. Adding 1 before a maximum is taken wraps them to 0, and leaves them out of
 * the two `inner` members. */
typedef struct survey {
    uint16_t bits; /* of any word */
    uint16_t top, bottom, inner_top, inner_bottom;
} survey;

SHARED uint16_t max_u16(uint16_t a, uint16_t b) {
    return a > b ? a : b;
}

SHARED survey survey_of_word(uint16_t word) {
    const survey own = {word, word, (uint16_t)~word, (uint16_t)(word + 1), (uint16_t)(~word + 1)};
    return own;
}

SHARED survey merge_surveys(survey a, survey b) {
    const survey both = {(uint16_t)(a.bits | b.bits), max_u16(a.top, b.top),
                         max_u16(a.bottom, b.bottom), max_u16(a.inner_top, b.inner_top),
                         max_u16(a.inner_bottom, b.inner_bottom)};
    return both;
}

/* Keeps what the rules want of the survey of channel c. */
SHARED survey relevant_part(const survey_rules *rules, int c, survey of) {
    of.bits &= rules->forbidden[c];
    if (c >= rules->colours)
        of.inner_top = of.inner_bottom = 0;
    if (c >= rules->ranged)
        of.top = of.bottom = 0;
    return of;
}

SHARED int whole_extent(survey found) {
    return found.top - (UINT16_MAX - found.bottom);
}

/* The depth that the samples have in effect, 8 to 16. An eighth of their extent is forgiven, or the
 * ringing of one generation would make the next twice as coarse. */
SHARED int used_bits(const survey_rules *rules, survey found) {
    const int inner = found.inner_top - 1 - (UINT16_MAX - (found.inner_bottom - 1));
    const int extent = rules->has_marks && inner >= 0 ? inner : whole_extent(found);
    return max_int(bit_length((uint32_t)(rules->from_zero ? found.top : extent - extent / 8)), 8);
}

#endif
