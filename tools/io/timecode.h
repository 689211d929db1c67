/* SMPTE timecodes: their text, and counting on from one. */
#ifndef DCTILE_IO_TIMECODE_H
#define DCTILE_IO_TIMECODE_H

#include <dctile.h>
#include <stdbool.h>

typedef struct timecode_text {
    char text[20];
} timecode_text;

/* HH:MM:SS:FF, with a semicolon or a dot before the frames for drop-frame counting. */
bool timecode_parse(const char *text, dctile_timecode *time);

/* Empty if it is not present. */
timecode_text timecode_spell(dctile_timecode time);

/* Whether a clip of this rate has such a timecode. */
bool timecode_suits(dctile_timecode time, dctile_ratio rate);

/* The timecode so many frames later, round the clock. Not present unless it suits the rate. */
dctile_timecode timecode_after(dctile_timecode time, dctile_ratio rate, uint64_t frames);

#endif
