/* The calls that take a context. Each runs without the GIL. */
#include "context.h"

#include <unistd.h>

#include "driver.h"

/* The Python files read results and write controls as arrays of numbers. */
_Static_assert(sizeof(dctile_result) == 32 && offsetof(dctile_result, status) == 8 &&
                   offsetof(dctile_result, damaged_bottom) == 20,
               "_errors.py knows dctile_result");
_Static_assert(sizeof(dctile_controls) == 16 && offsetof(dctile_controls, quality) == 8,
               "_encoder.py knows dctile_controls");

static const char CAPSULE[] = "dctile context";

int to_context(PyObject *capsule, void *result) {
    *(context **)result = PyCapsule_GetPointer(capsule, CAPSULE);
    return *(context **)result != NULL;
}

/* After a fork the context may be in the midst of another thread's call, and is left as it is. */
static void close_context(context *self) {
    PyThreadState *thread = PyEval_SaveThread();
    if (self->process == getpid()) {
        order_close(&self->uses);
        dctile_close(self->library);
    }
    PyEval_RestoreThread(thread);
    PyMem_Free(self);
}

static void close_capsule(PyObject *capsule) {
    close_context(PyCapsule_GetPointer(capsule, CAPSULE));
}

PyObject *native_open(PyObject *Py_UNUSED(module), PyObject *args) {
    dctile_context_options options = dctile_context_options_default();
    if (!PyArg_ParseTuple(args, "Iii", &options.backend, &options.device, &options.threads))
        return NULL;
    context *self = PyMem_Calloc(1, sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    PyThreadState *thread = PyEval_SaveThread();
    self->process = getpid();
    options.cause = &self->uses.cause;
    dctile_status status = dctile_open(&options, &self->library);
    /* Each blocking call is given the stream to wait for. */
    dctile_wait_for_stream(self->library, DCTILE_NO_STREAM);
    if (status == DCTILE_OK && options.backend == DCTILE_BACKEND_CUDA && options.device >= 0)
        status = order_open(&self->uses, options.device);
    PyEval_RestoreThread(thread);
    PyObject *capsule = PyCapsule_New(self, CAPSULE, close_capsule);
    if (!capsule)
        close_context(self);
    return Py_BuildValue("iN", status, capsule);
}

PyObject *native_cause(PyObject *Py_UNUSED(module), PyObject *args) {
    context *self;
    if (!PyArg_ParseTuple(args, "O&", to_context, &self))
        return NULL;
    const char *cause = self->uses.cause ? self->uses.cause : dctile_cause(self->library);
    return PyUnicode_FromString(cause ? cause : "");
}

PyObject *native_capturing(PyObject *Py_UNUSED(module), PyObject *args) {
    void *stream;
    if (!PyArg_ParseTuple(args, "O&", to_address, &stream))
        return NULL;
    return PyBool_FromLong(stream && stream_is_capturing(stream));
}

PyObject *native_captured(PyObject *Py_UNUSED(module), PyObject *args) {
    context *self;
    if (!PyArg_ParseTuple(args, "O&", to_context, &self))
        return NULL;
    return PyBool_FromLong(self->uses.captured);
}

/* ---- Set-ups ---- */

PyObject *native_encode_setup(PyObject *Py_UNUSED(module), PyObject *args) {
    context *self;
    dctile_format format;
    dctile_encode_options options;
    size_t batch, bound = 0;
    if (!PyArg_ParseTuple(args, "O&O&O&n", to_context, &self, to_format, &format, to_encode_options,
                          &options, &batch))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    dctile_status status = order_wait(&self->uses, NULL);
    if (status == DCTILE_OK)
        status = dctile_encode_bound(&format, &options, &bound);
    if (status == DCTILE_OK)
        status = dctile_encode_setup(self->library, &format, &options, batch);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("in", status, (Py_ssize_t)bound);
}

PyObject *native_decode_setup(PyObject *Py_UNUSED(module), PyObject *args) {
    context *self;
    dctile_shape shape;
    size_t batch;
    if (!PyArg_ParseTuple(args, "O&O&n", to_context, &self, to_shape, &shape, &batch))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    dctile_status status = order_wait(&self->uses, NULL);
    if (status == DCTILE_OK)
        status = dctile_decode_setup(self->library, &shape, batch);
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(status);
}

/* ---- Blocking calls ---- */

typedef struct blocking_call {
    PyObject *bytes;
    dctile_result *results; /* within those */
    PyThreadState *thread;
    dctile_status status;
} blocking_call;

/* Makes `count` results of zeros, releases the GIL, and waits for the work that comes first. False
 * with an exception set. */
static bool begin_blocking(blocking_call *call, context *self, size_t count, void *stream) {
    const size_t size = count * sizeof *call->results;
    call->bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!call->bytes)
        return false;
    call->results = memset(PyBytes_AsString(call->bytes), 0, size);
    call->thread = PyEval_SaveThread();
    call->status = order_wait(&self->uses, stream);
    return true;
}

static PyObject *end_blocking(const blocking_call *call) {
    PyEval_RestoreThread(call->thread);
    return Py_BuildValue("iN", call->status, call->bytes);
}

PyObject *native_encode(PyObject *Py_UNUSED(module), PyObject *args) {
    context *self;
    dctile_pixels pixels;
    void *controls, *output, *stream;
    size_t count, capacity;
    if (!PyArg_ParseTuple(args, "O&O&O&nO&nO&", to_context, &self, to_pixels, &pixels, to_address,
                          &controls, &count, to_address, &output, &capacity, to_address, &stream))
        return NULL;
    blocking_call call;
    if (!begin_blocking(&call, self, count, stream))
        return NULL;
    if (call.status == DCTILE_OK)
        call.status =
            dctile_encode(self->library, &pixels, controls, count, output, capacity, call.results);
    return end_blocking(&call);
}

PyObject *native_decode(PyObject *Py_UNUSED(module), PyObject *args) {
    context *self;
    PyObject *given;
    dctile_decode_options options;
    dctile_pixels pixels;
    void *stream;
    held_frames held;
    blocking_call call;
    if (!PyArg_ParseTuple(args, "O&O!O&IO&O&", to_context, &self, &PyTuple_Type, &given,
                          to_decode_options, &options, &options.layout, to_pixels, &pixels,
                          to_address, &stream))
        return NULL;
    const bool begun = hold_frames(given, &held) && begin_blocking(&call, self, held.count, stream);
    if (begun && call.status == DCTILE_OK)
        call.status =
            dctile_decode(self->library, held.frames, held.count, &options, &pixels, call.results);
    PyObject *result = begun ? end_blocking(&call) : NULL;
    release_frames(&held);
    return result;
}

/* ---- Asynchronous calls ---- */

PyObject *native_encode_async(PyObject *Py_UNUSED(module), PyObject *args) {
    context *self;
    dctile_pixels pixels;
    void *controls, *output, *results, *stream;
    size_t count, capacity;
    if (!PyArg_ParseTuple(args, "O&O&O&nO&nO&O&", to_context, &self, to_pixels, &pixels, to_address,
                          &controls, &count, to_address, &output, &capacity, to_address, &results,
                          to_address, &stream))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    dctile_status status = order_begin(&self->uses, stream);
    if (status == DCTILE_OK)
        status = order_end(&self->uses, stream,
                           dctile_encode_async(self->library, &pixels, controls, count, output,
                                               capacity, results, stream));
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(status);
}

PyObject *native_decode_async(PyObject *Py_UNUSED(module), PyObject *args) {
    context *self;
    dctile_decode_options options;
    dctile_pixels pixels;
    void *input, *offsets, *results, *stream;
    size_t count, capacity;
    if (!PyArg_ParseTuple(args, "O&O&nO&nO&IO&O&O&", to_context, &self, to_address, &input,
                          &capacity, to_address, &offsets, &count, to_decode_options, &options,
                          &options.layout, to_pixels, &pixels, to_address, &results, to_address,
                          &stream))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    dctile_status status = order_begin(&self->uses, stream);
    if (status == DCTILE_OK)
        status = order_end(&self->uses, stream,
                           dctile_decode_async(self->library, input, capacity, offsets, count,
                                               &options, &pixels, results, stream));
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(status);
}

/* ---- The transform, which has no workspace to order ---- */

PyObject *native_transform(PyObject *Py_UNUSED(module), PyObject *args) {
    context *self;
    dctile_transform_options options = dctile_transform_options_default();
    dctile_floats input, output;
    void *stream;
    if (!PyArg_ParseTuple(args, "O&(IIIIp)O&O&O&O&", to_context, &self, &options.width,
                          &options.height, &options.planes, &options.block, &options.inverse,
                          to_address, &options.weights, to_floats, &input, to_floats, &output,
                          to_address, &stream))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const dctile_status status =
        stream ? dctile_transform_async(self->library, &options, &input, &output, stream)
               : dctile_transform(self->library, &options, &input, &output);
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(status);
}
