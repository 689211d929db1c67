/* A pass that the device repeats for as long as a search lasts: a CUDA graph with a while node.
 *
 *   test -> while { the pass's launches -> test }
 *
 * That costs far less than enqueueing every pass that the search might take. The graph never
 * changes: its kernels are those for frames that differ, which read their arguments from a table,
 * and each call sends that. */
#include <stdlib.h>

#include "cuda/host/host.h"

#if HAS_LOOPS

/* Leaves the launches in the context's merger. They have the grids of a full batch. */
static cudaError_t note_pass(cuda_context *cuda, const launch_loop *loop, repeated_pass pass,
                             loop_table *table) {
    queue to = cuda->launches;
    to.merges = &cuda->merger;
    pass.args.batch.frames = loop->frames;
    pass.loops = true;
    dcti_begin_merging(to.merges, table->bytes, cuda->loop_table.data, sizeof table->bytes);
    pass.enqueue(cuda, &to, &pass);
    return dcti_end_merging(to.merges) ? to.error : cudaErrorInvalidValue;
}

/* Nodes that run one after another. They are not captured from a stream, because while that lasted,
 * any thread's wait for the device would fail. */
typedef struct node_chain {
    cudaGraph_t graph;
    cudaGraphNode_t last;
    cudaError_t error;
} node_chain;

static void add_kernel(node_chain *chain, const void *kernel, dim3 grid, int threads, void **args) {
    const struct cudaKernelNodeParams form = {.func = (void *)kernel,
                                              .gridDim = grid,
                                              .blockDim = {(unsigned)threads, 1, 1},
                                              .kernelParams = args};
    cudaGraphNode_t before = chain->last;
    if (chain->error == cudaSuccess)
        chain->error = cudaGraphAddKernelNode(&chain->last, chain->graph, before ? &before : NULL,
                                              before != NULL, &form);
}

static cudaError_t build_graph(cuda_context *cuda, launch_loop *loop, batch_args batch) {
    merger *noted = &cuda->merger;
    struct cudaGraphNodeParams form = {.type = cudaGraphNodeTypeConditional};
    form.conditional.type = cudaGraphCondTypeWhile;
    form.conditional.size = 1;
    void *test_args[] = {&batch.space, &batch.frames, &form.conditional.handle};
    node_chain outer = {
        loop->graph, NULL,
        cudaGraphConditionalHandleCreate(&form.conditional.handle, loop->graph, 0, 0)};
    add_kernel(&outer, dcti_search_test(), (dim3){1, 1, 1}, LOOP_THREADS, test_args);
    cudaGraphNode_t node;
    if (outer.error == cudaSuccess)
        outer.error = cudaGraphAddNode(&node, loop->graph, &outer.last, NULL, 1, &form);
    if (outer.error != cudaSuccess)
        return outer.error;

    /* The one frame that was noted stands for the batch, along the grid's last axis. */
    node_chain body = {form.conditional.phGraph_out[0], NULL, cudaSuccess};
    for (merged_launch *each = noted->launches; each < noted->launches + noted->count; each++)
        add_kernel(&body, each->kernel, (dim3){(unsigned)each->blocks, 1, (unsigned)batch.frames},
                   each->threads, (void *[]){&each->work, &cuda->loop_table.data});
    add_kernel(&body, dcti_search_test(), (dim3){1, 1, 1}, LOOP_THREADS, test_args);
    return body.error;
}

cudaError_t dcti_make_loop(cuda_context *cuda, launch_loop *loop, const repeated_pass *pass) {
    /* compute-sanitizer sets this. Its racecheck 2025.3 stalls or crashes in a while node. */
    if (getenv("NV_SANITIZER_INJECTION_PORT_BASE"))
        return cudaSuccess;
    loop_table table;
    queue load = {.error = dcti_cuda_reserve(&cuda->loop_table, sizeof table), .loads_only = true};
    loop->frames = pass->args.batch.frames;
    dcti_begin_loop(&load, &pass->args.batch, loop->frames, &(loop_table){{0}}, NULL);
    cudaError_t error = load.error;
    if (error == cudaSuccess)
        error = note_pass(cuda, loop, *pass, &table);
    if (error == cudaSuccess)
        error = cudaGraphCreate(&loop->graph, 0);
    if (error == cudaSuccess)
        error = build_graph(cuda, loop, pass->args.batch);
    if (error == cudaSuccess)
        error = cudaGraphInstantiate(&loop->exec, loop->graph, 0);
    if (error == cudaSuccess)
        error = cudaGraphUpload(loop->exec, cuda->stream);
    if (error != cudaSuccess)
        dcti_free_loop(loop);
    if (error != cudaErrorNotSupported)
        return error;
    (void)cudaGetLastError();
    return cudaSuccess;
}

/* A caller's graph with a while node in it could not be cloned, or be part of another. */
bool dcti_enqueue_loop(cuda_context *cuda, queue *to, const launch_loop *loop,
                       const repeated_pass *pass) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusActive;
    if (loop && loop->exec && to->error == cudaSuccess)
        to->error = cudaStreamIsCapturing(to->stream, &status);
    if (to->error != cudaSuccess || status != cudaStreamCaptureStatusNone)
        return false;
    loop_table table = {{0}};
    to->error = note_pass(cuda, loop, *pass, &table);
    dcti_begin_loop(to, &pass->args.batch, loop->frames, &table, cuda->loop_table.data);
    if (to->error == cudaSuccess)
        to->error = cudaGraphLaunch(loop->exec, to->stream);
    dcti_cuda_mark(cuda, to, "search");
    return true;
}

void dcti_free_loop(launch_loop *loop) {
    if (loop->exec)
        cudaGraphExecDestroy(loop->exec);
    if (loop->graph)
        cudaGraphDestroy(loop->graph);
    *loop = (launch_loop){0};
}

#else

cudaError_t dcti_make_loop(cuda_context *cuda, launch_loop *loop, const repeated_pass *pass) {
    (void)cuda, (void)loop, (void)pass;
    return cudaSuccess;
}

bool dcti_enqueue_loop(cuda_context *cuda, queue *to, const launch_loop *loop,
                       const repeated_pass *pass) {
    (void)cuda, (void)to, (void)loop, (void)pass;
    return false;
}

void dcti_free_loop(launch_loop *loop) {
    (void)loop;
}

#endif
