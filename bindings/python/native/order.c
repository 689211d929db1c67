/* The order of a context's uses, kept with the CUDA driver's events. */
#include "order.h"

#include "driver.h"

enum {
    EVENT_WITHOUT_TIMING = 2,
    CAPTURE_MODE_RELAXED = 2,
};

static bool succeeds(order *uses, int result) {
    if (result != CUDA_SUCCESS)
        driver()->describe_error(result, &uses->cause);
    return result == CUDA_SUCCESS;
}

/* The handle of a default stream means that of the current context, which may be another device's.
 * In any mode but the relaxed one, waiting for our own event would end every capture under way. */
static bool enter(order *uses) {
    if (!succeeds(uses, driver()->push(uses->context)))
        return false;
    uses->capture_mode = CAPTURE_MODE_RELAXED;
    driver()->exchange_capture_mode(&uses->capture_mode);
    return true;
}

static dctile_status leave(order *uses, bool succeeded) {
    void *popped;
    driver()->exchange_capture_mode(&uses->capture_mode);
    return succeeds(uses, driver()->pop(&popped)) && succeeded ? DCTILE_OK : DCTILE_ERROR_CUDA;
}

/* PyTorch's and CuPy's streams belong to the device's primary context. */
dctile_status order_open(order *uses, int device) {
    if (!driver())
        return DCTILE_ERROR_NO_CUDA;
    if (!succeeds(uses, driver()->get_device(&uses->device, device)) ||
        !succeeds(uses, driver()->retain(&uses->context, uses->device)) || !enter(uses))
        return DCTILE_ERROR_CUDA;
    return leave(uses, succeeds(uses, driver()->create_event(&uses->event, EVENT_WITHOUT_TIMING)));
}

void order_close(order *uses) {
    (void)order_wait(uses, NULL);
    if (uses->event)
        driver()->destroy_event(uses->event);
    if (uses->context)
        driver()->release(uses->device);
}

dctile_status order_wait(order *uses, void *stream) {
    uses->cause = NULL;
    if (!uses->pending && !stream)
        return DCTILE_OK;
    if (!enter(uses))
        return DCTILE_ERROR_CUDA;
    uses->pending = uses->pending && !succeeds(uses, driver()->wait_for_event(uses->event));
    return leave(uses,
                 !uses->pending && (!stream || succeeds(uses, driver()->wait_for_stream(stream))));
}

/* A graph cannot wait for an event from outside itself: whoever replays it orders it. Comparing
 * streams would not spare the wait, because a destroyed stream's handle can come again. */
dctile_status order_begin(order *uses, void *stream) {
    uses->cause = NULL;
    if (!enter(uses))
        return DCTILE_ERROR_CUDA;
    if (uses->pending && !stream_is_capturing(stream) &&
        !succeeds(uses, driver()->make_stream_wait(stream, uses->event, 0)))
        return leave(uses, false);
    return DCTILE_OK;
}

/* A call that failed may still have launched some of its kernels. */
dctile_status order_end(order *uses, void *stream, dctile_status status) {
    const bool capturing = stream_is_capturing(stream);
    uses->captured |= capturing;
    uses->pending |= !capturing;
    const dctile_status ended =
        leave(uses, capturing || succeeds(uses, driver()->record(uses->event, stream)));
    return status == DCTILE_OK ? ended : status;
}
