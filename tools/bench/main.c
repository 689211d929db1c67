/* dctile-bench: the command line. docs/benchmarks.md describes the suites and the method. */
#include <getopt.h>
#include <math.h>

#include "mosaic.h"
#include "suites.h"
#include "tools/io/numbers.h"
#include "tools/io/pictures.h"

enum {
    MAX_ITERATIONS = 1000000,
    MAX_QUALITY = 100,
    MAX_PSNR = 200
};

typedef struct request {
    plan user;
    job common;
    const char *csv, *mosaic;
} request;

/* The mosaic that --write saves unless it is told otherwise. */
static const plan mosaic_plan = {"4k", "rgb", "2", "psnr", 1};

static void print_help(void) {
    puts("usage: dctile-bench [OPTIONS] FOLDER [SUITE...]\n"
         "Times dctile and JPEG codecs on a mosaic of the PNG files in FOLDER.\n"
         "With no suite named, it runs all that this machine can.\n"
         "\n"
         "Each suite has its own cases, which these options replace. Lists take commas.\n"
         "  --size LIST      1080p, 4k, 8k or WxH\n"
         "  --format LIST    rgb, rgb420 (RGB coded as 4:2:0), yuv420p, nv12,\n"
         "                   rgb10, yuv420p10 or p010\n"
         "  --effort LIST    1, 2 or 3\n"
         "  --tune LIST      psnr or visual\n"
         "  --iterations N   timed calls for each figure\n"
         "\n"
         "dctile codes at the lowest quality that has the PSNR of JPEG at 90, or else:\n"
         "  --psnr DB        at the lowest that has this PSNR\n"
         "  --quality Q      at this one\n"
         "  --max-error N    with no sample further off; 0 is lossless\n"
         "\n"
         "  --csv FILE       also write the figures as CSV\n"
         "  --write FILE     only save the mosaic: as .png, or as .y4m with a YUV format\n"
         "\n"
         "Suites of this build:");
    suites_list();
    puts("\nExample: dctile-bench --size 4k --effort 1,2 photos/ latency stages");
}

static double parse_real(const char *text, double most, const char *expected) {
    char *end = NULL;
    const double value = strtod(text, &end);
    if (end == text || *end || !(value >= 0 && value <= most))
        fail_usage(text, expected);
    return value;
}

static size_t parse_iterations(const char *text) {
    const char *rest = text;
    uint64_t value = 0;
    if (!take_number(&rest, MAX_ITERATIONS, &value) || *rest || value == 0)
        fail_usage(text, "a number of iterations from 1 to a million");
    return value;
}

static request parse_options(int argc, char **argv) {
    static const struct option options[] = {
        {"size", required_argument, NULL, 's'},
        {"format", required_argument, NULL, 'f'},
        {"effort", required_argument, NULL, 'e'},
        {"tune", required_argument, NULL, 't'},
        {"iterations", required_argument, NULL, 'i'},
        {"psnr", required_argument, NULL, 'p'},
        {"quality", required_argument, NULL, 'q'},
        {"max-error", required_argument, NULL, 'm'},
        {"csv", required_argument, NULL, 'c'},
        {"write", required_argument, NULL, 'w'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    request asked = {.common = {.quality = NAN, .psnr = NAN, .max_error = NAN}};
    for (int option; (option = getopt_long(argc, argv, "hq:", options, NULL)) != -1;) {
        switch (option) {
        case 's':
            asked.user.sizes = optarg;
            break;
        case 'f':
            asked.user.formats = optarg;
            break;
        case 'e':
            asked.user.efforts = optarg;
            break;
        case 't':
            asked.user.tunings = optarg;
            break;
        case 'i':
            asked.user.iterations = parse_iterations(optarg);
            break;
        case 'm':
            asked.common.max_error = floor(parse_real(optarg, UINT16_MAX, "an error up to 65535"));
            break;
        case 'p':
            asked.common.psnr = parse_real(optarg, MAX_PSNR, "a PSNR in dB");
            break;
        case 'q':
            asked.common.quality = parse_real(optarg, MAX_QUALITY, "a quality from 0 to 100");
            break;
        case 'c':
            asked.csv = optarg;
            break;
        case 'w':
            asked.mosaic = optarg;
            break;
        case 'h':
            print_help();
            exit(EXIT_SUCCESS);
        default:
            exit(EXIT_USAGE);
        }
    }
    if (!isnan(asked.common.quality) && !isnan(asked.common.psnr))
        errx(EXIT_USAGE, "give --quality or --psnr, not both");
    return asked;
}

static bool save_mosaic(const char *path, const cases *chosen) {
    const frame *source = frame_of_mosaic(chosen->kinds[0], chosen->sizes[0], 1);
    picture copy = {0};
    MUST(picture_resize(&copy, &source->format));
    memcpy(copy.samples.data, source->data, source->bytes);
    if (source->geometry.shape.sampling != DCTILE_SAMPLING_RGB) {
        copy.metadata.range = DCTILE_RANGE_FULL;
        copy.metadata.siting = DCTILE_SITING_CENTER;
    }
    problem why;
    const bool saved = picture_save(path, &copy, &why);
    if (!saved)
        report("%s", why.text);
    picture_free(&copy);
    return saved;
}

int main(int argc, char **argv) {
    const request asked = parse_options(argc, argv);
    if (optind == argc)
        errx(EXIT_USAGE, "name a folder of PNG files; see --help");
    char **names = argv + optind + 1;
    const size_t count = (size_t)(argc - optind - 1);
    suites_check(names, count);
    const cases chosen = plan_cases(&mosaic_plan, &asked.user); /* also checks the user's lists */
    if (asked.mosaic && (count || asked.csv || chosen.size_count * chosen.kind_count > 1))
        errx(EXIT_USAGE, "--write takes one size and one format, and no suite or --csv");

    mosaic_load(argv[optind]);
    if (asked.mosaic)
        return save_mosaic(asked.mosaic, &chosen) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (asked.csv)
        report_to_csv(asked.csv);
    return suites_run(names, count, &asked.user, &asked.common) ? EXIT_SUCCESS : EXIT_FAILURE;
}
