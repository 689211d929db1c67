/* Writes through a temporary file beside the target, which then takes the target's place. */
#include "output.h"

#include "interrupts.h"
#include "spared.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40, /* as the kernel allows */
    NEW_FILE_MODE = 0666,
    PRIVATE_MODE = 0600,
    MODE_BITS = 07777,
};

#define ACCESS_LIST "system.posix_acl_access"

struct output {
    char name[PATH_MAX];
    char target[PATH_MAX];    /* the name, with symbolic links followed; empty for a stream */
    char temporary[PATH_MAX]; /* empty once the file has its name */
    char older[PATH_MAX];     /* where a recording has moved the file that had the name, if any */
    output_rules rules;
    bool replaces;
    bool copies; /* we may not give a new file the old one's owner, so the bytes go into that */
    int descriptor;
    uint64_t frames;
    off_t size, whole; /* written, and of those in whole frames */
    off_t position;
    LIST_ENTRY(output) link;
};

/* Files are created, renamed and removed under the lock, and recordings written. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, output) unfinished;

/* Down to open_any(), the static functions return false with errno set. */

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
        out->descriptor = open(out->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (out->descriptor >= 0 || errno != EEXIST)
            return out->descriptor >= 0;
    }
}

/* The mode comes last, since a change of owner clears some of its bits. Where the group cannot be
 * kept, its rights do not pass to ours. */
static bool inherit(output *out, const struct stat *old) {
    char list[XATTR_SIZE_MAX];
    const ssize_t size = getxattr(out->target, ACCESS_LIST, list, sizeof list);
    const bool grouped = !fchown(out->descriptor, (uid_t)-1, old->st_gid);
    out->copies = !grouped || fchown(out->descriptor, old->st_uid, (gid_t)-1);
    if (size > 0 && fsetxattr(out->descriptor, ACCESS_LIST, list, (size_t)size, 0))
        return false;
    if (size <= 0) /* one that the folder gives by default */
        fremovexattr(out->descriptor, ACCESS_LIST);
    /* This fails only where files have no modes. */
    fchmod(out->descriptor, old->st_mode & MODE_BITS & ~(mode_t)(grouped ? 0 : S_IRWXG));
    return true;
}

static bool open_file(output *out, const char *path, const struct stat *old) {
    snprintf(out->target, sizeof out->target, "%s", path);
    if (!follow_links(out->target) || (old && access(out->target, W_OK)))
        return false;
    out->replaces = old != NULL;
    pthread_mutex_lock(&lock);
    const bool created = create_temporary(out, old ? PRIVATE_MODE : NEW_FILE_MODE);
    if (created)
        LIST_INSERT_HEAD(&unfinished, out, link);
    pthread_mutex_unlock(&lock);
    /* Readers then know that a frame which is cut short is still being written. */
    if (created && out->rules.recording)
        fcntl(out->descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
    return created && (!old || inherit(out, old));
}

/* Gives the target a name such as clip.older-1.dcti, which an empty file first reserves. */
static bool move_older(output *out) {
    const char *leaf = basename(out->target), *dot = strrchr(leaf, '.');
    const char *extension = dot && dot != leaf ? dot : leaf + strlen(leaf);
    struct stat older;
    if (!out->rules.force && !stat(out->target, &older) && !spare_output(&older))
        return false;
    int reserved = -1;
    for (unsigned number = 1; reserved < 0; number++) {
        if (snprintf(out->older, PATH_MAX, "%.*s.older-%u%s", (int)(extension - out->target),
                     out->target, number, extension) >= PATH_MAX)
            errno = ENAMETOOLONG;
        else
            reserved = open(out->older, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_MODE);
        if (reserved < 0 && errno != EEXIST)
            return false;
    }
    close(reserved);
    if (rename(out->target, out->older))
        return unlink(out->older), false;
    report("%s: the older file of this name is now %s", out->name, out->older);
    return true;
}

/* Room is claimed first, so that a full disk leaves the old bytes alone. */
static bool copy_into_target(const output *out) {
    const int to = open(out->target, O_WRONLY | O_CLOEXEC);
    if (to < 0)
        return false;
    bool good = !fallocate(to, FALLOC_FL_KEEP_SIZE, 0, out->size) || errno != ENOSPC;
    for (off_t done = 0; good && done < out->size;)
        good = sendfile(to, out->descriptor, &done, (size_t)(out->size - done)) > 0;
    good = good && !ftruncate(to, out->size) && !fsync(to);
    return !close(to) && good;
}

/* Without the fsync(), a crash could leave an empty file where the old one was. */
static bool take_name(output *out) {
    const bool copies = out->copies && !out->rules.recording;
    struct stat file;
    if (stat(copies ? out->target : out->temporary, &file) || !spare_output(&file) ||
        (out->replaces && fsync(out->descriptor)))
        return false;
    if (out->rules.recording && !access(out->target, F_OK) && !move_older(out))
        return false;
    if (copies ? !copy_into_target(out) || unlink(out->temporary)
               : rename(out->temporary, out->target))
        return false;
    out->temporary[0] = 0;
    return true;
}

static bool is_standard_output(const struct stat *file) {
    struct stat standard;
    return !fstat(STDOUT_FILENO, &standard) && standard.st_dev == file->st_dev &&
           standard.st_ino == file->st_ino;
}

static bool open_any(output *out, const char *path, const struct stat *old) {
    /* Renaming over /dev/stdout's file would undo the shell's redirection. */
    if (!strcmp(path, "-") || (old && is_standard_output(old)))
        out->descriptor = dup(STDOUT_FILENO);
    else if (old && !S_ISREG(old->st_mode))
        out->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    else
        return open_file(out, path, old);
    return out->descriptor >= 0;
}

static bool write_fault(const output *out, problem *why) {
    return FAIL(why, "%s: cannot write: %s", out->name, strerror(errno));
}

static bool check_replaceable(const output *out, const struct stat *old, problem *why) {
    if (out->rules.force || !S_ISREG(old->st_mode) || !old->st_size || is_standard_output(old))
        return true;
    uint8_t head[SNIFF_BYTES];
    const int file = open(out->name, O_RDONLY | O_CLOEXEC);
    const ssize_t got = file < 0 ? 0 : read(file, head, sizeof head);
    if (file >= 0)
        close(file);
    return out->rules.check(&out->rules, out->name, (dctile_bytes){head, got > 0 ? (size_t)got : 0},
                            why);
}

output *output_open(const char *path, output_rules rules, problem *why) {
    const bool standard = !strcmp(path, "-");
    output *out = calloc(1, sizeof *out);
    if (!out) {
        problem_set(why, "%s: out of memory", path);
        return NULL;
    }
    snprintf(out->name, sizeof out->name, "%s", standard ? "standard output" : path);
    out->rules = rules;
    out->descriptor = -1;
    struct stat old;
    const bool exists = !(standard ? fstat(STDOUT_FILENO, &old) : stat(path, &old));
    bool good = exists ? check_not_spared(out->name, &old, why) && check_replaceable(out, &old, why)
                       : errno == ENOENT || write_fault(out, why);
    good = good && (open_any(out, path, exists ? &old : NULL) || write_fault(out, why));
    if (good && isatty(out->descriptor))
        good = FAIL(why, "%s: is a terminal; name a file or use a pipe", out->name);
    if (good)
        return out;
    output_close(out, false, why);
    return NULL;
}

const char *output_name(const output *out) {
    return out->name;
}

bool output_is_stream(const output *out) {
    return !out->target[0];
}

static bool is_recording(const output *out) {
    return out->rules.recording && !output_is_stream(out);
}

static bool write_all(output *out, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(out->descriptor, (const char *)data + done, size - done);
        if (written >= 0)
            done += written;
        else if (errno == EAGAIN) /* the parent process left the pipe non-blocking */
            poll(&(struct pollfd){.fd = out->descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    out->position += (off_t)size;
    out->size = out->position > out->size ? out->position : out->size;
    return true;
}

bool output_write(output *out, const void *data, size_t size, problem *why) {
    if (is_recording(out))
        pthread_mutex_lock(&lock);
    const bool good = write_all(out, data, size) || write_fault(out, why);
    if (is_recording(out))
        pthread_mutex_unlock(&lock);
    return good;
}

bool output_seek(output *out, uint64_t position, problem *why) {
    out->position = (off_t)position;
    return lseek(out->descriptor, out->position, SEEK_SET) >= 0 || write_fault(out, why);
}

bool output_end_frames(output *out, uint64_t frames, problem *why) {
    if (!is_recording(out))
        return true;
    pthread_mutex_lock(&lock);
    const bool good = !out->temporary[0] || take_name(out) || write_fault(out, why);
    out->whole = out->size;
    out->frames += frames;
    pthread_mutex_unlock(&lock);
    return good;
}

static void abandon(const output *out) {
    if (out->temporary[0])
        unlink(out->temporary);
    else if (out->rules.recording && !ftruncate(out->descriptor, out->whole))
        report("%s: keeps the %" PRIu64 " whole frame%s so far", out->name, out->frames,
               out->frames == 1 ? "" : "s");
}

void output_abandon_all(void) {
    pthread_mutex_lock(&lock);
    for (const output *out = LIST_FIRST(&unfinished); out; out = LIST_NEXT(out, link))
        abandon(out);
}

/* Some file systems report a failed write only when a descriptor is closed. */
static bool finish(output *out) {
    if (close(dup(out->descriptor)))
        return false;
    if (!out->rules.recording)
        return take_name(out);
    if (fsync(out->descriptor))
        return false;
    if (out->rules.force && out->older[0] && !is_interrupted() && !unlink(out->older))
        report("%s: removed, as --force asks", out->older);
    return true;
}

bool output_close(output *out, bool keep, problem *why) {
    if (!out)
        return false;
    if (!output_is_stream(out) && out->descriptor >= 0) {
        pthread_mutex_lock(&lock);
        keep = keep && (finish(out) || write_fault(out, why));
        if (!keep)
            abandon(out);
        LIST_REMOVE(out, link);
        pthread_mutex_unlock(&lock);
    }
    if (out->descriptor >= 0 && close(out->descriptor) && keep)
        keep = write_fault(out, why);
    free(out);
    return keep;
}
