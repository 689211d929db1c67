/* The blocking calls as the tests use them. A function that takes no context runs on the reference
 * and on the tested back end, and fails unless the two agree. Options may be NULL throughout. */
#ifndef TESTS_API_CODING_H
#define TESTS_API_CODING_H

#include "canvas.h"

/* Watched bytes after the output, for the programs that run without a sanitizer. */
enum {
    GUARD_BYTES = 64
};

/* What an encode call left behind. */
typedef struct encoded {
    dctile_status status;
    size_t count, capacity;
    uint8_t *output;
    dctile_result *results;
} encoded;

/* What a decode call left behind. */
typedef struct decoded {
    dctile_status status;
    canvas image;
    dctile_result *results;
} decoded;

dctile_encode_options at_quality(float quality);
dctile_encode_options losslessly(void);
dctile_decode_options into_layout(dctile_layout layout);

size_t bound_of(const canvas *image, const dctile_encode_options *options);
dctile_info info_of(dctile_bytes frame);
dctile_format decoded_format(dctile_bytes frame, const dctile_decode_options *options);

/* Room for a call's output and results, all UNTOUCHED. */
encoded encoding_room(size_t count, size_t capacity);
/* Set up for the canvas and code all its frames. These calls may fail. */
encoded try_encode_on(dctile_context *context, const canvas *image,
                      const dctile_encode_options *options, const dctile_controls *controls,
                      size_t capacity);
encoded try_encode(const canvas *image, const dctile_encode_options *options,
                   const dctile_controls *controls, size_t capacity);
/* A copy of a frame that succeeded. */
dctile_bytes frame_at(const encoded *batch, size_t index);
/* Code one frame, which must succeed. */
dctile_bytes encode_on(dctile_context *context, const canvas *image,
                       const dctile_encode_options *options);
dctile_bytes encode(const canvas *image, const dctile_encode_options *options);

/* Decode into padded planes of the given format. These calls may fail. */
decoded try_decode_on(dctile_context *context, const dctile_bytes *frames, size_t count,
                      const dctile_decode_options *options, dctile_format format);
decoded try_decode(const dctile_bytes *frames, size_t count, const dctile_decode_options *options,
                   dctile_format format);
/* Decode one frame, which must succeed. */
canvas decode_on(dctile_context *context, dctile_bytes frame, const dctile_decode_options *options);
canvas decode(dctile_bytes frame, const dctile_decode_options *options);
canvas decode_as(dctile_bytes frame, dctile_layout layout);

/* Encodes, and decodes into the same layout. */
canvas round_trip(const canvas *image, const dctile_encode_options *options);

/* A copy of the frame with one bit inverted. */
dctile_bytes with_flipped_bit(dctile_bytes frame, size_t bit);

void assert_same_bytes(dctile_bytes actual, dctile_bytes expected);
/* Compare the results, and the bytes or samples of each frame that has any. */
void assert_same_encoding(const encoded *actual, const encoded *expected);
void assert_same_decoding(const decoded *actual, const decoded *expected);

#endif
