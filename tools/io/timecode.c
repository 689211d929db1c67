/* A second has the rate's nearest whole number of frames. Drop-frame counting passes over two
 * numbers in 30 at the start of each minute but every tenth, which keeps 29.97 near the clock. */
#include "timecode.h"

#include "numbers.h"

#include <stdio.h>

enum {
    MOST_FRAMES = 256, /* a second */
    DAY_MINUTES = 24 * 60,
};

static bool take_part(const char **text, uint64_t most, uint8_t *part) {
    uint64_t value = 0;
    const bool good = take_number(text, most, &value);
    *part = (uint8_t)value;
    return good;
}

bool timecode_parse(const char *text, dctile_timecode *time) {
    dctile_timecode found = {.present = 1};
    if (!take_part(&text, 23, &found.hours) || !take_character(&text, ':') ||
        !take_part(&text, 59, &found.minutes) || !take_character(&text, ':') ||
        !take_part(&text, 59, &found.seconds))
        return false;
    found.drop_frame = take_character(&text, ';') || take_character(&text, '.');
    if ((!found.drop_frame && !take_character(&text, ':')) ||
        !take_part(&text, MOST_FRAMES - 1, &found.frames) || *text)
        return false;
    *time = found;
    return true;
}

timecode_text timecode_spell(dctile_timecode time) {
    timecode_text result = {""};
    if (time.present)
        snprintf(result.text, sizeof result.text, "%02u:%02u:%02u%c%02u", time.hours, time.minutes,
                 time.seconds, time.drop_frame ? ';' : ':', time.frames);
    return result;
}

static uint64_t whole_rate(dctile_ratio rate) {
    return rate.numerator ? ((uint64_t)rate.numerator + rate.denominator / 2) / rate.denominator
                          : 0;
}

bool timecode_suits(dctile_timecode time, dctile_ratio rate) {
    const uint64_t second = whole_rate(rate);
    return time.present && time.frames < second && second <= MOST_FRAMES &&
           (!time.drop_frame || second % 30 == 0);
}

dctile_timecode timecode_after(dctile_timecode time, dctile_ratio rate, uint64_t frames) {
    const uint64_t second = whole_rate(rate);
    if (!second || !timecode_suits(time, rate))
        return (dctile_timecode){0};
    const uint64_t dropped = time.drop_frame ? second / 15 : 0, minute = 60 * second - dropped;
    const uint64_t ten = 10 * minute + dropped, day = DAY_MINUTES / 10 * ten;
    const uint64_t minutes = 60 * (uint64_t)time.hours + time.minutes;
    const uint64_t count = (minutes * minute + minutes / 10 * dropped + time.seconds * second +
                            time.frames + frames % day) %
                           day;
    const uint64_t rest = count % ten,
                   short_minutes = rest < dropped ? 0 : (rest - dropped) / minute;
    const uint64_t label = count + dropped * (9 * (count / ten) + short_minutes);
    time.frames = (uint8_t)(label % second);
    time.seconds = (uint8_t)(label / second % 60);
    time.minutes = (uint8_t)(label / second / 60 % 60);
    time.hours = (uint8_t)(label / second / 3600);
    return time;
}
