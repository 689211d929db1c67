/* The subcommands. Each has a file of its own. */
#ifndef DCTILE_COMMANDS_COMMANDS_H
#define DCTILE_COMMANDS_COMMANDS_H

#include "tools/options/options.h"

typedef enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1, /* or below a threshold */
    EXIT_USAGE = 2,
} exit_status;

typedef struct command {
    const char *name;
    unsigned bit; /* FOR_ENCODE and so on */
    const char *operands;
    int fewest_operands, most_operands;
    const char *summary;
    const char *details;
    const char *examples;
    exit_status (*run)(const settings *chosen); /* reports its own failures */
} command;

extern const command encode_command, decode_command, copy_command, psnr_command, verify_command,
    info_command, filter_command;

#endif
