/* Each thread takes the next file and converts it whole, with a coder of its own. Reading JPEG and
 * PNG takes longer than coding, and only whole files can share that out. */
#include "tree.h"

#include "progress.h"
#include "tools/io/spared.h"
#include "tools/options/targets.h"
#include "walk.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILES_TO_A_STATUS = 16,
};

typedef struct tree_run {
    const conversion *kind;
    settings each; /* what the threads begin from */
    tree_listing listing;
    bool shows_status;
    atomic_size_t next, converted, found_done, failed;
    atomic_size_t bytes_read, bytes_written;
} tree_run;

bool is_tree(const settings *chosen) {
    struct stat status;
    return chosen->operand_count == 2 && strcmp(chosen->operands[0], "-") != 0 &&
           !stat(chosen->operands[0], &status) && S_ISDIR(status.st_mode);
}

/* An output takes its name when it is complete, but a crash of the machine can still leave it cut.
 */
static bool begins_whole(const char *path, const file_type *type, uint64_t size) {
    input in;
    const uint8_t *head = NULL;
    uint64_t frame_size = 0;
    if (type != type_named("dcti"))
        return size > 0;
    const size_t got =
        input_open(&in, path, NULL, &(problem){""}) ? input_peek(&in, DCTILE_PEEK_SIZE, &head) : 0;
    const bool whole = dctile_peek(head, got, NULL, &frame_size) == DCTILE_OK && frame_size <= size;
    input_close(&in);
    return whole;
}

/* The size of a file's output if that is there and no older than the file, and otherwise 0. Which
 * type it has is known only from the file's content, so each is tried. */
static uint64_t find_output(const conversion *kind, const settings *chosen,
                            const struct stat *from) {
    static const char *const names[] = {"dcti", "png", "mov", "mkv", "y4m", "raw"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const file_type *type = type_named(names[i]);
        char path[PATH_MAX];
        struct stat made;
        if (!(kind->writes_coded ? type->coded : type->pixels) ||
            (chosen->format && type != chosen->format) ||
            !target_path(chosen, chosen->operands[0], type, false, path, &(numbered_name){0},
                         &(problem){""}) ||
            stat(path, &made) || is_input(&made))
            continue;
        const struct timespec *own = &made.st_mtim, *other = &from->st_mtim;
        if ((own->tv_sec == other->tv_sec ? own->tv_nsec >= other->tv_nsec
                                          : own->tv_sec > other->tv_sec) &&
            begins_whole(path, type, (uint64_t)made.st_size))
            return (uint64_t)made.st_size;
    }
    return 0;
}

static void convert_entry(tree_run *run, chooser *choice, tree_file *file) {
    const settings *chosen = choice->chosen;
    struct stat from = {0};
    problem why;
    if (!stat(file->path, &from) && !chosen->force && find_output(run->kind, chosen, &from)) {
        run->found_done++;
    } else if (convert_file(run->kind, choice, 0, &why)) {
        run->converted++;
        run->bytes_read += (size_t)from.st_size;
        run->bytes_written += find_output(run->kind, chosen, &(struct stat){0});
    } else {
        run->failed++;
        file->failure = strdup(why.text);
        if (!file->failure)
            report("%s", why.text);
    }
}

static void *work(void *argument) {
    tree_run *run = argument;
    char *operands[2];
    settings chosen = run->each;
    chosen.operands = operands;
    chooser choice = chooser_open(&chosen);
    for (size_t i = run->next++; i < run->listing.count; i = run->next++) {
        tree_file *file = &run->listing.files[i];
        operands[0] = file->path;
        operands[1] = file->folder;
        chosen.keeps_extension = file->shares_stem;
        if (file->failure)
            run->failed++;
        else
            convert_entry(run, &choice, file);
        char line[64];
        snprintf(line, sizeof line, "file %zu of %zu", i, run->listing.count);
        if (run->shows_status && i % FILES_TO_A_STATUS == 0)
            show_status(line);
    }
    chooser_close(&choice);
    return NULL;
}

static void share_files(tree_run *run) {
    const size_t threads = (size_t)run->each.context.threads;
    const size_t workers = run->listing.count < threads ? run->listing.count : threads;
    run->each.read.threads = run->each.context.threads = (int)(threads / workers);
    run->each.quiet = true;
    if (run->each.context.backend == DCTILE_BACKEND_AUTO)
        run->each.context.backend = DCTILE_BACKEND_CPU;
    pthread_t *helpers = calloc(workers, sizeof *helpers);
    size_t started = 0;
    while (helpers && started + 1 < workers && !pthread_create(&helpers[started], NULL, work, run))
        started++;
    work(run);
    while (started)
        pthread_join(helpers[--started], NULL);
    free(helpers);
}

static void summarise(const tree_run *run, const char *name, double seconds) {
    char done[96] = "", others[64] = "";
    if (run->found_done)
        snprintf(done, sizeof done, "; %zu done before, which --force would do again",
                 (size_t)run->found_done);
    if (run->listing.others)
        snprintf(others, sizeof others, "; %zu of other types passed over", run->listing.others);
    report("%s: %zu file%s, %zu bytes from %zu, %.1f files/s%s%s", name, (size_t)run->converted,
           run->converted == 1 ? "" : "s", (size_t)run->bytes_written, (size_t)run->bytes_read,
           (double)run->converted / seconds, done, others);
}

static bool list_files(tree_run *run, problem *why) {
    char *const *operands = run->each.operands;
    if (!strcmp(operands[1], "-"))
        return FAIL(why, "%s: a folder's output must be a folder", operands[0]);
    const bool is_new = access(operands[1], F_OK) != 0;
    if (!walk_tree(operands[0], operands[1], run->kind->reads == SOURCE_CODED, &run->listing, why))
        return false;
    for (size_t i = 0; i < run->listing.count; i++)
        if (!spare_inputs(&run->listing.files[i].path, 1, why))
            return false;
    if (is_new && !run->listing.count)
        rmdir(operands[1]);
    return run->listing.count || FAIL(why, "%s: the folder holds no file to convert", operands[0]);
}

exit_status convert_tree(const conversion *kind, const settings *chosen) {
    const double start = seconds_now();
    tree_run run = {
        .kind = kind, .each = *chosen, .shows_status = !chosen->quiet && isatty(STDERR_FILENO)};
    problem why;
    const bool listed = list_files(&run, &why);
    if (listed)
        share_files(&run);
    else
        report("%s", why.text);
    if (listed && !chosen->quiet)
        summarise(&run, chosen->operands[1], seconds_now() - start);
    if (run.failed)
        report("%zu of %zu files failed:", (size_t)run.failed, run.listing.count);
    for (size_t i = 0; listed && i < run.listing.count; i++)
        if (run.listing.files[i].failure)
            report("%s", run.listing.files[i].failure);
    free_listing(&run.listing);
    return listed && !run.failed ? EXIT_DONE : EXIT_FAILED;
}
