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
    dcti_begin_merging(to.merges, table->bytes, loop->table, sizeof table->bytes);
    pass.enqueue(cuda, &to, &pass);
    return dcti_end_merging(to.merges) ? to.error : cudaErrorInvalidValue;
}

/* Adds to a graph the first so many of the noted launches, and then the test. */
static cudaError_t capture(cuda_context *cuda, const launch_loop *loop, cudaGraph_t graph,
                           int launches, const batch_args *batch) {
    queue to = {0};
    to.error = cudaStreamCreateWithFlags(&to.stream, cudaStreamNonBlocking);
    if (to.error != cudaSuccess)
        return to.error;
    cudaError_t error = cudaStreamBeginCaptureToGraph(to.stream, graph, NULL, NULL, 0,
                                                      cudaStreamCaptureModeRelaxed);
    if (error == cudaSuccess) {
        for (merged_launch *noted = cuda->merger.launches; launches-- > 0; noted++) {
            noted->depth = (uint32_t)loop->frames;
            noted->start(&to, noted, loop->table);
        }
        dcti_test_search(&to, batch, loop->condition);
        error = cudaStreamEndCapture(to.stream, &graph);
    }
    cudaStreamDestroy(to.stream);
    return to.error != cudaSuccess ? to.error : error;
}

static cudaError_t build_graph(cuda_context *cuda, launch_loop *loop, const batch_args *batch) {
    struct cudaGraphNodeParams form = {.type = cudaGraphNodeTypeConditional};
    cudaGraphNode_t test, node;
    cudaError_t error = cudaGraphConditionalHandleCreate(&loop->condition, loop->graph, 0, 0);
    form.conditional.handle = loop->condition;
    form.conditional.type = cudaGraphCondTypeWhile;
    form.conditional.size = 1;
    if (error == cudaSuccess)
        error = capture(cuda, loop, loop->graph, 0, batch);
    if (error == cudaSuccess)
        error = cudaGraphGetRootNodes(loop->graph, &test, &(size_t){1});
    if (error == cudaSuccess)
        error = cudaGraphAddNode(&node, loop->graph, &test, NULL, 1, &form);
    if (error == cudaSuccess)
        error = capture(cuda, loop, form.conditional.phGraph_out[0], cuda->merger.count, batch);
    return error;
}

cudaError_t dcti_make_loop(cuda_context *cuda, launch_loop *loop, const repeated_pass *pass) {
    /* compute-sanitizer sets this. Its racecheck, as of 2025.3, stalls or crashes in a while node.
     */
    if (getenv("NV_SANITIZER_INJECTION_PORT_BASE"))
        return cudaSuccess;
    loop_table table;
    queue load = {.error = dcti_cuda_reserve(&cuda->loop_table, sizeof table), .loads_only = true};
    loop->table = cuda->loop_table.data;
    loop->frames = pass->args.batch.frames;
    dcti_begin_loop(&load, &pass->args.batch, loop->frames, &(loop_table){{0}}, NULL);
    cudaError_t error = load.error;
    if (error == cudaSuccess)
        error = note_pass(cuda, loop, *pass, &table);
    if (error == cudaSuccess)
        error = cudaGraphCreate(&loop->graph, 0);
    if (error == cudaSuccess)
        error = build_graph(cuda, loop, &pass->args.batch);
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
    dcti_begin_loop(to, &pass->args.batch, loop->frames, &table, loop->table);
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
