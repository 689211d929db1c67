/* What the files of dctile._native share.
 *
 * The module turns Python values into dctile.h's structs and calls the library without the GIL. It
 * returns statuses and trusts the addresses that it is given: the Python files check arguments,
 * keep arrays alive, lock contexts and raise exceptions. _native.pyi has the signatures. */
#ifndef DCTILE_PYTHON_NATIVE_H
#define DCTILE_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000 /* the first with the buffer protocol */
#include <Python.h>
#include <stdbool.h>

#include "dctile.h"

/* Converters for "O&", from the tuples that _native.pyi names. */
int to_address(PyObject *number, void *address);
int to_format(PyObject *tuple, void *format);
int to_shape(PyObject *tuple, void *shape);
int to_pixels(PyObject *tuple, void *pixels);
int to_floats(PyObject *tuple, void *floats);
int to_encode_options(PyObject *dict, void *options);
int to_decode_options(PyObject *dict, void *options);

/* While its buffer is held, another thread cannot resize or close a frame's memory. */
typedef struct held_frames {
    Py_buffer *buffers;
    dctile_bytes *frames;
    size_t count;
} held_frames;

/* False with an exception set. Release them either way. */
bool hold_frames(PyObject *tuple, held_frames *held);
void release_frames(held_frames *held);

bool is_signed(const dctile_info *info);

PyObject *native_with_frames(PyObject *module, PyObject *args);
PyObject *native_read_headers(PyObject *module, PyObject *args);
PyObject *native_read_pieces(PyObject *module, PyObject *args);

PyObject *native_view(PyObject *module, PyObject *array);

PyObject *native_describe(PyObject *module, PyObject *args);
PyObject *native_peek(PyObject *module, PyObject *args);
PyObject *native_find_frame(PyObject *module, PyObject *args);
PyObject *native_frame_extent(PyObject *module, PyObject *args);
PyObject *native_count_lost(PyObject *module, PyObject *args);
PyObject *native_read_shape(PyObject *module, PyObject *args);
PyObject *native_read_info(PyObject *module, PyObject *args);
PyObject *native_decode_format(PyObject *module, PyObject *args);

PyObject *native_watch_graph(PyObject *module, PyObject *args);
PyObject *native_graph_lives(PyObject *module, PyObject *capsule);

PyObject *native_open(PyObject *module, PyObject *args);
PyObject *native_cause(PyObject *module, PyObject *args);
PyObject *native_capturing(PyObject *module, PyObject *args);
PyObject *native_captured(PyObject *module, PyObject *args);
PyObject *native_encode_setup(PyObject *module, PyObject *args);
PyObject *native_decode_setup(PyObject *module, PyObject *args);
PyObject *native_encode(PyObject *module, PyObject *args);
PyObject *native_decode(PyObject *module, PyObject *args);
PyObject *native_encode_async(PyObject *module, PyObject *args);
PyObject *native_decode_async(PyObject *module, PyObject *args);
PyObject *native_transform(PyObject *module, PyObject *args);

PyObject *native_picture_bound(PyObject *module, PyObject *args);
PyObject *native_pictures_setup(PyObject *module, PyObject *args);
PyObject *native_encode_pictures(PyObject *module, PyObject *args);
PyObject *native_decode_pictures(PyObject *module, PyObject *args);
PyObject *native_decode_tensor(PyObject *module, PyObject *args);

#endif
