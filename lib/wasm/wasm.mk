# The decoder as a WebAssembly module, for bindings/web/build. That runs make in a folder for the
# objects, and sets ROOT, ZLIB (that library's source), CLANG, VERSION, FEATURES (further
# instructions that the module may use) and EXPORTS (the source of what it exports).
vpath %.c $(ROOT) $(ZLIB)

STAGES = $(addprefix lib/cpu/, decode $(addprefix vector/, deliver direct finish streams synthesise tokens))
LIBRARY = $(STAGES) cuda/host/absent $(EXPORTS:.c=) $(addprefix lib/, \
	api/context api/decode api/exif api/info api/picture api/retag api/tiles core/tables \
	cpu/reference/tokens cpu/scratch cpu/vector/shortcuts format/header host/slices host/streams \
	plan/decode_plan plan/layout wasm/backend)
INFLATE = adler32 crc32 inffast inflate inftrees zutil

# Only the stages are worth their size in speed.
OPTIMISE = -Oz -Dalways_inline=unused
$(STAGES:=.bc) crc32.o inffast.o decoder.wasm: private OPTIMISE = -O2 -fno-unroll-loops

# Clang prefers the name wasm32-wasip1, under which Debian 12 has no C library.
COMPILE = $(CLANG) --target=wasm32-wasi -Wno-deprecated $(OPTIMISE) -flto -msimd128 $(FEATURES)
CFLAGS = -std=c11 -D_GNU_SOURCE -DNDEBUG -DPACKAGE_VERSION='"$(VERSION)"' -include config.h \
	-I$(ROOT)/lib/wasm -I$(ROOT)/lib -isystem $(ZLIB) -ffp-contract=off -fno-math-errno \
	-Wall -Wextra -Wshadow $(WERROR)
STRIP = -Wl,--strip-all,--compress-relocations
# As a reactor, a module has no exit, at which libc would flush files and so import them.
LDFLAGS = -mexec-model=reactor $(STRIP)

all: decoder.wasm probe.wasm

# The stack lies first, so that running out of it traps. 2 GB keep every offset within a ptrdiff_t.
# An engine makes a call of each memory.copy, so short copies are spelled out.
decoder.wasm: lib/wasm/fuse.c $(LIBRARY:=.bc) $(INFLATE:=.o)
	$(COMPILE) $(CFLAGS) $(LDFLAGS) -Wl,--stack-first,-z,stack-size=1048576,--max-memory=2147483648 \
		-Wl,-mllvm,-max-store-memcpy=16 $^ -o $@

probe.wasm: lib/wasm/fuse.c lib/wasm/probe.c
	$(COMPILE) $(CFLAGS) $(LDFLAGS) $^ -o $@

# The core's loops call fmaf(), and become vectors only if LLVM knows a vector form of it. C has no
# way to name one for this target, so the attribute is added before anything is optimised.
VECTOR_FORM = "vector-function-abi-variant"="_ZGV_LLVM_N4vvv_dcti_fma(dcti_fma_lanes)"
%.bc: %.c $(ROOT)/lib/wasm/wasm.mk
	@mkdir -p $(@D)
	$(COMPILE) $(CFLAGS) -MMD -MP -MT $@ -Xclang -disable-llvm-passes -S -emit-llvm $< -o $*.ll
	sed -i '/^declare .*@dcti_fma(/s/$$/ $(VECTOR_FORM)/' $*.ll
	$(COMPILE) -c $*.ll -o $@

# zlib makes its tables for the CRC on the spot, which keeps them out of the download.
%.o: %.c
	$(COMPILE) -DNO_GZIP -DDYNAMIC_CRC_TABLE -DZ_TESTW=8 -c $< -o $@

-include $(LIBRARY:=.d)
