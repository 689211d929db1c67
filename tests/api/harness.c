/* Runs the API tests. Arguments are shell patterns that select tests by name, such as 'rate.*'.
 * DCTILE_QUICK=1 keeps every program to the small workload. */
#include "harness.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_TESTS = 512,
    MAX_HELD = 1 << 16,
    NOTE_SIZE = 256,
};

dctile_backend tested_backend;
workload afforded;
dctile_context *reference, *tested;

static char notes[TOPICS][NOTE_SIZE];

static struct {
    void (*release)(void *);
    void *resource;
} resources[MAX_HELD];
static size_t resource_count;

bool is_left_out(size_t index, size_t interval) {
    return afforded == SMALL && index % interval != 0;
}

size_t by_workload(size_t small, size_t medium, size_t large) {
    return afforded == SMALL ? small : afforded == MEDIUM ? medium : large;
}

void note(topic about, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(notes[about], NOTE_SIZE, format, arguments);
    va_end(arguments);
}

void *defer(void (*release)(void *), void *resource) {
    if (resource_count == MAX_HELD)
        fail_because("the test holds too many resources");
    resources[resource_count].release = release;
    resources[resource_count++].resource = resource;
    return resource;
}

size_t held(void) {
    return resource_count;
}

void release_to(size_t mark) {
    while (resource_count > mark) {
        resource_count--;
        resources[resource_count].release(resources[resource_count].resource);
    }
}

void *scratch(size_t size) {
    void *memory = malloc(size);
    if (!memory)
        fail_because("cannot allocate %zu bytes", size);
    return defer(free, memset(memory, UNTOUCHED, size));
}

void *scratch_copy(const void *data, size_t size) {
    return memcpy(scratch(size), data, size);
}

static void close_context(void *context) {
    dctile_close(context);
}

dctile_context *open_with(const dctile_context_options *options) {
    dctile_context *context = NULL;
    assert_ok(dctile_open(options, &context));
    return defer(close_context, context);
}

dctile_context *open_backend(dctile_backend backend) {
    dctile_context_options options = dctile_context_options_default();
    options.backend = backend;
    return open_with(&options);
}

/* A counter, stirred by multiplying with 2^32 over the golden ratio. */
uint32_t next_random(uint32_t *state) {
    const uint32_t golden = 0x9E3779B9U;
    uint32_t bits = *state += golden;
    bits = (bits ^ bits >> 16) * golden;
    bits = (bits ^ bits >> 13) * golden;
    return bits ^ bits >> 16;
}

void fail_at(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort(); /* cmocka jumps away, but does not declare that it does. */
}

void check_status(int status, int expected, const char *text, const char *file, int line) {
    if (status != expected)
        fail_at(file, line, "%s is %d (%s), not %d (%s)", text, status,
                dctile_status_text((dctile_status)status), expected,
                dctile_status_text((dctile_status)expected));
}

void check_between(double value, double low, double high, const char *text, const char *file,
                   int line) {
    if (!(value >= low && value <= high))
        fail_at(file, line, "%s is %.9g, outside %.9g to %.9g", text, value, low, high);
}

void check_untouched(const void *data, size_t size, const char *file, int line) {
    const uint8_t *bytes = data;
    /* Bytes are all alike if each equals the next, which memcmp() finds far sooner than a loop. */
    if (size == 0 || (bytes[0] == UNTOUCHED && memcmp(bytes, bytes + 1, size - 1) == 0))
        return;
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != UNTOUCHED)
            fail_at(file, line, "byte %zu of %zu was written", i, size);
}

static void run_body(void **state) {
    const test *current = *state;
    if (current->needs > afforded)
        skip();
    reference = open_backend(DCTILE_BACKEND_REFERENCE);
    tested = open_backend(tested_backend);
    current->body();
    memset(notes, 0, sizeof notes);
}

/* Notes are left only by a test that did not reach its end. */
static int finish_test(void **state) {
    (void)state;
    for (int about = 0; about < TOPICS; about++)
        if (notes[about][0])
            print_error("last %s\n", notes[about]);
    memset(notes, 0, sizeof notes);
    release_to(0);
    return 0;
}

static bool is_selected(const char *name, int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (fnmatch(argv[i], name, 0) == 0)
            return true;
    return argc == 1;
}

static size_t add_suites(struct CMUnitTest *selected, size_t count, const test *const *suites,
                         int argc, char **argv) {
    for (; *suites; suites++)
        for (const test *each = *suites; each->name; each++) {
            if (!is_selected(each->name, argc, argv))
                continue;
            if (count == MAX_TESTS)
                fail_because("there are more than %d tests", MAX_TESTS);
            selected[count++] = (struct CMUnitTest){.name = each->name,
                                                    .test_func = run_body,
                                                    .teardown_func = finish_test,
                                                    .initial_state = (void *)each};
        }
    return count;
}

int run_suites(int argc, char **argv, dctile_backend backend, workload affordable,
               const test *const *extra) {
    /* header_tests watches the peak of memory, so it precedes the suites with large frames. */
    static const test *const common[] = {
        argument_tests,  header_tests, layout_tests,     mode_tests,    colour_tests,
        batch_tests,     rate_tests,   region_tests,     damage_tests,  fidelity_tests,
        transform_tests, tile_tests,   direct_tests,     seals_tests,   corpus_tests,
        context_tests,   memory_tests, conversion_tests, picture_tests, tensor_tests,
        size_tests,      NULL,
    };
    static struct CMUnitTest selected[MAX_TESTS];
    const char *quick = getenv("DCTILE_QUICK");
    tested_backend = backend;
    afforded = quick && strcmp(quick, "1") == 0 ? SMALL : affordable;

    size_t count = add_suites(selected, 0, common, argc, argv);
    count = add_suites(selected, count, extra, argc, argv);
    if (count == 0) {
        print_error("%s: no test has such a name; try a pattern such as 'rate.*'\n", argv[0]);
        return EXIT_FAILURE;
    }
    return _cmocka_run_group_tests("api", selected, count, NULL, NULL) ? EXIT_FAILURE
                                                                       : EXIT_SUCCESS;
}
