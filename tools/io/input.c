/* Buffered reading. Large reads bypass the buffer, and skips in a regular file are seeks. */
#include "input.h"

#include "interrupts.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 1 << 16,
    PIPE_BYTES = 1 << 20, /* the most that Linux grants by default; fewer context switches */
    CANCEL_POLL_MS = 100,
    MOST_READERS = 4,
    LEAST_SHARE = 1 << 21, /* that repays the start of a thread */
};

bool input_open(input *in, const char *path, const atomic_bool *cancel, problem *why) {
    bool standard = !strcmp(path, "-");
    *in = (input){.cancel = cancel};
    snprintf(in->name, sizeof in->name, "%s", standard ? "standard input" : path);
    in->descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (in->descriptor < 0 || fstat(in->descriptor, &status))
        return FAIL(why, "%s: %s", in->name, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return FAIL(why, "%s: is a directory, not a file", in->name);
    if (isatty(in->descriptor))
        return FAIL(why, "%s: is a terminal; name a file or use a pipe", in->name);
    in->regular = S_ISREG(status.st_mode);
    if (in->regular)
        in->size = status.st_size - lseek(in->descriptor, 0, SEEK_CUR);
    if (S_ISFIFO(status.st_mode))
        fcntl(in->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
    in->capacity = BUFFER_BYTES;
    in->buffer = malloc(in->capacity);
    return in->buffer || FAIL(why, "%s: out of memory", in->name);
}

void input_close(input *in) {
    if (in->descriptor >= 0)
        close(in->descriptor);
    free(in->buffer);
    in->descriptor = -1;
    in->buffer = NULL;
}

/* After an interrupt a pipe ends with what it holds at that moment. */
static size_t drain(input *in, uint8_t *data, size_t size) {
    if (!in->draining && ioctl(in->descriptor, FIONREAD, &in->undrained))
        in->undrained = 0;
    in->draining = true;
    size = size < (size_t)in->undrained ? size : (size_t)in->undrained;
    const ssize_t got = size ? read(in->descriptor, data, size) : 0;
    in->undrained -= got > 0 ? (int)got : in->undrained;
    return got > 0 ? (size_t)got : 0;
}

/* Waits for at least one byte. Returns 0 at the end and after an error. */
static size_t read_some(input *in, uint8_t *data, size_t size) {
    while (!in->error && !in->ended) {
        if (!in->regular && is_interrupted())
            return drain(in, data, size);
        struct pollfd wanted = {.fd = in->descriptor, .events = POLLIN};
        if (in->regular || poll(&wanted, 1, CANCEL_POLL_MS) > 0) {
            ssize_t got = read(in->descriptor, data, size);
            in->ended = got == 0;
            if (got >= 0)
                return got;
            if (errno != EINTR && errno != EAGAIN)
                in->error = errno;
        }
        if (!in->error && in->cancel && atomic_load(in->cancel))
            in->error = ECANCELED;
    }
    return 0;
}

/* Frees the end of a full buffer. It doubles unless half is spent, which keeps copying linear. */
static bool make_room(input *in) {
    if (in->start >= in->capacity / 2) {
        memmove(in->buffer, in->buffer + in->start, in->end - in->start);
        in->end -= in->start;
        in->start = 0;
        return true;
    }
    uint8_t *larger = realloc(in->buffer, 2 * in->capacity);
    if (!larger) {
        in->error = ENOMEM;
        return false;
    }
    in->buffer = larger;
    in->capacity *= 2;
    return true;
}

static size_t smaller(uint64_t a, size_t b) {
    return a < b ? a : b;
}

size_t input_peek(input *in, size_t size, const uint8_t **data) {
    if (in->start == in->end)
        in->start = in->end = 0;
    while (in->end - in->start < size && (in->end < in->capacity || make_room(in))) {
        size_t missing = size - (in->end - in->start);
        size_t wanted = missing > BUFFER_BYTES ? missing : BUFFER_BYTES;
        size_t got = read_some(in, in->buffer + in->end, smaller(wanted, in->capacity - in->end));
        if (!got)
            break;
        in->end += got;
    }
    *data = in->buffer + in->start;
    return smaller(size, in->end - in->start);
}

typedef struct share {
    pthread_t thread;
    int descriptor;
    uint8_t *data;
    size_t size;
    off_t offset;
    bool started, whole;
} share;

static void *read_share(void *argument) {
    share *own = argument;
    own->whole = pread(own->descriptor, own->data, own->size, own->offset) == (ssize_t)own->size;
    return NULL;
}

/* One thread copies out of the page cache more slowly than a GPU codes. Returns how many bytes came
 * before the first trouble of any kind, which is left for an ordinary read to meet. */
static size_t read_together(input *in, uint8_t *data, size_t size) {
    const size_t count = smaller(smaller(size / LEAST_SHARE, (size_t)in->threads), MOST_READERS);
    const off_t offset = count > 1 && in->regular ? lseek(in->descriptor, 0, SEEK_CUR) : -1;
    if (offset < 0)
        return 0;
    share shares[MOST_READERS];
    for (size_t i = 0; i < count; i++) {
        const size_t begin = size / count * i, end = i + 1 < count ? begin + size / count : size;
        shares[i] = (share){.descriptor = in->descriptor,
                            .data = data + begin,
                            .size = end - begin,
                            .offset = offset + (off_t)begin};
        shares[i].started = i && !pthread_create(&shares[i].thread, NULL, read_share, &shares[i]);
    }
    size_t done = 0;
    for (size_t i = 0; i < count; i++) {
        if (shares[i].started)
            pthread_join(shares[i].thread, NULL);
        else
            read_share(&shares[i]);
        if (shares[i].whole && shares[i].data == data + done)
            done += shares[i].size;
    }
    return lseek(in->descriptor, (off_t)done, SEEK_CUR) < 0 ? 0 : done;
}

size_t input_read(input *in, void *data, size_t size) {
    const uint8_t *buffered;
    size_t wanted = size < BUFFER_BYTES ? size : smaller(size, in->end - in->start);
    size_t done = input_peek(in, wanted, &buffered);
    memcpy(data, buffered, done);
    in->start += done;
    done += read_together(in, (uint8_t *)data + done, size - done);
    for (size_t got = 1; done < size && got; done += got)
        got = read_some(in, (uint8_t *)data + done, size - done);
    in->position += done;
    return done;
}

uint64_t input_skip(input *in, uint64_t size) {
    uint64_t done = smaller(size, in->end - in->start);
    in->start += done;
    if (done < size && in->regular && in->position + done < in->size) {
        size_t leap = smaller(size - done, in->size - in->position - done);
        if (lseek(in->descriptor, (off_t)leap, SEEK_CUR) >= 0)
            done += leap;
    }
    for (size_t got = 1; done < size && got; done += got)
        got = read_some(in, in->buffer, smaller(size - done, in->capacity));
    in->position += done;
    return done;
}

size_t input_read_some(input *in, void *data, size_t size) {
    const uint8_t *next;
    if (!in->regular)
        size = input_peek(in, 1, &next) ? smaller(size, in->end - in->start) : 0;
    return input_read(in, data, size);
}

bool input_seek(input *in, uint64_t position) {
    const uint64_t reached = in->position + (in->end - in->start);
    if (lseek(in->descriptor, (off_t)(position - reached), SEEK_CUR) < 0)
        return false;
    in->position = position;
    in->start = in->end = 0;
    in->ended = false;
    return true;
}

bool input_is_recorded(const input *in) {
    struct flock lock = {.l_type = F_RDLCK};
    return in->regular && !fcntl(in->descriptor, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

/* If the recorder has just finished, the file goes on past what was read. */
bool input_is_growing(const input *in) {
    struct stat status;
    return in->ended && in->regular &&
           (input_is_recorded(in) || (!fstat(in->descriptor, &status) &&
                                      status.st_size > lseek(in->descriptor, 0, SEEK_CUR)));
}

bool input_check(const input *in, problem *why) {
    return !in->error || FAIL(why, "%s: %s", in->name, strerror(in->error));
}

bool input_cut_short(const input *in, uint64_t frame, uint64_t got, uint64_t size, problem *why) {
    return input_check(in, why) && FAIL(why,
                                        "%s: truncated: the input ends inside frame %" PRIu64
                                        ", after %" PRIu64 " of its %" PRIu64 " bytes",
                                        in->name, frame, got, size);
}
