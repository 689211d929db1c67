/* What each suite does for one of its cases. suites.c lists the suites. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "job.h"

/* measure_host.c */
void measure_cpu(const job *task);
void measure_turbojpeg(const job *task);
void measure_threads(const job *task);
void measure_small_pictures(const job *task);
void measure_workspace(const job *task);

/* measure_latency.c */
void measure_latency(const job *task);
void measure_graph(const job *task);
void measure_encode_stages(const job *task);
void measure_decode_stages(const job *task);
void measure_depth(const job *task);
void measure_max_bytes(const job *task);
void measure_noise(const job *task);
void measure_partial(const job *task);
void measure_once(const job *task);

/* measure_throughput.c */
void measure_streams(const job *task);
void measure_batch(const job *task);
void measure_pinned(const job *task);
void measure_transform(const job *task);

#endif
