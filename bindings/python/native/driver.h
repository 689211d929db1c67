/* The CUDA driver's calls. It is loaded at run time, so that the module needs no toolkit and also
 * loads without a GPU. */
#ifndef DCTILE_PYTHON_DRIVER_H
#define DCTILE_PYTHON_DRIVER_H

#include <stdbool.h>
#include <stddef.h>

enum {
    CUDA_SUCCESS = 0
};

typedef struct driver_calls {
    int (*describe_error)(int error, const char **text);
    int (*get_device)(int *device, int ordinal);
    int (*retain)(void **context, int device);
    int (*release)(int device);
    int (*push)(void *context);
    int (*pop)(void **context);
    int (*create_event)(void **event, unsigned flags);
    int (*destroy_event)(void *event);
    int (*record)(void *event, void *stream);
    int (*wait_for_event)(void *event);
    int (*wait_for_stream)(void *stream);
    int (*make_stream_wait)(void *stream, void *event, unsigned flags);
    int (*is_capturing)(void *stream, int *capturing);
    int (*exchange_capture_mode)(int *mode);
    int (*get_capture)(void *stream, int *capturing, unsigned long long *id, void **graph,
                       void *last_nodes, size_t *count);
    int (*create_object)(void **object, void *argument, void (*destroy)(void *argument),
                         unsigned references, unsigned flags);
    int (*give_object)(void *graph, void *object, unsigned references, unsigned flags);
} driver_calls;

/* NULL without a driver. */
const driver_calls *driver(void);

bool stream_is_capturing(void *stream);

#endif
