/* The stages between symbols and a stream section. The reference reads with zlib. */
#include "support.h"

typedef struct stream {
    uint8_t *data;
    section entry;
    int index_shift;
} stream;

/* From one symbol to all, even or so skewed that the longest codes are cut short. */
static uint8_t *any_symbols(uint32_t count) {
    uint8_t *symbols = noise(count);
    const int kind = between(0, 3), first = between(0, 255), apart = between(1, 40);
    const int odds = between(2, 12);
    for (uint32_t i = 0; i < count && kind > 0; i++) {
        int rank = 0;
        while (kind > 1 && !one_in(kind == 2 ? 2 : odds))
            rank++;
        symbols[i] = (uint8_t)(kind > 1 ? first + rank * apart : UINT8_MAX - one_in(2000));
    }
    return symbols;
}

static stream deflate_alike(const uint8_t *symbols, uint32_t count, int index_shift) {
    uint8_t *data[SIDES];
    uint32_t bytes[SIDES];
    FOR_SIDES (side) {
        data[side] = noise(deflate_room(count));
        bytes[side] = stages[side]->deflate(symbols, count, index_shift, data[side]);
    }
    assert_int_equal(bytes[VECTOR], bytes[REFERENCE]);
    assert_memory_equal(data[VECTOR], data[REFERENCE], bytes[REFERENCE]);
    free(data[VECTOR]);
    return (stream){data[REFERENCE], {.bytes = bytes[REFERENCE], .symbols = count}, index_shift};
}

/* True if both sides take the stream. They read a copy that ends where it ends. */
static bool inflate_alike(stream in) {
    uint8_t *data = copy_of(in.data, in.entry.bytes), *symbols[SIDES];
    dctile_status status[SIDES];
    FOR_SIDES (side) {
        symbols[side] = noise(in.entry.symbols);
        status[side] =
            stages[side]->inflate(&context->tables, data, &in.entry, in.index_shift, symbols[side]);
    }
    assert_int_equal(status[VECTOR], status[REFERENCE]);
    if (status[REFERENCE] == DCTILE_OK)
        assert_memory_equal(symbols[VECTOR], symbols[REFERENCE], in.entry.symbols);
    FOR_SIDES (side)
        free(symbols[side]);
    free(data);
    return status[REFERENCE] == DCTILE_OK;
}

static stream any_stream(int most_chunks) {
    const int index_shift = between(MIN_INDEX_SHIFT, MAX_INDEX_SHIFT);
    const int whole = between(0, most_chunks) << index_shift;
    const int rest = one_in(2) ? between(-1, 1) : between(0, 1 << index_shift);
    const uint32_t count = (uint32_t)max_int(whole + rest, 1);
    uint8_t *symbols = any_symbols(count);
    const stream result = deflate_alike(symbols, count, index_shift);
    free(symbols);
    return result;
}

void streams_are_written_and_read_alike(void **state) {
    (void)state;
    for (int turn = 0; turn < 400; turn++) {
        /* The long ones take the checksum's sums past 32 bits. */
        const stream in = any_stream(turn % 20 ? 12 : 600);
        assert_true(inflate_alike(in));
        free(in.data);
    }
}

/* Returns how many of the streams with one of these bits flipped were taken. */
static int flip_bits(stream in, int begin, int end, int apart) {
    int taken = 0;
    for (int bit = max_int(begin, 0); bit < min_int(end, 8 * (int)in.entry.bytes); bit += apart) {
        in.data[bit / 8] ^= 1 << bit % 8;
        taken += inflate_alike(in);
        in.data[bit / 8] ^= 1 << bit % 8;
    }
    return taken;
}

void wrong_streams_are_refused_alike(void **state) {
    (void)state;
    int taken = 0;
    for (int turn = 0; turn < 40; turn++) {
        const stream in = any_stream(6);
        const int bits = 8 * (int)in.entry.bytes, head = 300, tail = 150;
        taken += flip_bits(in, turn % 3, head, 3) + flip_bits(in, head, bits, 1 + bits / 20) +
                 flip_bits(in, bits - tail, bits, 1);
        for (int change = -4; change <= 4; change++) {
            stream longer = in, fuller = in, other_index = in;
            longer.entry.bytes = (uint32_t)max_int((int)in.entry.bytes + change, 1);
            fuller.entry.symbols = (uint32_t)max_int((int)in.entry.symbols + change, 1);
            other_index.index_shift =
                clamp_int(in.index_shift + change, MIN_INDEX_SHIFT, MAX_INDEX_SHIFT);
            inflate_alike(longer);
            inflate_alike(fuller);
            inflate_alike(other_index);
        }
        free(in.data);
    }
    assert_true(taken > 0); /* padding bits are free */
}

/* The only 0 and the end of the block have the two longest codes, which differ in one bit. A reader
 * that took the end for a 0 would find the index and the checksum right. */
void a_stream_that_ends_early_is_refused(void **state) {
    (void)state;
    enum {
        CHUNK = 1 << MIN_INDEX_SHIFT,
        COUNT = 5 * CHUNK + 10
    };
    const int places[] = {CHUNK + 5, 4 * CHUNK + 5, COUNT - 5, COUNT - 1};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        uint8_t symbols[COUNT];
        memset(symbols, 1, sizeof symbols);
        symbols[places[i]] = 0;
        const stream in = deflate_alike(symbols, COUNT, MIN_INDEX_SHIFT);
        const int padding = 7 + 7; /* after the block, and after the index's entries */
        assert_in_range(flip_bits(in, 0, 8 * (int)in.entry.bytes, 1), 0, padding);
        free(in.data);
    }
}

/* Spare bits leave the symbols and the checksum right for a reader that trusts the index. */
void a_stream_with_spare_bits_is_refused(void **state) {
    (void)state;
    enum {
        COUNT = 2 << MIN_INDEX_SHIFT,
        /* Back from the end: past the last chunk and into the first, at a bit a symbol. */
        IN_FIRST_CHUNK = INDEX_TAIL_BYTES + ADLER_BYTES + COUNT / 8 * 3 / 4
    };
    uint8_t symbols[COUNT];
    memset(symbols, 1, sizeof symbols);
    symbols[COUNT - 1] = 0;
    const uint32_t from_end[] = {IN_FIRST_CHUNK, INDEX_TAIL_BYTES + ADLER_BYTES};
    for (size_t i = 0; i < sizeof from_end / sizeof *from_end; i++) {
        stream in = deflate_alike(symbols, COUNT, MIN_INDEX_SHIFT);
        uint8_t *spare = in.data + in.entry.bytes++ - from_end[i];
        memmove(spare + 1, spare, from_end[i]);
        *spare = 0;
        if (from_end[i] == IN_FIRST_CHUNK)
            in.data[in.entry.bytes - INDEX_TAIL_BYTES] += 8; /* the chunk's length */
        assert_false(inflate_alike(in));
        free(in.data);
    }
}
