/* make-vectors adds to data/vectors, under $DCTILE_SOURCE, the vectors that are not there yet. It
 * never changes one that is. Statuses come from the document, and checksums from the reference. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "make.h"
#include "tests/conformance/manifest.h"

static FILE *manifest;
static const char *last_name; /* NULL if that file was there before */
static dctile_bytes last_file;

static const char *vector_path(const char *name) {
    return source_path(printed("data/vectors/%s", name));
}

static const char *outcome_of(dctile_bytes file, const char *options, dctile_status status) {
    const char *outcome = decode_vector(reference, file, options), *word = status_word(status);
    if (strncmp(outcome, word, strlen(word)) != 0)
        fail_because("%s %s gives %s, not %s", last_name, options, outcome, word);
    return outcome;
}

void add_decoding(const char *options, dctile_status status) {
    if (last_name)
        (void)fprintf(manifest, "%s %s %s\n", last_name, options,
                      outcome_of(last_file, options, status));
}

void add_vector(const char *name, dctile_bytes file, dctile_status status, const char *about) {
    last_name = printed("%s/%s.dcti", status == DCTILE_OK ? "good" : "bad", name);
    last_file = file;
    const char *path = vector_path(last_name);
    if (access(path, F_OK) == 0) {
        last_name = NULL;
        return;
    }
    (void)fprintf(manifest, "\n# %s\n", about);
    add_decoding("-", status);
    FILE *out = fopen(path, "wb");
    if (!out)
        fail_because("cannot write %s", path);
    assert_int_equal(fwrite(file.data, 1, file.size, out), file.size);
    assert_int_equal(fclose(out), 0);
}

int main(void) {
    /* Outside a test of its own, cmocka would otherwise exit without its message. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    reference = open_one_thread(DCTILE_BACKEND_REFERENCE);
    manifest = fopen(vector_path("manifest.txt"), "a");
    assert_non_null(manifest);
    add_good_headers();
    add_good_slices();
    add_bad_headers();
    add_bad_slices();
    add_version_2();
    release_to(0);
    return fclose(manifest) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
