/* Ranges of whole numbers. */
#ifndef DCTILE_BASE_SPAN_H
#define DCTILE_BASE_SPAN_H

#include "base/portable.h"

/* From `begin` to before `end`. */
typedef struct span {
    int begin, end;
} span;

SHARED span make_span(int begin, int end) {
    const span result = {begin, end};
    return result;
}

SHARED int span_length(span of) {
    return of.end - of.begin;
}

SHARED span span_overlap(span a, span b) {
    return make_span(max_int(a.begin, b.begin), min_int(a.end, b.end));
}

/* Divides by 2^shift, rounding up. */
SHARED int shift_up(int x, int shift) {
    return (x + (1 << shift) - 1) >> shift;
}

#endif
