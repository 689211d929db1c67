/* Turns the text of an option's value into numbers. */
#include "values.h"

#include "tools/io/numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

bool parse_integer(const char *text, uint64_t least, uint64_t most, uint64_t *value) {
    return take_number(&text, most, value) && !*text && *value >= least;
}

bool parse_real(const char *text, double least, double most, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && *value >= least && *value <= most;
}

bool parse_amount(const char *text, uint64_t *value) {
    static const char prefixes[] = "kmgt";
    if (parse_integer(text, 1, UINT64_MAX, value))
        return true;
    const char *end = text + strspn(text, "0123456789.");
    const char *prefix = *end ? strchr(prefixes, tolower((unsigned char)*end)) : NULL;
    char *parsed;
    const double number = strtod(text, &parsed);
    if (!prefix || parsed != end || (end[1] && strcmp(end + 1, "i") != 0))
        return false;
    const double amount =
        round(number * pow(end[1] ? 1024 : 1000, (double)(prefix - prefixes + 1)));
    *value = amount < 0x1p64 ? (uint64_t)amount : 0;
    return *value > 0;
}

bool parse_code_point(const char *text, const char *names, uint8_t *code) {
    uint64_t value = 0;
    const size_t length = strlen(text);
    for (const char *name = names; name && !value; name = strchr(name, '|')) {
        name += *name == '|';
        if (!strncasecmp(name, text, length) && name[length] == '=')
            value = strtoul(name + length + 1, NULL, 10);
    }
    const bool good = value || parse_integer(text, 1, UINT8_MAX, &value);
    *code = (uint8_t)value;
    return good;
}

int find_choice(const char *text, const char *choices) {
    for (int place = 0; *choices; place++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(text) && !strncasecmp(text, choices, length))
            return place;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

static bool take_side(const char **text, uint32_t *side) {
    uint64_t value;
    bool good = take_number(text, DCTILE_MAX_SIDE, &value);
    *side = (uint32_t)value;
    return good;
}

static bool take_size(const char **text, uint32_t *width, uint32_t *height) {
    return take_side(text, width) && (take_character(text, 'x') || take_character(text, 'X')) &&
           take_side(text, height) && *width && *height;
}

bool parse_size(const char *text, uint32_t *width, uint32_t *height) {
    return take_size(&text, width, height) && !*text;
}

bool parse_region(const char *text, dctile_region *region) {
    return take_size(&text, &region->width, &region->height) && take_character(&text, '+') &&
           take_side(&text, &region->x) && take_character(&text, '+') &&
           take_side(&text, &region->y) && !*text;
}

bool parse_frames(const char *text, uint64_t *first, uint64_t *end) {
    *first = 0;
    *end = UINT64_MAX;
    if (*text != ':' && !take_number(&text, INT64_MAX, first))
        return false;
    if (!take_character(&text, ':'))
        *end = *first + 1;
    else if (*text && !take_number(&text, INT64_MAX, end))
        return false;
    return !*text && *first < *end;
}

bool parse_rate(const char *text, dctile_ratio *rate) {
    uint64_t over, under = 1;
    if (!take_number(&text, UINT32_MAX, &over))
        return false;
    if ((take_character(&text, '/') || take_character(&text, ':')) &&
        !take_number(&text, UINT32_MAX, &under))
        return false;
    *rate = (dctile_ratio){(uint32_t)over, (uint32_t)under};
    return !*text && over && under;
}

bool parse_blocks(const char *text, unsigned *blocks) {
    *blocks = 0;
    do {
        uint64_t size;
        if (!take_number(&text, 32, &size) || (size != 8 && size != 16 && size != 32))
            return false;
        *blocks |= size;
    } while (take_character(&text, ','));
    return !*text;
}
