/* The codecs that dctile is measured against. Each is built only where configure finds it,
 * and takes the frames for which frame_kind_suits_jpeg() holds. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include "job.h"

typedef struct host_measurement {
    subject row;
    double encode, decode; /* seconds */
} host_measurement;

/* With no iterations it gives the size and the PSNR alone. */
host_measurement turbojpeg_measure(const frame *source, size_t iterations);

struct CUstream_st;

/* A codec on the GPU. Pixels are packed and on the device; the file is on the host. A call
 * that fails says why and returns false. Its work may still be on the stream when it returns. */
typedef struct gpu_peer {
    const char *name;
    size_t settings;
    bool seeks_quality; /* it is no JPEG codec, and codes at the quality that has JPEG's PSNR */
    /* The frames that a decode takes at a setting, all to the same pixels. NULL if always one. */
    size_t (*batch)(size_t setting);
    /* Codes at the row's quality, and appends the setting's name to the row. NULL if the setting
     * cannot run here. */
    void *(*open)(subject *row, size_t setting, struct CUstream_st *stream);
    bool (*encode)(void *coder, void *pixels);
    /* The file of the last encode, valid until the next. */
    bool (*fetch)(void *coder, dctile_bytes *jpeg);
    bool (*decode)(void *coder, dctile_bytes jpeg, void *pixels);

    void (*close)(void *coder);
} gpu_peer;

extern const gpu_peer nvjpeg_peer, nvjpeg2k_peer, gpujpeg_peer;

/* For NVIDIA's libraries, whose status is 0 for success. It names the call if that has failed. */
bool peer_succeeded(int status, const char *call);
#define TRY(call) peer_succeeded((int)(call), #call)

/* Likewise: brings a file to `*pinned`, which it reallocates. Given no data, retrieve() gives the
 * size alone. */
bool peer_fetch(bool (*retrieve)(void *coder, unsigned char *data, size_t *size), void *coder,
                struct CUstream_st *stream, void **pinned, dctile_bytes *file);

/* Reports the latency of each setting, and the throughput of the fastest and of each batch. */
void peer_measure(const gpu_peer *peer, const job *task);

/* Reports the time in kernels at each setting. */
void peer_measure_kernels(const gpu_peer *peer, const job *task);

/* At the first setting; NaN if that fails. */
double peer_psnr(const gpu_peer *peer, const frame *source);

#endif
