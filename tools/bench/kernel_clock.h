/* How long kernels run, as CUPTI records it: without their launches, and without the gaps between
 * them. Once this has been used, the process's launches are slower. */
#ifndef BENCH_KERNEL_CLOCK_H
#define BENCH_KERNEL_CLOCK_H

void kernel_clock_start(void);

/* Waits for the device, and gives the seconds of all kernels since the start, added up. */
double kernel_clock_stop(void);

#endif
