/* Writes through a temporary file beside the target, and removes it on failure or interrupt. */
#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40, /* as the kernel allows */
    NEW_FILE_MODE = 0666,
    PERMISSION_BITS = 0777,
};

struct output {
    char name[PATH_MAX];
    char target[PATH_MAX];    /* the name, with symbolic links followed */
    char temporary[PATH_MAX]; /* empty for a stream */
    int descriptor;
    LIST_ENTRY(output) link;
};

/* Temporary files are created, renamed and removed under the lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, output) unfinished;
static sigset_t interrupts;

static void *await_interrupt(void *unused) {
    int number;
    sigwait(&interrupts, &number);
    pthread_mutex_lock(&lock); /* for good: no other thread may start a file now */
    for (output *out = LIST_FIRST(&unfinished); out; out = LIST_NEXT(out, link))
        unlink(out->temporary);
    pthread_sigmask(SIG_UNBLOCK, &interrupts, NULL);
    raise(number);
    return unused;
}

void output_guard_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&interrupts);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        /* What nohup has set to be ignored stays ignored. */
        if (!sigaction(numbers[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(&interrupts, numbers[i]);
    }
    pthread_t thread;
    pthread_sigmask(SIG_BLOCK, &interrupts, NULL);
    if (pthread_create(&thread, NULL, await_interrupt, NULL))
        pthread_sigmask(SIG_UNBLOCK, &interrupts, NULL);
    else
        pthread_detach(thread);
}

/* The static functions below return false with errno set. */

/* Replaces what follows the last slash of `path`, or all of it if `leaf` is absolute. */
static bool replace_leaf(char path[PATH_MAX], const char *leaf) {
    const char *slash = leaf[0] == '/' ? NULL : strrchr(path, '/');
    int kept = slash ? (int)(slash - path) + 1 : 0;
    if (snprintf(path + kept, PATH_MAX - kept, "%s", leaf) < PATH_MAX - kept)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

/* realpath() would not follow a link whose target is yet to be written. */
static bool follow_links(char path[PATH_MAX]) {
    for (int i = 0; i < MAX_LINKS; i++) {
        char leaf[PATH_MAX];
        ssize_t length = readlink(path, leaf, sizeof leaf - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT;
        leaf[length] = 0;
        if (!replace_leaf(path, leaf))
            return false;
    }
    errno = ELOOP;
    return false;
}

/* mkstemp() would ignore the umask. */
static bool create_temporary(output *out, mode_t mode) {
    memcpy(out->temporary, out->target, PATH_MAX);
    for (unsigned attempt = 0;; attempt++) {
        char leaf[NAME_MAX];
        snprintf(leaf, sizeof leaf, ".dctile-%ld-%u.part", (long)getpid(), attempt);
        if (!replace_leaf(out->temporary, leaf))
            return false;
        out->descriptor = open(out->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (out->descriptor >= 0 || errno != EEXIST)
            return out->descriptor >= 0;
    }
}

static bool open_file(output *out, const char *path, const struct stat *old) {
    snprintf(out->target, sizeof out->target, "%s", path);
    if (!follow_links(out->target) || (old && access(out->target, W_OK)))
        return false;
    mode_t mode = old ? old->st_mode & PERMISSION_BITS : NEW_FILE_MODE;
    pthread_mutex_lock(&lock);
    bool created = create_temporary(out, mode);
    if (created)
        LIST_INSERT_HEAD(&unfinished, out, link);
    pthread_mutex_unlock(&lock);
    if (created && old)
        fchmod(out->descriptor, mode);
    return created;
}

static bool is_standard_output(const struct stat *file) {
    struct stat standard;
    return !fstat(STDOUT_FILENO, &standard) && standard.st_dev == file->st_dev &&
           standard.st_ino == file->st_ino;
}

static bool open_any(output *out, const char *path) {
    struct stat old;
    bool exists = !stat(path, &old);
    /* Renaming over /dev/stdout's file would undo the shell's redirection. */
    if (!strcmp(path, "-") || (exists && is_standard_output(&old)))
        out->descriptor = dup(STDOUT_FILENO);
    else if (exists && !S_ISREG(old.st_mode))
        out->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    else
        return (exists || errno == ENOENT) && open_file(out, path, exists ? &old : NULL);
    return out->descriptor >= 0;
}

output *output_open(const char *path, problem *why) {
    const char *name = strcmp(path, "-") ? path : "standard output";
    output *out = calloc(1, sizeof *out);
    if (!out || !open_any(out, path)) {
        problem_set(why, "%s: cannot write: %s", name, strerror(errno));
        free(out);
        return NULL;
    }
    snprintf(out->name, sizeof out->name, "%s", name);
    if (isatty(out->descriptor)) {
        problem_set(why, "%s: is a terminal; name a file or use a pipe", name);
        output_close(out, false, why);
        return NULL;
    }
    return out;
}

const char *output_name(const output *out) {
    return out->name;
}

bool output_is_stream(const output *out) {
    return !out->temporary[0];
}

bool output_write(output *out, const void *data, size_t size, problem *why) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(out->descriptor, (const char *)data + done, size - done);
        if (written >= 0)
            done += written;
        else if (errno == EAGAIN) /* the parent process left the pipe non-blocking */
            poll(&(struct pollfd){.fd = out->descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return FAIL(why, "%s: cannot write: %s", out->name, strerror(errno));
    }
    return true;
}

bool output_close(output *out, bool keep, problem *why) {
    if (!out)
        return false;
    int error = close(out->descriptor) ? errno : 0;
    if (!output_is_stream(out)) {
        pthread_mutex_lock(&lock);
        if (keep && !error && rename(out->temporary, out->target))
            error = errno;
        if (!keep || error)
            unlink(out->temporary);
        LIST_REMOVE(out, link);
        pthread_mutex_unlock(&lock);
    }
    if (keep && error)
        problem_set(why, "%s: cannot write: %s", out->name, strerror(error));
    free(out);
    return keep && !error;
}
