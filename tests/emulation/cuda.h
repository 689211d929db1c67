/* The types of the driver API that the library uses, for the emulated GPU. */
#ifndef DCTILE_EMULATION_CUDA_H
#define DCTILE_EMULATION_CUDA_H

typedef enum {
    CUDA_SUCCESS
} CUresult;
typedef struct emulated_context *CUcontext;
typedef int CUdevice;

#endif
