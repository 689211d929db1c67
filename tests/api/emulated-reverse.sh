#!/bin/sh
# Runs the emulated tests with the threads and the blocks in reverse order, which exposes other
# missing barriers, and a block that waits for one that has not started.
# Unless told otherwise it leaves out allocations.*, which are about the host.
[ $# -gt 0 ] || set -- '[!a]*' 'a[!l]*'
DCTILE_EMULATION_REVERSE=1 exec tests/api/emulated "$@"
