/* Watches the life of a CUDA graph. The graph and every instance of it share a user object of
 * CUDA's, which calls us when the last of them has been destroyed and has finished. */
#include "native.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "driver.h"

enum {
    NO_DESTRUCTOR_SYNC = 1, /* the one flag of cuUserObjectCreate(), which it insists on */
    MOVE_REFERENCE = 1,
    BOTH_OWNERS = 2, /* the graph and the capsule */
};

static const char CAPSULE[] = "dctile graph";

static void let_go(void *owners) {
    if (atomic_fetch_sub((atomic_int *)owners, 1) == 1)
        free(owners);
}

static void close_capsule(PyObject *capsule) {
    let_go(PyCapsule_GetPointer(capsule, CAPSULE));
}

/* If CUDA fails here, the graph seems to live for ever, which is safe. */
PyObject *native_watch_graph(PyObject *Py_UNUSED(module), PyObject *args) {
    void *stream, *graph = NULL, *object;
    int capturing;
    if (!PyArg_ParseTuple(args, "O&", to_address, &stream))
        return NULL;
    atomic_int *owners = malloc(sizeof *owners);
    if (!owners)
        return PyErr_NoMemory();
    atomic_init(owners, BOTH_OWNERS);
    if (driver() &&
        driver()->get_capture(stream, &capturing, NULL, &graph, NULL, NULL) == CUDA_SUCCESS &&
        graph &&
        driver()->create_object(&object, (void *)owners, let_go, 1, NO_DESTRUCTOR_SYNC) ==
            CUDA_SUCCESS)
        driver()->give_object(graph, object, 1, MOVE_REFERENCE);
    return PyCapsule_New((void *)owners, CAPSULE, close_capsule);
}

PyObject *native_graph_lives(PyObject *Py_UNUSED(module), PyObject *capsule) {
    atomic_int *owners = PyCapsule_GetPointer(capsule, CAPSULE);
    return owners ? PyBool_FromLong(atomic_load(owners) == BOTH_OWNERS) : NULL;
}
