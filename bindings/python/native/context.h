/* A context as the files that call the library share it. */
#ifndef DCTILE_PYTHON_CONTEXT_H
#define DCTILE_PYTHON_CONTEXT_H

#include "native.h"

#include "order.h"

typedef struct context {
    dctile_context *library;
    order uses;
    pid_t process; /* that opened it */
} context;

/* A converter for "O&". */
int to_context(PyObject *capsule, void *result);

#endif
