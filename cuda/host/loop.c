/* A pass that the device repeats for as long as a search lasts: a CUDA graph with a while node.
 *
 *   test -> while { the pass's launches -> test }
 *
 * A set-up makes the nodes. Each call gives them its arguments and launches the graph, which costs
 * far less than enqueueing every pass that the search might take. */
#include "cuda/host/host.h"

#if HAS_LOOPS

void dcti_loop_launch(queue *to, const struct cudaKernelNodeParams *launch) {
    launch_loop *loop = to->loop;
    cudaGraphNode_t *node = &loop->nodes[loop->next];
    const int earlier = loop->next++ > 1; /* in the body, which begins with the second node */
    if (loop->next > MAX_LOOP_LAUNCHES)
        to->error = cudaErrorInvalidValue;
    else if (loop->exec)
        to->error = cudaGraphExecKernelNodeSetParams(loop->exec, *node, launch);
    else
        to->error = cudaGraphAddKernelNode(node, loop->next == 1 ? loop->graph : loop->body,
                                           earlier ? node - 1 : NULL, (size_t)earlier, launch);
}

static cudaError_t add_while(launch_loop *loop) {
    struct cudaGraphNodeParams form = {.type = cudaGraphNodeTypeConditional};
    form.conditional.handle = loop->condition;
    form.conditional.type = cudaGraphCondTypeWhile;
    form.conditional.size = 1;
    cudaGraphNode_t node;
    const cudaError_t error = cudaGraphAddNode(&node, loop->graph, loop->nodes, NULL, 1, &form);
    loop->body = error == cudaSuccess ? form.conditional.phGraph_out[0] : NULL;
    return error;
}

/* Makes the nodes if the loop has none, and otherwise updates them. */
static cudaError_t fill_loop(cuda_context *cuda, launch_loop *loop, const repeated_pass *pass) {
    queue to = cuda->launches;
    to.loop = loop;
    loop->next = 0;
    dcti_test_search(&to, &pass->args->batch, loop->condition);
    if (to.error == cudaSuccess && !loop->exec)
        to.error = add_while(loop);
    pass->enqueue(cuda, &to, pass);
    dcti_test_search(&to, &pass->args->batch, loop->condition);
    return to.error;
}

cudaError_t dcti_make_loop(cuda_context *cuda, launch_loop *loop, const repeated_pass *pass) {
    cudaError_t error = cudaGraphCreate(&loop->graph, 0);
    if (error == cudaSuccess)
        error = cudaGraphConditionalHandleCreate(&loop->condition, loop->graph, 0, 0);
    if (error == cudaSuccess)
        error = fill_loop(cuda, loop, pass);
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
bool dcti_enqueue_loop(cuda_context *cuda, queue *to, launch_loop *loop,
                       const repeated_pass *pass) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusActive;
    if (loop && loop->exec && to->error == cudaSuccess)
        to->error = cudaStreamIsCapturing(to->stream, &capture);
    if (capture != cudaStreamCaptureStatusNone)
        return false;
    to->error = fill_loop(cuda, loop, pass);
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

bool dcti_enqueue_loop(cuda_context *cuda, queue *to, launch_loop *loop,
                       const repeated_pass *pass) {
    (void)cuda, (void)to, (void)loop, (void)pass;
    return false;
}

void dcti_free_loop(launch_loop *loop) {
    (void)loop;
}

#endif
