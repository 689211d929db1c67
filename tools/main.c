/* The dctile command: finds the subcommand, and prints the help and the version. */
#include "tools/commands/commands.h"
#include "tools/io/interrupts.h"
#include "tools/io/spared.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

enum {
    OWN_MAPPING_BYTES = 1 << 17,
};

static const command *const commands[] = {&encode_command, &decode_command, &copy_command,
                                          &psnr_command,   &verify_command, &info_command,
                                          &filter_command};
#define COMMAND_COUNT (sizeof commands / sizeof(const command *))

static void print_overview(FILE *stream) {
    fputs("Usage: dctile COMMAND [options] FILE...\n\n"
          "A block-DCT codec for pictures and intra-frame video, on the CPU or CUDA.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(stream, "  %-8s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  dctile encode -q 85 photo.png photo.dcti\n"
          "  dctile decode photo.dcti decoded.png\n"
          "  dctile psnr photo.png photo.dcti\n"
          "  dctile encode camera.mov master.mov\n\n"
          "'dctile COMMAND --help' gives the options; 'dctile --version' the back ends.\n"
          "Exit status: 0 done, 1 failed or below a threshold, 2 wrong usage.\n",
          stream);
}

static void print_help(const command *topic) {
    printf("Usage: dctile %s [options] %s\n\n%s\n\nOptions:\n", topic->name, topic->operands,
           topic->details);
    print_options(topic->bit);
    printf("\nExamples:\n%s", topic->examples);
}

static void explain_no_device(void) {
    dctile_context_options options = dctile_context_options_default();
    dctile_context *context;
    const char *cause;
    options.backend = DCTILE_BACKEND_CUDA;
    options.cause = &cause;
    dctile_open(&options, &context);
    dctile_close(context);
    printf("CUDA: no device found%s%s\n", cause ? ": " : "", cause ? cause : "");
}

static void print_version(void) {
    int devices = dctile_device_count();
    printf("dctile %s, format version %d\nback ends: reference, cpu%s\n", dctile_version(),
           DCTILE_FORMAT_VERSION, devices < 0 ? "" : ", cuda");
    if (devices < 0)
        puts("CUDA: not in this build");
    if (devices == 0)
        explain_no_device();
    for (int device = 0; device < devices; device++) {
        char name[256];
        dctile_status status = dctile_device_name(device, name, sizeof name);
        printf("CUDA device %d: %s\n", device,
               status == DCTILE_OK ? name : dctile_status_text(status));
    }
}

static exit_status run_command(const command *wanted, int argc, char **argv) {
    settings chosen;
    problem why;
    if (!parse_options(wanted->bit, argc, argv, &chosen, &why)) {
        report("%s", why.text);
        return EXIT_USAGE;
    }
    if (chosen.help) {
        print_help(wanted);
        return EXIT_DONE;
    }
    if (chosen.operand_count < wanted->fewest_operands ||
        chosen.operand_count > wanted->most_operands) {
        report("usage: dctile %s [options] %s", wanted->name, wanted->operands);
        return EXIT_USAGE;
    }
    return wanted->run(&chosen);
}

static exit_status dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
        print_overview(stdout);
        return EXIT_DONE;
    }
    if (!strcmp(argv[1], "--version")) {
        print_version();
        return EXIT_DONE;
    }
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (!strcmp(argv[1], commands[i]->name)) {
            exit_status status = run_command(commands[i], argc - 1, argv + 1);
            if (status == EXIT_USAGE)
                report("see 'dctile %s --help'", commands[i]->name);
            return status;
        }
    report("'%s' is not a command; see 'dctile --help'", argv[1]);
    return EXIT_USAGE;
}

/* A file would otherwise take the number of a closed standard stream, and messages would land in
 * it. Each is opened the wrong way round, so that using it still fails. */
static void occupy_standard_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv) {
    occupy_standard_streams();
    setvbuf(stderr, NULL, _IOLBF, 0); /* whole lines, where processes share it */
    /* Left to itself, glibc raises this as it goes, and then keeps what large buffers free. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    interrupts_begin();
    exit_status status = dispatch(argc, argv);
    forget_spared();
    interrupts_end();
    if (fflush(stdout) || ferror(stdout)) {
        report("standard output: cannot write: %s", strerror(errno));
        return EXIT_FAILED;
    }
    return status;
}
