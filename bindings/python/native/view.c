/* Where an array's elements lie, from a DLPack capsule or the buffer protocol. */
#include "native.h"

/* DLPack's DLTensor, with which the contents of a capsule named "dltensor" begin. */
typedef struct dlpack_tensor {
    uint8_t *data;
    int32_t device_type, device_id;
    int32_t dimensions;
    uint8_t kind, bits;
    uint16_t lanes;
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL for rows without gaps */
    uint64_t byte_offset;
} dlpack_tensor;

enum {
    DLPACK_SIGNED = 0,
    DLPACK_UNSIGNED = 1,
    DLPACK_FLOAT = 2,
};

_Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "sizes are 64-bit");

static PyObject *tuple_of(const int64_t *values, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *make_view(const void *data, const char *type, int dimensions, const int64_t *shape,
                           const int64_t *strides) {
    return Py_BuildValue("K(sNN)", (unsigned long long)(uintptr_t)data, type,
                         tuple_of(shape, dimensions), tuple_of(strides, dimensions));
}

/* The buffer protocol's letter for the types that dctile takes, and none for the others. */
static const char *dlpack_type(const dlpack_tensor *tensor) {
    if (tensor->lanes != 1)
        return "";
    if (tensor->kind == DLPACK_SIGNED)
        return tensor->bits == 64 ? "l" : "";
    if (tensor->kind == DLPACK_UNSIGNED)
        return tensor->bits == 8 ? "B" : tensor->bits == 16 ? "H" : tensor->bits == 32 ? "I" : "";
    return tensor->kind == DLPACK_FLOAT && tensor->bits == 32 ? "f" : "";
}

/* The capsule is only read, so it still frees the tensor itself. */
static PyObject *view_capsule(PyObject *capsule) {
    const dlpack_tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    int64_t strides[PyBUF_MAX_NDIM];
    if (!tensor)
        return NULL;
    if (tensor->dimensions > PyBUF_MAX_NDIM)
        return PyErr_Format(PyExc_ValueError, "the array has %d dimensions", tensor->dimensions);
    uint64_t packed = 1;
    for (int i = tensor->dimensions - 1; i >= 0; packed *= (uint64_t)tensor->shape[i--]) {
        const uint64_t elements = tensor->strides ? (uint64_t)tensor->strides[i] : packed;
        strides[i] = (int64_t)(elements * (tensor->bits / 8));
    }
    return make_view(tensor->data + tensor->byte_offset, dlpack_type(tensor), tensor->dimensions,
                     tensor->shape, strides);
}

PyObject *native_view(PyObject *Py_UNUSED(module), PyObject *array) {
    Py_buffer buffer;
    if (PyCapsule_CheckExact(array))
        return view_capsule(array);
    if (PyObject_GetBuffer(array, &buffer, PyBUF_RECORDS_RO) != 0)
        return NULL;
    /* NumPy marks an unaligned array with "=", and the library takes any alignment. It also repeats
     * a byte order that was stated, even if that is the machine's. */
    const char *type = buffer.format + (buffer.format[0] == '=' || buffer.format[0] == '<');
    PyObject *view = make_view(buffer.buf, type, buffer.ndim, (int64_t *)buffer.shape,
                               (int64_t *)buffer.strides);
    PyBuffer_Release(&buffer);
    return view;
}
