/* Strict parsing of the decimal numbers in headers, file names and options. */
#ifndef DCTILE_IO_NUMBERS_H
#define DCTILE_IO_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

/* Takes the digits at *text and moves past them. False if there are none, or they exceed `most`. */
static inline bool take_number(const char **text, uint64_t most, uint64_t *value) {
    const char *start = *text;
    for (*value = 0; **text >= '0' && **text <= '9'; ++*text)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, **text - '0', value))
            return false;
    return *text != start && *value <= most;
}

/* Takes one character, if it is the one wanted. */
static inline bool take_character(const char **text, char wanted) {
    bool found = **text == wanted;
    *text += found;
    return found;
}

#endif
