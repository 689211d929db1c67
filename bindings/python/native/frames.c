/* Many frames at once: holding their buffers, and reading their headers. */
#include "native.h"

bool hold_frames(PyObject *tuple, held_frames *held) {
    const size_t count = (size_t)PyTuple_Size(tuple);
    *held = (held_frames){PyMem_Calloc(count, sizeof(Py_buffer)),
                          PyMem_Calloc(count, sizeof(dctile_bytes)), 0};
    if (!held->buffers || !held->frames)
        return PyErr_NoMemory();
    for (; held->count < count; held->count++) {
        Py_buffer *buffer = &held->buffers[held->count];
        if (PyObject_GetBuffer(PyTuple_GetItem(tuple, (Py_ssize_t)held->count), buffer,
                               PyBUF_SIMPLE) != 0)
            return false;
        held->frames[held->count] = (dctile_bytes){buffer->buf, (size_t)buffer->len};
    }
    return true;
}

void release_frames(held_frames *held) {
    while (held->count > 0)
        PyBuffer_Release(&held->buffers[--held->count]);
    PyMem_Free(held->buffers);
    PyMem_Free(held->frames);
}

PyObject *native_with_frames(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given, *work;
    held_frames held;
    if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &given, &work))
        return NULL;
    PyObject *result = hold_frames(given, &held)
                           ? PyObject_CallFunction(work, "y#", held.frames,
                                                   (Py_ssize_t)(held.count * sizeof *held.frames))
                           : NULL;
    release_frames(&held);
    return result;
}

/* Python has an array type only for signed samples of 16 bits. */
bool is_signed(const dctile_info *info) {
    return info->is_signed && info->shape.depth == 16;
}

/* As HEADER in _batches.py. */
typedef struct brief_header {
    dctile_shape shape;
    int32_t status;
    uint32_t size;
    uint8_t orientation, whole, indexed, is_signed;
} brief_header;

enum {
    AHEAD = 6
};

PyObject *native_read_headers(PyObject *Py_UNUSED(module), PyObject *args) {
    const dctile_bytes *frames;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "O&n", to_address, &frames, &count))
        return NULL;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(brief_header));
    for (Py_ssize_t i = 0; bytes && i < count; i++) {
        /* Each header is a miss in every cache, so later ones are fetched meanwhile. */
        for (size_t at = 0; i + AHEAD < count && at < 192 && at < frames[i + AHEAD].size; at += 64)
            __builtin_prefetch(frames[i + AHEAD].data + at);
        dctile_info info = dctile_info_default();
        const dctile_status status = dctile_read_info(frames[i].data, frames[i].size, &info);
        size_t size = 0;
        dctile_peek(frames[i].data, frames[i].size, &size, NULL);
        ((brief_header *)PyBytes_AsString(bytes))[i] =
            status == DCTILE_OK ? (brief_header){info.shape,
                                                 status,
                                                 (uint32_t)size,
                                                 dctile_exif_orientation(info.metadata.exif),
                                                 info.frame_size <= frames[i].size,
                                                 info.indexed != 0,
                                                 is_signed(&info)}
                                : (brief_header){.status = status};
    }
    return bytes;
}
