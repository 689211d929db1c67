/* The module dctile._native: its table of functions, and its constants. */
#include "native.h"

static PyObject *native_version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    return PyUnicode_FromString(dctile_version());
}

static PyObject *native_status_text(PyObject *Py_UNUSED(module), PyObject *args) {
    dctile_status status;
    if (!PyArg_ParseTuple(args, "I", &status))
        return NULL;
    return PyUnicode_FromString(dctile_status_text(status));
}

static PyObject *native_device_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    PyThreadState *thread = PyEval_SaveThread();
    const int count = dctile_device_count();
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(count);
}

static PyObject *native_device_name(PyObject *Py_UNUSED(module), PyObject *args) {
    char name[256] = ""; /* as long as CUDA's own */
    int device;
    if (!PyArg_ParseTuple(args, "i", &device))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const dctile_status status = dctile_device_name(device, name, sizeof name);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("is", status, name);
}

static PyMethodDef functions[] = {
    {"version", native_version, METH_NOARGS, NULL},
    {"status_text", native_status_text, METH_VARARGS, NULL},
    {"device_count", native_device_count, METH_NOARGS, NULL},
    {"device_name", native_device_name, METH_VARARGS, NULL},
    {"view", native_view, METH_O, NULL},
    {"describe", native_describe, METH_VARARGS, NULL},
    {"peek", native_peek, METH_VARARGS, NULL},
    {"find_frame", native_find_frame, METH_VARARGS, NULL},
    {"frame_extent", native_frame_extent, METH_VARARGS, NULL},
    {"count_lost", native_count_lost, METH_VARARGS, NULL},
    {"read_shape", native_read_shape, METH_VARARGS, NULL},
    {"read_info", native_read_info, METH_VARARGS, NULL},
    {"decode_format", native_decode_format, METH_VARARGS, NULL},
    {"open", native_open, METH_VARARGS, NULL},
    {"cause", native_cause, METH_VARARGS, NULL},
    {"watch_graph", native_watch_graph, METH_VARARGS, NULL},
    {"graph_lives", native_graph_lives, METH_O, NULL},
    {"capturing", native_capturing, METH_VARARGS, NULL},
    {"captured", native_captured, METH_VARARGS, NULL},
    {"encode_setup", native_encode_setup, METH_VARARGS, NULL},
    {"decode_setup", native_decode_setup, METH_VARARGS, NULL},
    {"encode", native_encode, METH_VARARGS, NULL},
    {"decode", native_decode, METH_VARARGS, NULL},
    {"encode_async", native_encode_async, METH_VARARGS, NULL},
    {"decode_async", native_decode_async, METH_VARARGS, NULL},
    {"transform", native_transform, METH_VARARGS, NULL},
    {"with_frames", native_with_frames, METH_VARARGS, NULL},
    {"read_headers", native_read_headers, METH_VARARGS, NULL},
    {"read_pieces", native_read_pieces, METH_VARARGS, NULL},
    {"picture_bound", native_picture_bound, METH_VARARGS, NULL},
    {"pictures_setup", native_pictures_setup, METH_VARARGS, NULL},
    {"encode_pictures", native_encode_pictures, METH_VARARGS, NULL},
    {"decode_pictures", native_decode_pictures, METH_VARARGS, NULL},
    {"decode_tensor", native_decode_tensor, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "dctile._native",
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddIntConstant(module, "MAX_SIDE", DCTILE_MAX_SIDE) != 0 ||
                   PyModule_AddIntConstant(module, "MAX_METADATA", DCTILE_MAX_METADATA) != 0 ||
                   PyModule_AddIntConstant(module, "MAX_PIXELS", DCTILE_DEFAULT_MAX_PIXELS) != 0 ||
                   PyModule_AddIntConstant(module, "PEEK_SIZE", DCTILE_PEEK_SIZE) != 0 ||
                   PyModule_AddStringConstant(module, "MAGIC", DCTILE_MAGIC) != 0))
        Py_CLEAR(module);
    return module;
}
