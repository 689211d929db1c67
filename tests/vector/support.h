/* What the tests of the vector stages share: seeded chance, and the two tables of stages. */
#ifndef TESTS_VECTOR_SUPPORT_H
#define TESTS_VECTOR_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "api/context.h"
#include "cpu/context.h"
#include "cpu/reference/reference.h"

/* Tests keep what each side makes in arrays of two. */
enum {
    REFERENCE,
    VECTOR,
    SIDES
};

extern const cpu_stages *stages[SIDES];
extern dctile_context *context; /* of the vector side */

/* From `low` to `high`, both included. Every test begins with the same seed. */
int between(int low, int high);
bool one_in(int odds);
/* Below 2^bits, with every length as likely, and often the largest of its length. */
uint32_t of_any_length(int bits);
/* Up to `reach` either way, and often at an end or halfway between whole numbers. */
float any_float(float reach);

/* Exactly so many bytes of noise, so that a sanitizer sees any access beyond them. */
void *noise(size_t bytes);
void *copy_of(const void *data, size_t bytes);

dctile_format any_format(int longest_side);

/* Two frames of noise, with an odd pitch or none and no room after the last row. */
typedef struct canvas {
    pixel_planes planes;
    size_t bytes[4];
    surface samples;
} canvas;

canvas make_canvas(const dctile_format *format);
void free_canvas(canvas *picture);

/* A job with the context's tables and nothing else. */
frame_job blank_job(const frame_grid *grid);
unit_list make_units(byte_buffer *buffer, int count);
/* Any mode and offset, from no pairs to a full tile, and levels up to the largest. */
unit_head any_unit(uint32_t *pairs);
void assert_same_units(const unit_list *units, int count);

#define FOR_SIDES(side) for (int side = 0; side < SIDES; side++) // NOLINT(bugprone-macro-*)

void analysis_gives_the_same_units(void **state);
void synthesis_gives_the_same_samples(void **state);
void restoring_gives_the_same_samples(void **state);
void the_filter_gives_the_same_samples(void **state);
void the_transform_gives_the_same_bits(void **state);
void delivery_writes_and_measures_the_same_pixels(void **state);
void tokens_are_written_and_read_alike(void **state);
void wrong_tokens_are_refused_alike(void **state);
void streams_are_written_and_read_alike(void **state);
void wrong_streams_are_refused_alike(void **state);
void a_stream_that_ends_early_is_refused(void **state);
void a_stream_with_spare_bits_is_refused(void **state);
void phases_wait_for_neighbours_and_keep_to_their_number(void **state);
void frames_share_the_threads_with_their_slices(void **state);
void claims_keep_within_the_limit(void **state);
void the_default_is_a_thread_for_each_allowed_processor(void **state);

#endif
