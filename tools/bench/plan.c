/* Parses the lists that choose a suite's cases. */
#include "plan.h"

#include <strings.h>

#include "tools/io/messages.h"
#include "tools/io/numbers.h"

void fail_usage(const char *value, const char *expected) {
    report("\"%s\" is not %s; see --help", value, expected);
    exit(EXIT_USAGE);
}

static void add_size(cases *chosen, const char *word) {
    static const struct {
        const char *name;
        frame_size size;
    } named[] = {{"1080p", {1920, 1080}}, {"4k", {3840, 2160}}, {"8k", {7680, 4320}}};
    frame_size *size = &chosen->sizes[chosen->size_count++];
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (strcasecmp(word, named[i].name) == 0) {
            *size = named[i].size;
            return;
        }
    }
    const char *rest = word;
    uint64_t width = 0, height = 0;
    if (!take_number(&rest, DCTILE_MAX_SIDE, &width) || !take_character(&rest, 'x') ||
        !take_number(&rest, DCTILE_MAX_SIDE, &height) || *rest || !width || !height)
        fail_usage(word, "a size");
    *size = (frame_size){(uint32_t)width, (uint32_t)height};
}

static void add_kind(cases *chosen, const char *word) {
    const frame_kind *kind = frame_kind_named(word);
    if (!kind)
        fail_usage(word, "a format");
    chosen->kinds[chosen->kind_count++] = kind;
}

static void add_effort(cases *chosen, const char *word) {
    if (word[0] < '1' || word[0] > '0' + EFFORTS || word[1])
        fail_usage(word, "an effort");
    chosen->efforts[chosen->effort_count++] = word[0] - '0';
}

static void add_tuning(cases *chosen, const char *word) {
    for (size_t i = 0; i < TUNINGS; i++) {
        if (strcmp(word, tuning_names[i]) == 0) {
            chosen->tunings[chosen->tuning_count++] = (dctile_tune)i;
            return;
        }
    }
    fail_usage(word, "a tuning");
}

static void add_each(cases *chosen, const char *list, void (*add)(cases *, const char *)) {
    const char *rest = list;
    size_t count = 0;
    do {
        char word[64];
        const size_t length = strcspn(rest, ",");
        if (length >= sizeof word || ++count > MAX_CHOICES)
            fail_usage(list, "a short list");
        snprintf(word, sizeof word, "%.*s", (int)length, rest);
        add(chosen, word);
        rest += length;
    } while (take_character(&rest, ','));
}

static const char *choose(const char *suite, const char *user, const char *unvaried) {
    return !suite ? unvaried : user ? user : suite;
}

cases plan_cases(const plan *suite, const plan *user) {
    cases chosen = {.iterations = user->iterations ? user->iterations : suite->iterations};
    add_each(&chosen, user->sizes ? user->sizes : suite->sizes, add_size);
    add_each(&chosen, user->formats ? user->formats : suite->formats, add_kind);
    add_each(&chosen, choose(suite->efforts, user->efforts, "2"), add_effort);
    add_each(&chosen, choose(suite->tunings, user->tunings, "psnr"), add_tuning);
    return chosen;
}
