/* The table of suites, and the loop over each one's cases. */
#include "suites.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config.h"
#include "measure.h"
#include "peers.h"

enum {
    ON_GPU = 1,
    PEER = 2,       /* takes only the kinds of frame that JPEG has */
    ON_REQUEST = 4, /* is no part of a full run */
};

enum {
    EXIT_NO_GPU = 77,
    PEER_TIMEOUT_SECONDS = 120
};

typedef struct suite {
    const char *name, *summary;
    unsigned flags;
    void (*measure)(const job *task);
    plan defaults;
} suite;

#ifdef HAVE_NVJPEG
static void measure_nvjpeg(const job *task) {
    peer_measure(&nvjpeg_peer, task);
}
#endif

#ifdef HAVE_GPUJPEG
static void measure_gpujpeg(const job *task) {
    peer_measure(&gpujpeg_peer, task);
}
#endif

#if defined HAVE_GPUJPEG && defined HAVE_CUPTI
static void measure_gpujpeg_kernels(const job *task) {
    peer_measure_kernels(&gpujpeg_peer, task);
}
#endif

#ifdef HAVE_NVJPEG2K
static void measure_nvjpeg2k(const job *task) {
    peer_measure(&nvjpeg2k_peer, task);
}
#endif

/* In the order of running. The GPU peers come first: each gets a process of its own, and a child
 * cannot use CUDA once its parent has. Two entries of one name run together. */
// clang-format off
static const suite suites[] = {
#ifdef HAVE_NVJPEG
    {"nvjpeg", "nvJPEG's latency and throughput", ON_GPU | PEER, measure_nvjpeg,
     {"1080p,4k", "rgb,yuv420p", NULL, NULL, 10}},
#endif
#ifdef HAVE_GPUJPEG
    {"gpujpeg", "GPUJPEG's latency and throughput", ON_GPU | PEER, measure_gpujpeg,
     {"1080p,4k", "rgb,yuv420p", NULL, NULL, 20}},
#endif
#if defined HAVE_GPUJPEG && defined HAVE_CUPTI
    {"kernels", "the time in GPUJPEG's kernels alone", ON_GPU | PEER, measure_gpujpeg_kernels,
     {"1080p,4k", "rgb,yuv420p", NULL, NULL, 20}},
#endif
#ifdef HAVE_NVJPEG2K
    {"nvjpeg2k", "nvJPEG2000's latency and throughput with HTJ2K", ON_GPU | PEER, measure_nvjpeg2k,
     {"1080p,4k", "rgb,yuv420p", NULL, NULL, 10}},
#endif
#ifdef HAVE_CUDA
    {"latency", "one frame, from device to device", ON_GPU, measure_latency,
     {"1080p,4k,8k", "rgb,yuv420p,nv12", "1,2,3", "psnr,visual", 40}},
    {"stages", "each stage of encoding", ON_GPU, measure_encode_stages,
     {"1080p,4k", "rgb,yuv420p", "1,2,3", "psnr", 20}},
    {"stages", "each stage of decoding", ON_GPU, measure_decode_stages,
     {"1080p,4k", "rgb,yuv420p", "1,2,3", "psnr", 20}},
    {"graph", "one frame, as the replay of a CUDA graph", ON_GPU, measure_graph,
     {"1080p,4k", "rgb,yuv420p", "1,2", "psnr", 40}},
    {"depth", "10 bits against 8, at the same bytes per frame", ON_GPU, measure_depth,
     {"4k", "rgb,yuv420p,nv12", "1,2", "psnr", 40}},
    {"max-bytes", "a byte limit against the quality that gives that size", ON_GPU,
     measure_max_bytes, {"4k", "rgb,yuv420p", "1,2", "psnr", 40}},
    {"noise", "noise at top quality against the photographs", ON_GPU, measure_noise,
     {"4k", "rgb,yuv420p", "1,2", "psnr", 40}},
    {"partial", "decoding a region or a smaller size against the whole", ON_GPU, measure_partial,
     {"4k", "rgb,yuv420p", "2", "psnr", 40}},
    {"streams", "sustained rate on several streams", ON_GPU, measure_streams,
     {"4k", "yuv420p", "1,2", "psnr", 40}},
    {"batch", "1024 frames of 256x256 in one call against one large frame", ON_GPU, measure_batch,
     {"4k", "rgb,yuv420p", "1,2", "psnr", 20}},
    {"pinned", "sustained rate from and to pinned memory against plain copies", ON_GPU,
     measure_pinned, {"4k", "rgb,yuv420p", "2", "psnr", 16}},
    {"transform", "the block DCT of 8 float planes against a device copy", ON_GPU,
     measure_transform, {"4k", "rgb", NULL, NULL, 20}},
    {"workspace", "device memory against the raw frame", 0, measure_workspace,
     {"1080p,4k,8k", "rgb,yuv420p", "2,3", "psnr", 1}},
    {"once", "round trips with no search and no timing, for a profiler", ON_GPU | ON_REQUEST,
     measure_once, {"4k", "rgb", "2", "psnr", 2}},
#endif
    {"cpu", "dctile on one core", 0, measure_cpu,
     {"4k", "rgb,rgb420,yuv420p", "1,2", "psnr", 5}},
#ifdef HAVE_TURBOJPEG
    {"cpu", "libjpeg-turbo on one core", PEER, measure_turbojpeg,
     {"4k", "rgb,rgb420,yuv420p", NULL, NULL, 5}},
#endif
    {"threads", "dctile on more and more cores", 0, measure_threads,
     {"4k,8k", "rgb", "2", "psnr", 3}},
    {"pictures", "256 small pictures in one call, on more and more cores", 0,
     measure_small_pictures, {"256x256", "rgb", "2", "psnr", 5}},
};
// clang-format on

void suites_list(void) {
    for (size_t i = 0; i < COUNT_OF(suites); i++)
        printf("  %-10s %s\n", suites[i].name, suites[i].summary);
}

static bool is_among(const char *name, char **names, size_t count) {
    while (count && strcmp(name, names[count - 1]) != 0)
        count--;
    return count > 0;
}

void suites_check(char **names, size_t count) {
    for (size_t n = 0; n < count; n++) {
        bool known = false;
        for (size_t i = 0; i < COUNT_OF(suites); i++)
            known |= strcmp(names[n], suites[i].name) == 0;
        if (!known)
            fail_usage(names[n], "a suite of this build");
    }
}

static void run_frame(const suite *entry, const cases *chosen, job task) {
    for (size_t t = 0; t < chosen->tuning_count; t++) {
        for (size_t e = 0; e < chosen->effort_count; e++) {
            task.tune = chosen->tunings[t];
            task.effort = chosen->efforts[e];
            entry->measure(&task);
        }
    }
}

/* Returns an exit status. */
static int run_suite(const suite *entry, const plan *user, job task) {
    char device[256] = "";
    if (entry->flags & ON_GPU) {
        if (dctile_device_count() <= 0)
            return EXIT_NO_GPU;
        MUST(dctile_device_name(0, device, sizeof device));
    }
    report_begin(entry->name, entry->summary, device);
    const cases chosen = plan_cases(&entry->defaults, user);
    task.backend = entry->flags & ON_GPU ? DCTILE_BACKEND_CUDA : DCTILE_BACKEND_CPU;
    task.iterations = chosen.iterations;
    for (size_t s = 0; s < chosen.size_count; s++) {
        for (size_t k = 0; k < chosen.kind_count; k++) {
            if (entry->flags & PEER && !frame_kind_suits_jpeg(chosen.kinds[k])) {
                warnx("%s: left out, as JPEG has no such format", chosen.kinds[k]->name);
                continue;
            }
            task.source = frame_of_mosaic(chosen.kinds[k], chosen.sizes[s], 1);
            run_frame(entry, &chosen, task);
        }
    }
    return EXIT_SUCCESS;
}

/* A peer that crashes, hangs or spoils its CUDA context then costs only its own figures. */
static int run_in_child(const suite *entry, const plan *user, job task) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(PEER_TIMEOUT_SECONDS);
        exit(run_suite(entry, user, task));
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(EXIT_FAILURE, "starting %s", entry->name);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    warnx("%s: %s", entry->name, strsignal(WTERMSIG(status)));
    return EXIT_FAILURE;
}

bool suites_run(char **names, size_t count, const plan *user, const job *common) {
    bool failed = false, lacked_gpu = false;
    for (const suite *entry = suites; entry < suites + COUNT_OF(suites); entry++) {
        if (count ? !is_among(entry->name, names, count) : entry->flags & ON_REQUEST)
            continue;
        const bool isolated = entry->flags & ON_GPU && entry->flags & PEER;
        const int status = (isolated ? run_in_child : run_suite)(entry, user, *common);
        lacked_gpu |= status == EXIT_NO_GPU;
        failed |= status == EXIT_NO_GPU ? count > 0 : status != EXIT_SUCCESS;
    }
    if (lacked_gpu)
        warnx("there is no GPU, so the suites that need one did not run");
    return !failed;
}
