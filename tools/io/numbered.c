/* Finds the files that a name stands for. The name is never used as a printf format. */
#include "numbered.h"

#include "numbers.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_DIGITS = 19,
};

numbered_name numbered_parse(const char *path) {
    for (const char *sign = basename(path); (sign = strchr(sign, '%')); sign++) {
        const char *at = sign + 1;
        uint64_t digits = 1;
        if ((*at != '0' || take_number(&at, MAX_DIGITS, &digits)) && take_character(&at, 'd')) {
            if (!access(path, F_OK))
                break;
            return (numbered_name){path, (int)(sign - path), (int)digits, at};
        }
    }
    return (numbered_name){.path = path};
}

void numbered_path(const numbered_name *name, uint64_t number, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%.*s%0*" PRIu64 "%s", name->prefix, name->path, name->digits, number,
             name->suffix);
}

/* Lists the files of a numbered name, however they are padded, in no order. */
typedef struct listing {
    const numbered_name *name;
    int folder_length;
    DIR *folder;
    uint64_t number;
    int digits;
    bool exact; /* padded as the name asks */
    char path[PATH_MAX];
} listing;

static bool listing_open(listing *files, const numbered_name *name) {
    files->name = name;
    files->folder_length = (int)(basename(name->path) - name->path);
    snprintf(files->path, sizeof files->path, "%.*s.", files->folder_length, name->path);
    files->folder = opendir(files->path);
    return files->folder != NULL;
}

static bool listing_next(listing *files) {
    size_t before = files->name->prefix - files->folder_length, after = strlen(files->name->suffix);
    for (struct dirent *entry; (entry = readdir(files->folder));) {
        size_t length = strlen(entry->d_name);
        if (length <= before + after)
            continue;
        char digits[NAME_MAX + 1];
        snprintf(digits, sizeof digits, "%.*s", (int)(length - before - after),
                 entry->d_name + before);
        const char *rest = digits;
        if (!take_number(&rest, INT64_MAX, &files->number) || *rest)
            continue;
        numbered_name padded = *files->name;
        padded.digits = files->digits = (int)strlen(digits);
        numbered_path(&padded, files->number, files->path);
        files->exact = files->digits == files->name->digits ||
                       (files->digits > files->name->digits && digits[0] != '0');
        if (!strcmp(basename(files->path), entry->d_name))
            return true;
    }
    return false;
}

/* Whether the file just listed is spelled by a pattern that also spells file `number` of the name.
 */
static bool may_share_pattern(const listing *files, uint64_t number) {
    numbered_name other = *files->name;
    char own[PATH_MAX], theirs[PATH_MAX];
    other.digits = files->digits;
    numbered_path(files->name, number, own);
    numbered_path(&other, number, theirs);
    return !strcmp(own, theirs);
}

/* A file that is padded otherwise, and would extend the range, is either the same sequence under a
 * wrong pattern or the start of another. */
static bool check_strays(listing *files, uint64_t first, uint64_t last, problem *why) {
    for (bool warned = false; listing_next(files);) {
        if (files->exact || (files->number >= first && files->number <= last))
            continue;
        if (first > last || may_share_pattern(files, first))
            return FAIL(why,
                        "%s would leave out %s, whose number is padded otherwise; %%0%dd fits that",
                        files->name->path, files->path, files->digits);
        if (!warned)
            report("%s: warning: %s is no part of it, since its number is padded otherwise",
                   files->name->path, files->path);
        warned = true;
    }
    return true;
}

bool numbered_range(const numbered_name *name, uint64_t *first, uint64_t *last, problem *why) {
    listing files;
    if (!listing_open(&files, name))
        return FAIL(why, "%s: %s", name->path, strerror(errno));
    *first = UINT64_MAX;
    *last = 0;
    while (listing_next(&files)) {
        *first = files.exact && files.number < *first ? files.number : *first;
        *last = files.exact && files.number > *last ? files.number : *last;
    }
    rewinddir(files.folder);
    const bool whole = check_strays(&files, *first, *last, why);
    closedir(files.folder);
    if (!whole)
        return false;
    return *first <= *last || FAIL(why, "%s: no file has such a numbered name", name->path);
}

bool numbered_visit(const numbered_name *name, bool (*visit)(const char *path, problem *why),
                    problem *why) {
    listing files;
    bool good = true;
    if (!listing_open(&files, name))
        return true;
    while (good && listing_next(&files))
        good = !files.exact || visit(files.path, why);
    closedir(files.folder);
    return good;
}
