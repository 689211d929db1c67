/* Reading a batch of frames from files into one buffer, without the GIL. */
#include "native.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* As PIECE in data/_sources.py. */
typedef struct piece {
    int64_t file;   /* its index among the paths */
    int64_t offset; /* in the file; afterwards, in the buffer */
    int64_t size;   /* negative for the file's first frame; afterwards, what was read */
    int64_t error;  /* errno */
} piece;

/* As far as the file has it. Negative after an error. */
static int64_t first_frame_size(int file) {
    uint8_t start[DCTILE_PEEK_SIZE];
    struct stat about;
    uint64_t size = sizeof start;
    const ssize_t got = fstat(file, &about) == 0 ? pread(file, start, sizeof start, 0) : -1;
    if (got < 0)
        return -1;
    if (dctile_peek(start, (size_t)got, NULL, &size) != DCTILE_OK)
        return got;
    return size < (uint64_t)about.st_size ? (int64_t)size : about.st_size;
}

/* Stops short at the file's end. Negative after an error. */
static int64_t read_all(int file, uint8_t *to, int64_t size, int64_t offset) {
    int64_t done = 0;
    for (ssize_t got = 1; done < size && got; done += got > 0 ? got : 0) {
        got = pread(file, to + done, (size_t)(size - done), offset + done);
        if (got < 0 && errno != EINTR)
            return -1;
    }
    return done;
}

/* Returns how many fitted. The next one has its size. */
static Py_ssize_t read_pieces(const dctile_bytes *paths, piece *pieces, Py_ssize_t count,
                              const Py_buffer *room, int64_t at) {
    int file = -1;
    Py_ssize_t done = 0;
    for (; done < count; done++) {
        piece *own = &pieces[done];
        if (file >= 0 && own->file != own[-1].file) {
            close(file);
            file = -1;
        }
        if (file < 0)
            file = open((const char *)paths[own->file].data, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        own->size = file < 0 ? -1 : own->size < 0 ? first_frame_size(file) : own->size;
        if (own->size > room->len - at)
            break;
        const int64_t got =
            own->size < 0 ? -1 : read_all(file, (uint8_t *)room->buf + at, own->size, own->offset);
        *own = (piece){own->file, at, got < 0 ? 0 : got, got < 0 ? errno : 0};
        at += own->size;
    }
    if (file >= 0)
        close(file);
    return done;
}

PyObject *native_read_pieces(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given, *result = NULL;
    Py_buffer pieces, room;
    long long at;
    held_frames paths;
    if (!PyArg_ParseTuple(args, "O!w*w*L", &PyTuple_Type, &given, &pieces, &room, &at))
        return NULL;
    if (hold_frames(given, &paths)) {
        PyThreadState *thread = PyEval_SaveThread();
        const Py_ssize_t done = read_pieces(paths.frames, pieces.buf,
                                            pieces.len / (Py_ssize_t)sizeof(piece), &room, at);
        PyEval_RestoreThread(thread);
        result = PyLong_FromSsize_t(done);
    }
    release_frames(&paths);
    PyBuffer_Release(&pieces);
    PyBuffer_Release(&room);
    return result;
}
