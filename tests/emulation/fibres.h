/* Runs a grid of CUDA threads as fibres, one block and one thread at a time.
 *
 * A thread runs until it meets a barrier, so a missing barrier shows as a wrong result in one of
 * the two orders: with DCTILE_EMULATION_REVERSE set, warps and lanes run last first.
 * Threads that part ways at a barrier abort the program. */
#ifndef DCTILE_EMULATION_FIBRES_H
#define DCTILE_EMULATION_FIBRES_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct uint3 {
    unsigned x, y, z;
} uint3;

extern uint3 threadIdx, blockIdx, blockDim, gridDim;

/* Calls body(argument) in every thread. One grid runs at a time. */
void run_grid(uint3 grid, unsigned threads, void (*body)(void *argument), void *argument);

/* A barrier across the warp. Returns the value that each lane brought. */
const uint64_t *meet_warp(uint64_t value);
/* A barrier across the block. Returns how many threads brought a value other than 0. */
int meet_block(int value);

#ifdef __cplusplus
}
#endif

#endif
