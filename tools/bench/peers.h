/* The JPEG codecs that dctile is measured against. Each is built only where configure finds it,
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

/* A codec on the GPU. Pixels are packed and on the device; the JPEG file is on the host. A call
 * that fails says why and returns false. Its work may still be on the stream when it returns. */
typedef struct gpu_peer {
    const char *name;
    size_t settings;
    /* Appends the setting's name to `row`. NULL if the setting cannot run here. */
    void *(*open)(subject *row, size_t setting, bool profile, struct CUstream_st *stream);
    bool (*encode)(void *coder, void *pixels);
    /* The file of the last encode, valid until the next. */
    bool (*fetch)(void *coder, dctile_bytes *jpeg);
    bool (*decode)(void *coder, dctile_bytes jpeg, void *pixels);
    /* By the peer's own timers, the GPU's share of the last call. NULL if it has none. */
    double (*stage_seconds)(void *coder, bool decoding);
    void (*close)(void *coder);
} gpu_peer;

extern const gpu_peer nvjpeg_peer, gpujpeg_peer;

/* Reports the latency of each setting, and the throughput of the fastest. */
void peer_measure(const gpu_peer *peer, const job *task);

/* At the first setting; NaN if that fails. */
double peer_psnr(const gpu_peer *peer, const frame *source);

#endif
