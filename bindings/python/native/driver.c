/* Loads the CUDA driver, once. */
#include "driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static driver_calls calls;
static bool loaded;

static void load_driver(void) {
    static const struct {
        const char *name;
        void *call;
    } wanted[] = {{"cuGetErrorString", &calls.describe_error},
                  {"cuDeviceGet", &calls.get_device},
                  {"cuDevicePrimaryCtxRetain", &calls.retain},
                  {"cuDevicePrimaryCtxRelease_v2", &calls.release},
                  {"cuCtxPushCurrent_v2", &calls.push},
                  {"cuCtxPopCurrent_v2", &calls.pop},
                  {"cuEventCreate", &calls.create_event},
                  {"cuEventDestroy_v2", &calls.destroy_event},
                  {"cuEventRecord", &calls.record},
                  {"cuEventSynchronize", &calls.wait_for_event},
                  {"cuStreamSynchronize", &calls.wait_for_stream},
                  {"cuStreamWaitEvent", &calls.make_stream_wait},
                  {"cuStreamIsCapturing", &calls.is_capturing},
                  {"cuThreadExchangeStreamCaptureMode", &calls.exchange_capture_mode},
                  {"cuStreamGetCaptureInfo_v2", &calls.get_capture},
                  {"cuUserObjectCreate", &calls.create_object},
                  {"cuGraphRetainUserObject", &calls.give_object}};
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    loaded = library;
    for (size_t i = 0; loaded && i < sizeof wanted / sizeof *wanted; i++) {
        void *found = dlsym(library, wanted[i].name);
        memcpy(wanted[i].call, &found, sizeof found);
        loaded = found;
    }
}

const driver_calls *driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return pthread_once(&once, load_driver) == 0 && loaded ? &calls : NULL;
}

bool stream_is_capturing(void *stream) {
    int capturing = 0;
    return driver() && driver()->is_capturing(stream, &capturing) == CUDA_SUCCESS && capturing;
}
