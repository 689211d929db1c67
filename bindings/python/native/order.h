/* Orders the uses of one context's workspace, whichever CUDA streams they come on.
 *
 * Each asynchronous call waits on the device for an event that the last one recorded. */
#ifndef DCTILE_PYTHON_ORDER_H
#define DCTILE_PYTHON_ORDER_H

#include <stdbool.h>

#include "dctile.h"

/* All zero for a context that never meets a stream. */
typedef struct order {
    void *context, *event;
    const char *cause; /* the driver's words for the last use's failure, or NULL */
    int device;
    int capture_mode; /* the thread's, while a use has it relaxed */
    bool pending;     /* the event may not have happened yet */
    bool captured;    /* a CUDA graph refers to the workspace */
} order;

dctile_status order_open(order *uses, int device);
/* Waits for the last use. */
void order_close(order *uses);

/* Waits on the host for the last use, and for `stream` if it is not NULL. */
dctile_status order_wait(order *uses, void *stream);

/* These bracket an asynchronous call. After a successful begin, end passes on the call's status. */
dctile_status order_begin(order *uses, void *stream);
dctile_status order_end(order *uses, void *stream, dctile_status status);

#endif
