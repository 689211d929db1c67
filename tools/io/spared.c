/* A search tree of files. */
#include "spared.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct spared_file {
    uint64_t device, inode;
    bool is_input;
} spared_file;

static void *spared;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int compare_files(const void *a, const void *b) {
    return memcmp(a, b, offsetof(spared_file, is_input));
}

static const spared_file *find(const struct stat *file) {
    const spared_file wanted = {file->st_dev, file->st_ino, false};
    pthread_mutex_lock(&lock);
    const spared_file *const *node =
        (const spared_file *const *)tfind(&wanted, &spared, compare_files);
    const spared_file *found = node ? *node : NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

/* A device or a socket may well be both read and written. */
static bool spare(const struct stat *file, bool as_input) {
    if (!(S_ISREG(file->st_mode) || S_ISFIFO(file->st_mode)) || find(file))
        return true;
    spared_file *entry = malloc(sizeof *entry);
    if (entry)
        *entry = (spared_file){file->st_dev, file->st_ino, as_input};
    pthread_mutex_lock(&lock);
    const bool added = entry && tsearch(entry, &spared, compare_files);
    pthread_mutex_unlock(&lock);
    if (added)
        return true;
    free(entry);
    errno = ENOMEM;
    return false;
}

static bool spare_input(const char *path, problem *why) {
    struct stat file;
    /* Reading will report one that is missing. */
    return (strcmp(path, "-") ? stat(path, &file) : fstat(STDIN_FILENO, &file)) ||
           spare(&file, true) || FAIL(why, "%s: out of memory", path);
}

bool spare_inputs(char *const *paths, int count, problem *why) {
    for (int i = 0; i < count; i++) {
        const numbered_name name = numbered_parse(paths[i]);
        if (!(name.suffix ? numbered_visit(&name, spare_input, why) : spare_input(paths[i], why)))
            return false;
    }
    return true;
}

bool spare_output(const struct stat *file) {
    return spare(file, false);
}

bool is_input(const struct stat *file) {
    const spared_file *found = find(file);
    return found && found->is_input;
}

bool check_not_spared(const char *name, const struct stat *file, problem *why) {
    const spared_file *found = find(file);
    return !found || FAIL(why, "%s: the output is the same file as %s", name,
                          found->is_input ? "the input" : "another output of this run");
}

static bool check_path(const char *path, problem *why) {
    struct stat file;
    return stat(path, &file) || check_not_spared(path, &file, why);
}

bool check_none_spared(const numbered_name *name, problem *why) {
    return !name->suffix || numbered_visit(name, check_path, why);
}

void forget_spared(void) {
    tdestroy(spared, free);
    spared = NULL;
}
