/* Runs the API tests under cmocka, and gives each test two fresh contexts, memory that is freed for
 * it, and assertions that print what they compared. */
#ifndef TESTS_API_HARNESS_H
#define TESTS_API_HARNESS_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "dctile.h"

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

/* New memory holds this byte, so that a test can see what a call left alone. */
enum {
    UNTOUCHED = 0xA5
};

/* How much work a program can afford. */
typedef enum workload {
    SMALL,  /* emulation and sanitizers */
    MEDIUM, /* a couple of CPU cores */
    LARGE,  /* a GPU and its host */
} workload;

/* A suite is an array of tests that ends with an empty one. Its file defines SUITE as its name. */
typedef struct test {
    const char *name;
    void (*body)(void);
    workload needs;
} test;

#define TEST_FROM(needs, body) {SUITE "." #body, body, needs}
#define TEST(body) TEST_FROM(SMALL, body)

extern const test argument_tests[], batch_tests[], colour_tests[], context_tests[],
    conversion_tests[], picture_tests[], corpus_tests[], damage_tests[], fidelity_tests[],
    header_tests[], layout_tests[], memory_tests[], mode_tests[], rate_tests[], region_tests[],
    size_tests[], tensor_tests[], tile_tests[], direct_tests[], seals_tests[], transform_tests[];
/* These need a CUDA runtime, real or emulated. */
extern const test async_tests[], mixed_tests[];
/* These need the library linked in, with shortage.c. */
extern const test allocation_tests[];
/* These need a real one. */
extern const test gpu_tests[];

/* Runs the common suites and `extra`, a list that ends with NULL. Returns the exit status. */
int run_suites(int argc, char **argv, dctile_backend backend, workload affordable,
               const test *const *extra);

extern dctile_backend tested_backend;
extern workload afforded;
extern dctile_context *reference, *tested;

/* The small workload runs only one case in every `interval` of a sweep. */
bool is_left_out(size_t index, size_t interval);
size_t by_workload(size_t small, size_t medium, size_t large);

/* The last note on each topic is printed if the test fails. */
typedef enum topic {
    CASE,
    ENCODING,
    DECODING,
    TOPICS
} topic;
void note(topic about, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* What a test acquires is released when it ends, or earlier by release_to(an earlier held()). */
void *defer(void (*release)(void *), void *resource);
size_t held(void);
void release_to(size_t mark);

/* Exactly `size` bytes of UNTOUCHED, so that a sanitizer sees any access past them. */
void *scratch(size_t size);
void *scratch_copy(const void *data, size_t size);
dctile_context *open_with(const dctile_context_options *options);
dctile_context *open_backend(dctile_backend backend);

/* The same sequence on every machine. */
uint32_t next_random(uint32_t *state);

#define fail_because(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
_Noreturn void fail_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define assert_status(call, expected) check_status(call, expected, #call, __FILE__, __LINE__)
#define assert_ok(call) assert_status(call, DCTILE_OK)
void check_status(int status, int expected, const char *text, const char *file, int line);

/* Fails on NaN too. */
#define assert_between(value, low, high) check_between(value, low, high, #value, __FILE__, __LINE__)
#define assert_at_least(value, low) assert_between(value, low, INFINITY)
#define assert_at_most(value, high) assert_between(value, -INFINITY, high)
#define assert_near(value, expected, error)                                                        \
    assert_between(value, (expected) - (error), (expected) + (error))
void check_between(double value, double low, double high, const char *text, const char *file,
                   int line);

#define assert_untouched(data, size) check_untouched(data, size, __FILE__, __LINE__)
void check_untouched(const void *data, size_t size, const char *file, int line);

#endif
