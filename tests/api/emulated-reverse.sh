#!/bin/sh
# Runs the emulated tests with the threads in reverse order, which exposes other missing barriers.
DCTILE_EMULATION_REVERSE=1 exec tests/api/emulated "$@"
