/* From Python values to dctile.h's structs. */
#include "native.h"

int to_address(PyObject *number, void *address) {
    *(void **)address = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

int to_format(PyObject *tuple, void *format) {
    dctile_format *to = format;
    return PyArg_ParseTuple(tuple, "IIII", &to->width, &to->height, &to->depth, &to->layout);
}

int to_shape(PyObject *tuple, void *shape) {
    dctile_shape *to = shape;
    return PyArg_ParseTuple(tuple, "IIIII", &to->width, &to->height, &to->depth, &to->sampling,
                            &to->alpha);
}

static int to_bytes(PyObject *bytes, void *result) {
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(bytes, &data, &size) != 0)
        return false;
    *(dctile_bytes *)result = (dctile_bytes){(const uint8_t *)data, (size_t)size};
    return true;
}

int to_pixels(PyObject *tuple, void *pixels) {
    dctile_pixels *to = pixels;
    PyObject *addresses, *planes;
    if (!PyArg_ParseTuple(tuple, "O!O!", &PyList_Type, &addresses, &PyTuple_Type, &planes))
        return false;
    *to = (dctile_pixels){0};
    const Py_ssize_t most = sizeof to->data / sizeof *to->data;
    for (Py_ssize_t p = 0; p < PyTuple_Size(planes) && p < most; p++) {
        Py_ssize_t array, offset;
        uint8_t *start;
        if (!PyArg_ParseTuple(PyTuple_GetItem(planes, p), "nnnn", &array, &offset, &to->pitch[p],
                              &to->stride[p]))
            return false;
        PyObject *address = PyList_GetItem(addresses, array);
        if (!address || !to_address(address, &start))
            return false;
        to->data[p] = start + offset;
    }
    return true;
}

int to_floats(PyObject *tuple, void *floats) {
    dctile_floats *to = floats;
    return PyArg_ParseTuple(tuple, "O&nn", to_address, &to->data, &to->pitch, &to->stride);
}

static int to_metadata(PyObject *tuple, void *metadata) {
    dctile_metadata *to = metadata;
    return PyArg_ParseTuple(tuple, "O&O&O&IIIbbb(II)(II)(II)", to_bytes, &to->icc, to_bytes,
                            &to->exif, to_bytes, &to->png_chunks, &to->range, &to->siting,
                            &to->interlacing, &to->matrix, &to->primaries, &to->transfer,
                            &to->frame_rate.numerator, &to->frame_rate.denominator,
                            &to->aspect.numerator, &to->aspect.denominator,
                            &to->time_base.numerator, &to->time_base.denominator);
}

/* Members that the dictionary does not name keep their values. */
static int parse_members(PyObject *dict, const char *types, char **names, ...) {
    PyObject *nothing = PyTuple_New(0);
    va_list members;
    va_start(members, names);
    const int parsed =
        nothing && PyArg_VaParseTupleAndKeywords(nothing, dict, types, names, members);
    va_end(members);
    Py_XDECREF(nothing);
    return parsed;
}

int to_encode_options(PyObject *dict, void *options) {
    static char *names[] = {"quality",     "psnr",      "max_bytes",  "lossless",
                            "lossy_alpha", "tune",      "effort",     "blocks",
                            "sampling",    "pack",      "timestamps", "metadata",
                            "whole_range", "max_error", "slice_rows", NULL};
    dctile_encode_options *to = options;
    *to = dctile_encode_options_default();
    return parse_members(dict, "|ffKppIiIIIpO&pII", names, &to->quality, &to->psnr, &to->max_bytes,
                         &to->lossless, &to->lossy_alpha, &to->tune, &to->effort, &to->blocks,
                         &to->sampling, &to->pack, &to->timestamps, to_metadata, &to->metadata,
                         &to->whole_range, &to->max_error, &to->slice_rows);
}

int to_decode_options(PyObject *dict, void *options) {
    static char *names[] = {"layout", "scale", "region",       "conceal", "max_pixels",
                            "depth",  "range", "keep_damaged", NULL};
    dctile_decode_options *to = options;
    *to = dctile_decode_options_default();
    return parse_members(dict, "|II(IIII)pKIIp", names, &to->layout, &to->scale, &to->region.x,
                         &to->region.y, &to->region.width, &to->region.height, &to->conceal,
                         &to->max_pixels, &to->depth, &to->range, &to->keep_damaged);
}
