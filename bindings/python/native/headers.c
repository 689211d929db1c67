/* The calls that need no context: formats and frame headers. */
#include "native.h"

static PyObject *from_shape(const dctile_shape *shape) {
    return Py_BuildValue("IIIII", shape->width, shape->height, shape->depth, shape->sampling,
                         shape->alpha);
}

static PyObject *from_bytes(dctile_bytes bytes) {
    return PyBytes_FromStringAndSize((const char *)bytes.data, (Py_ssize_t)bytes.size);
}

static PyObject *from_metadata(const dctile_metadata *from) {
    return Py_BuildValue("NNNIIIbbb(II)(II)(II)", from_bytes(from->icc), from_bytes(from->exif),
                         from_bytes(from->png_chunks), from->range, from->siting, from->interlacing,
                         from->matrix, from->primaries, from->transfer, from->frame_rate.numerator,
                         from->frame_rate.denominator, from->aspect.numerator,
                         from->aspect.denominator, from->time_base.numerator,
                         from->time_base.denominator);
}

PyObject *native_describe(PyObject *Py_UNUSED(module), PyObject *args) {
    dctile_format format;
    dctile_geometry geometry = {0};
    if (!PyArg_ParseTuple(args, "O&", to_format, &format))
        return NULL;
    const dctile_status status = dctile_describe(&format, &geometry);
    PyObject *planes = PyTuple_New(geometry.planes);
    for (uint32_t p = 0; planes && p < geometry.planes; p++) {
        PyObject *plane = Py_BuildValue(
            "In", geometry.rows[p], (Py_ssize_t)(geometry.row_bytes[p] / geometry.sample_bytes));
        if (!plane || PyTuple_SetItem(planes, p, plane) != 0)
            Py_CLEAR(planes);
    }
    return Py_BuildValue("iNIN", status, from_shape(&geometry.shape), geometry.shift, planes);
}

PyObject *native_peek(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer data;
    size_t header_size = 0;
    if (!PyArg_ParseTuple(args, "y*", &data))
        return NULL;
    const dctile_status status = dctile_peek(data.buf, (size_t)data.len, &header_size, NULL);
    PyBuffer_Release(&data);
    return Py_BuildValue("in", status, (Py_ssize_t)header_size);
}

PyObject *native_find_frame(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer data;
    Py_ssize_t at, end;
    unsigned long long wasted;
    if (!PyArg_ParseTuple(args, "y*nnK", &data, &at, &end, &wasted))
        return NULL;
    dctile_search search = {.at = (size_t)at, .end = (size_t)end, .wasted = wasted};
    const dctile_status status = dctile_find_frame(data.buf, (size_t)data.len, &search);
    PyBuffer_Release(&data);
    return Py_BuildValue("innK", status, (Py_ssize_t)search.at, (Py_ssize_t)search.needed,
                         (unsigned long long)search.wasted);
}

PyObject *native_frame_extent(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer data;
    Py_ssize_t size;
    size_t extent = 0;
    if (!PyArg_ParseTuple(args, "y*n", &data, &size))
        return NULL;
    const dctile_status status =
        dctile_frame_extent(data.buf, (size_t)Py_MIN(Py_MAX(size, 0), data.len), &extent);
    PyBuffer_Release(&data);
    return Py_BuildValue("in", status, (Py_ssize_t)extent);
}

PyObject *native_count_lost(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer data[3]; /* the frame before, the frame after, and the start of the stretch */
    dctile_info beside[2] = {dctile_info_default(), dctile_info_default()};
    const dctile_info *found[2];
    unsigned long long size;
    if (!PyArg_ParseTuple(args, "y*y*y*K", &data[0], &data[1], &data[2], &size))
        return NULL;
    for (int i = 0; i < 2; i++)
        found[i] = dctile_read_info(data[i].buf, (size_t)data[i].len, &beside[i]) == DCTILE_OK
                       ? &beside[i]
                       : NULL;
    const uint64_t lost = dctile_count_lost(found[0], found[1],
                                            (dctile_bytes){data[2].buf, (size_t)data[2].len}, size);
    for (int i = 0; i < 3; i++)
        PyBuffer_Release(&data[i]);
    return PyLong_FromUnsignedLongLong(lost);
}

/* The metadata points into the caller's buffer, so `convert` runs while that is held. */
static PyObject *read_header(PyObject *args,
                             PyObject *(*convert)(dctile_status, const dctile_info *,
                                                  size_t available)) {
    Py_buffer data;
    dctile_info info = dctile_info_default();
    if (!PyArg_ParseTuple(args, "y*", &data))
        return NULL;
    const dctile_status status = dctile_read_info(data.buf, (size_t)data.len, &info);
    PyObject *result = convert(status, &info, (size_t)data.len);
    PyBuffer_Release(&data);
    return result;
}

static PyObject *brief_header(dctile_status status, const dctile_info *info, size_t available) {
    return Py_BuildValue(
        "iNKNN", status, from_shape(&info->shape), (unsigned long long)info->frame_size,
        PyBool_FromLong(info->frame_size <= available), PyBool_FromLong(is_signed(info)));
}

static PyObject *full_header(dctile_status status, const dctile_info *info,
                             size_t Py_UNUSED(available)) {
    return Py_BuildValue(
        "iNI(KIINNNNfNNII)N", status, from_shape(&info->shape), info->format.layout,
        (unsigned long long)info->frame_size, info->slices, info->slice_rows,
        PyBool_FromLong(info->lossless), PyBool_FromLong(info->lossless_alpha),
        PyBool_FromLong(info->filtered), PyBool_FromLong(info->indexed), info->step,
        info->has_timestamp ? PyLong_FromLongLong(info->timestamp) : Py_NewRef(Py_None),
        PyBool_FromLong(is_signed(info)), info->version, info->max_error,
        from_metadata(&info->metadata));
}

PyObject *native_read_shape(PyObject *Py_UNUSED(module), PyObject *args) {
    return read_header(args, brief_header);
}

PyObject *native_read_info(PyObject *Py_UNUSED(module), PyObject *args) {
    return read_header(args, full_header);
}

PyObject *native_decode_format(PyObject *Py_UNUSED(module), PyObject *args) {
    dctile_shape shape;
    dctile_decode_options options;
    dctile_format format = {0};
    if (!PyArg_ParseTuple(args, "O&O&", to_shape, &shape, to_decode_options, &options))
        return NULL;
    const dctile_status status = dctile_decode_format(&shape, &options, &format);
    return Py_BuildValue("iIII", status, format.width, format.height, format.depth);
}
