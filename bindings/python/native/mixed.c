/* The calls on pictures of any sizes. Each runs without the GIL, and can block or be queued. */
#include "context.h"

/* The Python files make these as arrays of numbers. */
_Static_assert(sizeof(dctile_bytes) == 16 && sizeof(dctile_buffer) == 16 &&
                   sizeof(dctile_shape) == 20 && sizeof(dctile_crop) == 24,
               "_batches.py knows them");

/* How a call takes its turn. */
typedef struct turn {
    context *self;
    dctile_result *results;
    void *stream;
    int queued;
    PyThreadState *thread;
    bool begun;
} turn;

static int to_turn(PyObject *tuple, void *result) {
    turn *to = result;
    return PyArg_ParseTuple(tuple, "O&O&O&p", to_context, &to->self, to_address, &to->results,
                            to_address, &to->stream, &to->queued);
}

static bool begin_turn(turn *own) {
    order *uses = &own->self->uses;
    own->thread = PyEval_SaveThread();
    own->begun =
        (own->queued ? order_begin(uses, own->stream) : order_wait(uses, own->stream)) == DCTILE_OK;
    return own->begun;
}

static PyObject *end_turn(turn *own, dctile_status status) {
    if (own->begun && own->queued)
        status = order_end(&own->self->uses, own->stream, status);
    PyEval_RestoreThread(own->thread);
    return PyLong_FromLong(own->begun ? status : DCTILE_ERROR_CUDA);
}

static bool to_picture(PyObject *tuple, dctile_picture *picture) {
    dctile_pixels pixels;
    PyObject *timestamp;
    *picture = dctile_picture_default();
    if (!PyArg_ParseTuple(tuple, "O&O&O", to_format, &picture->format, to_pixels, &pixels,
                          &timestamp))
        return false;
    for (size_t p = 0; p < sizeof pixels.data / sizeof *pixels.data; p++) {
        picture->output[p] = pixels.data[p];
        picture->pitch[p] = (ptrdiff_t)pixels.pitch[p];
    }
    picture->has_timestamp = timestamp != Py_None;
    picture->timestamp = picture->has_timestamp ? PyLong_AsLongLong(timestamp) : 0;
    return !PyErr_Occurred();
}

/* NULL with an exception set. The caller frees them. */
static dctile_picture *to_pictures(PyObject *list) {
    dctile_picture *pictures = PyMem_Calloc((size_t)PyList_Size(list), sizeof *pictures);
    if (!pictures)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; pictures && i < PyList_Size(list); i++)
        if (!to_picture(PyList_GetItem(list, i), &pictures[i])) {
            PyMem_Free(pictures);
            return NULL;
        }
    return pictures;
}

static int to_tensor(PyObject *tuple, void *tensor) {
    dctile_tensor *to = tensor;
    *to = dctile_tensor_default();
    return PyArg_ParseTuple(tuple, "O&IIIp(ffff)(ffff)", to_address, &to->data, &to->width,
                            &to->height, &to->type, &to->channels_first, &to->mean[0], &to->mean[1],
                            &to->mean[2], &to->mean[3], &to->std[0], &to->std[1], &to->std[2],
                            &to->std[3]);
}

PyObject *native_picture_bound(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given;
    dctile_picture picture;
    dctile_encode_options options;
    size_t bound = 0;
    if (!PyArg_ParseTuple(args, "OO&", &given, to_encode_options, &options) ||
        !to_picture(given, &picture))
        return NULL;
    const dctile_status status = dctile_picture_bound(&picture, &options, &bound);
    return Py_BuildValue("in", status, (Py_ssize_t)bound);
}

PyObject *native_pictures_setup(PyObject *Py_UNUSED(module), PyObject *args) {
    turn own = {0};
    size_t count, pixels, metadata = 0;
    dctile_encode_options options = {0};
    dctile_status status = DCTILE_OK;
    if (!PyArg_ParseTuple(args, "O&nn|nO&", to_context, &own.self, &count, &pixels, &metadata,
                          to_encode_options, &options))
        return NULL;
    if (begin_turn(&own))
        status =
            options.struct_size
                ? dctile_encode_pictures_setup(own.self->library, count, pixels, metadata, &options)
                : dctile_decode_pictures_setup(own.self->library, count, pixels);
    return end_turn(&own, status);
}

PyObject *native_encode_pictures(PyObject *Py_UNUSED(module), PyObject *args) {
    turn own;
    PyObject *list;
    dctile_encode_options options;
    const dctile_buffer *outputs;
    dctile_status status = DCTILE_OK;
    if (!PyArg_ParseTuple(args, "O&O!O&O&", to_turn, &own, &PyList_Type, &list, to_encode_options,
                          &options, to_address, &outputs))
        return NULL;
    const size_t count = (size_t)PyList_Size(list);
    dctile_picture *pictures = to_pictures(list);
    if (!pictures)
        return NULL;
    dctile_context *library = own.self->library;
    if (begin_turn(&own))
        status = own.queued ? dctile_encode_pictures_async(library, pictures, count, &options,
                                                           outputs, own.results, own.stream)
                            : dctile_encode_pictures(library, pictures, count, &options, outputs,
                                                     own.results);
    PyObject *result = end_turn(&own, status);
    PyMem_Free(pictures);
    return result;
}

PyObject *native_decode_pictures(PyObject *Py_UNUSED(module), PyObject *args) {
    turn own;
    const dctile_bytes *frames;
    const dctile_shape *shapes;
    PyObject *list;
    dctile_decode_options options;
    dctile_status status = DCTILE_OK;
    if (!PyArg_ParseTuple(args, "O&O&O&O&O!", to_turn, &own, to_address, &frames, to_address,
                          &shapes, to_decode_options, &options, &PyList_Type, &list))
        return NULL;
    const size_t count = (size_t)PyList_Size(list);
    dctile_picture *pictures = to_pictures(list);
    if (!pictures)
        return NULL;
    dctile_context *library = own.self->library;
    if (begin_turn(&own))
        status = own.queued ? dctile_decode_pictures_async(library, frames, shapes, count, &options,
                                                           pictures, own.results, own.stream)
                            : dctile_decode_pictures(library, frames, count, &options, pictures,
                                                     own.results);
    PyObject *result = end_turn(&own, status);
    PyMem_Free(pictures);
    return result;
}

PyObject *native_decode_tensor(PyObject *Py_UNUSED(module), PyObject *args) {
    turn own;
    const dctile_bytes *frames;
    const dctile_shape *shapes;
    const dctile_crop *crops;
    size_t count;
    dctile_decode_options options;
    dctile_tensor tensor;
    dctile_status status = DCTILE_OK;
    if (!PyArg_ParseTuple(args, "O&O&O&O&nO&O&", to_turn, &own, to_address, &frames, to_address,
                          &shapes, to_address, &crops, &count, to_decode_options, &options,
                          to_tensor, &tensor))
        return NULL;
    dctile_context *library = own.self->library;
    if (begin_turn(&own))
        status = own.queued ? dctile_decode_tensor_async(library, frames, shapes, crops, count,
                                                         &options, &tensor, own.results, own.stream)
                            : dctile_decode_tensor(library, frames, crops, count, &options, &tensor,
                                                   own.results);
    return end_turn(&own, status);
}
