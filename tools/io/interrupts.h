/* What Ctrl-C, SIGTERM and SIGHUP do. Usually the command tidies its files and dies at once. During
 * a recording it first writes the frames that have arrived. */
#ifndef DCTILE_IO_INTERRUPTS_H
#define DCTILE_IO_INTERRUPTS_H

#include <stdbool.h>

/* Call it before any thread starts. It also makes a closed pipe and a file size limit ordinary
 * errors. */
void interrupts_begin(void);

/* While this is set, the first interrupt only makes is_interrupted() true. */
void interrupts_defer(bool defers);
bool is_interrupted(void);

/* Dies of the interrupt that was deferred, if there was one. */
void interrupts_end(void);

#endif
