/* A file counts by its extension, or by its content if it has no extension that we know. */
#include "walk.h"

#include "tools/options/targets.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    NEW_FOLDER_MODE = 0777,
};

typedef struct walk {
    tree_listing *listing;
    const char *to;
    struct stat target;
    int skipped; /* bytes of a path that name the root */
    bool coded;
} walk;

static bool is_wanted(const walk *state, const FTSENT *entry) {
    const file_type *type = type_of_path(entry->fts_name);
    if (!type && entry->fts_info == FTS_F) {
        input in;
        dctile_bytes head = {0};
        if (input_open(&in, entry->fts_path, NULL, &(problem){""}))
            head.size = input_peek(&in, SNIFF_BYTES, &head.data);
        type = type_of_content(head);
        input_close(&in);
    }
    if (!type || type->bare || type == type_of_path(".gz"))
        return false;
    return state->coded ? type->coded : type->read != NULL;
}

/* `error` is 0, or why the entry cannot be converted. */
static bool add_file(walk *state, const FTSENT *entry, int error) {
    tree_listing *listing = state->listing;
    const size_t bytes = (listing->count + 1) * sizeof *listing->files;
    if (bytes > listing->room.size && !buffer_resize(&listing->room, 2 * bytes))
        return false;
    listing->files = (tree_file *)listing->room.data;
    tree_file *file = &listing->files[listing->count++];
    const int within = (int)entry->fts_pathlen - (int)entry->fts_namelen - state->skipped;
    *file = (tree_file){.path = strdup(entry->fts_path)};
    if (error ? asprintf(&file->failure, "%s: %s", entry->fts_path, strerror(error)) < 0
              : asprintf(&file->folder, "%s/%.*s", state->to, within,
                         entry->fts_path + state->skipped) < 0) {
        file->failure = file->folder = NULL;
        return false;
    }
    return file->path != NULL;
}

static int make_folder(const walk *state, const FTSENT *entry) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", state->to, entry->fts_path + state->skipped) >=
        PATH_MAX)
        return ENAMETOOLONG;
    return mkdir(path, NEW_FOLDER_MODE) && errno != EEXIST ? errno : 0;
}

static bool visit(walk *state, FTS *tree, FTSENT *entry) {
    const bool root = entry->fts_level == FTS_ROOTLEVEL;
    if (entry->fts_info == FTS_DP || (root && entry->fts_info == FTS_D))
        return true;
    const bool is_target = entry->fts_info == FTS_D &&
                           entry->fts_statp->st_dev == state->target.st_dev &&
                           entry->fts_statp->st_ino == state->target.st_ino;
    if (is_target || (!root && entry->fts_name[0] == '.'))
        return !fts_set(tree, entry, FTS_SKIP);
    if (entry->fts_info == FTS_D) {
        const int error = make_folder(state, entry);
        return !error || (!fts_set(tree, entry, FTS_SKIP) && add_file(state, entry, error));
    }
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
        return add_file(state, entry, entry->fts_errno);
    /* A link that leads nowhere is listed, so that reading it reports that. */
    if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SLNONE) && is_wanted(state, entry))
        return add_file(state, entry, 0);
    state->listing->others++;
    return true;
}

/* Files of one stem then stand together. */
static int compare_entries(const FTSENT **a, const FTSENT **b) {
    const char *first = (*a)->fts_name, *second = (*b)->fts_name;
    const int kinds = ((*a)->fts_info == FTS_D) - ((*b)->fts_info == FTS_D);
    const int stems = compare_stems((const void *)&first, (const void *)&second);
    return kinds ? kinds : stems ? stems : strcmp(first, second);
}

static void mark_shared_stems(const tree_listing *listing) {
    for (size_t i = 1; i < listing->count; i++) {
        tree_file *file = &listing->files[i], *before = file - 1;
        if (file->folder && before->folder && !strcmp(file->folder, before->folder) &&
            !compare_stems((const void *)&file->path, (const void *)&before->path))
            file->shares_stem = before->shares_stem = true;
    }
}

bool walk_tree(char *from, const char *to, bool coded, tree_listing *listing, problem *why) {
    const size_t length = strlen(from);
    walk state = {listing, to, .skipped = (int)length + (from[length - 1] != '/'), .coded = coded};
    if ((mkdir(to, NEW_FOLDER_MODE) && errno != EEXIST) || stat(to, &state.target))
        return FAIL(why, "%s: cannot create the folder: %s", to, strerror(errno));
    if (!S_ISDIR(state.target.st_mode))
        return FAIL(why, "%s: this is a file, and a folder's output must be a folder", to);
    FTS *tree = fts_open((char *const[]){from, NULL}, FTS_LOGICAL, compare_entries);
    bool good = tree != NULL;
    for (FTSENT *entry = good ? fts_read(tree) : NULL; good && entry; entry = fts_read(tree))
        good = visit(&state, tree, entry);
    /* At the end, fts_read() clears errno. */
    if (!good || errno)
        good = FAIL(why, "%s: cannot list the folder: %s", from, strerror(good ? errno : ENOMEM));
    if (tree)
        fts_close(tree);
    if (good)
        mark_shared_stems(listing);
    return good;
}

void free_listing(tree_listing *listing) {
    for (size_t i = 0; i < listing->count; i++) {
        free(listing->files[i].path);
        free(listing->files[i].folder);
        free(listing->files[i].failure);
    }
    free(listing->room.data);
}
