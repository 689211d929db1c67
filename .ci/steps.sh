# shellcheck shell=bash
# The steps of .ci/run and what they install. docs/contributing.md says what each one checks.

work=$PWD/build-ci
export BUILD_DIR=$work/default
# shellcheck source=scripts/setup.sh
source scripts/setup.sh
if [[ -d ../shared/corpus ]]; then
    DCTILE_CORPUS=$(realpath ../shared/corpus)
    export DCTILE_CORPUS
fi

results=$work/results
jobs=$(nproc)
nvcc=$(PATH=$PATH:/usr/local/cuda/bin command -v nvcc || true)
cuda_home=${nvcc%/bin/nvcc}
nvjpeg=$work/nvjpeg/nvidia/cu13 nvjpeg2k=$work/nvjpeg/nvidia/nvjpeg2k
# Tests of packaging need no fast code, and forced inlining is most of the time to compile at -O0.
quick_build=(--without-cuda --without-gstreamer --without-gdk-pixbuf CFLAGS=-O0
    CPPFLAGS=-Dalways_inline=unused)

# Just enough for a lane to start compiling.
prepare() {
    install_packages "${build_packages[@]}" libcmocka-dev git
    autoreconf -i
    export PATH=$build_dir/venv/bin:$PATH
    # libtool runs once for each file, and dash takes half of bash's time over it.
    export CONFIG_SHELL=/bin/sh
    # Tests start Python hundreds of times, and it would compile SciPy and the like at each.
    unset PYTHONDONTWRITEBYTECODE
}

# The first step to call this installs everything else, and the other lane waits for it.
need_tools() (
    flock 9
    [[ -e $results/installed ]] && return
    install_packages "${test_packages[@]}" "${arm_packages[@]}" "${web_packages[@]}" \
        "${web_test_packages[@]}" debhelper lintian \
        clang-format-22 clang-tidy-22 shellcheck abigail-tools python3-dev \
        jq groff-base parallel python3-torch python3-pytest python3-pil \
        libgstreamer-plugins-base1.0-dev gstreamer1.0-plugins-base gstreamer1.0-tools \
        libgstreamer-plugins-bad1.0-dev gstreamer1.0-plugins-good gstreamer1.0-plugins-bad
    install_python_modules "$PWD/.ci/requirements.txt"
    if [[ -n $nvcc ]]; then
        # Not every toolkit has these peers, and the benchmark's use of them should be compiled too.
        python3 -m pip install -q --no-deps -U --target "$work/nvjpeg" 'nvidia-nvjpeg==13.0.*' \
            'nvidia-nvjpeg2k-cu13==0.11.*'
        ln -sf libnvjpeg.so.13 "$nvjpeg/lib/libnvjpeg.so"
        ln -sf libnvjpeg2k.so.0 "$nvjpeg2k/lib/libnvjpeg2k.so"
    fi
    touch "$results/installed"
) 9>"$results/install.lock"

# The README's command, with CUDA where there is a toolkit.
step_tests() {
    need_tools
    # The code is the same as by default. abidiff needs the types, but not where variables live.
    # A GPU takes a minute to compile for, and these three are on both sides of every #if in cuda/.
    scripts/test --enable-werror --with-ffmpeg --with-gstreamer --with-gdk-pixbuf \
        --prefix="$work/prefix" CUDA_ARCHS='75 90 120' \
        ${nvcc:+--with-nvjpeg="$nvjpeg" --with-nvjpeg2k="$nvjpeg2k"} \
        CFLAGS='-O2 -g -fno-var-tracking' CXXFLAGS=-O2
}

step_ffmpeg() {
    bindings/ffmpeg/build --minimal
    make -s -C "$build_dir" check VERBOSE=1 TESTS=bindings/ffmpeg/tests/test_codecs.py
}

# It follows all other steps. Without the public pictures, their tests are skipped too.
step_skips() {
    local without_corpus=('*:corpus.*' '*/test_pngsuite' '*/test_compression*')
    [[ -d ${DCTILE_CORPUS:-} ]] && without_corpus=()
    python3 .ci/skips.py "$work" "${without_corpus[@]}" | tee "$results/skips"
}

# Installs the build in this folder under its prefix, runs a further check, and uninstalls it.
try_installation() {
    local build=$1 prefix=$2
    shift 2
    make -s -C "$build" install >/dev/null
    make -s -C "$build" installcheck
    "$@"
    make -s -C "$build" uninstall >/dev/null
    find "$prefix" ! -type d | awk '{ print "left behind: " $0 } END { exit NR > 0 }'
}

step_install() {
    need_tools
    try_installation "$build_dir" "$work/prefix" env GST_REGISTRY="$results/registry" \
        GST_PLUGIN_PATH="$work/prefix/lib/gstreamer-1.0" gst-inspect-1.0 dctile
}

step_abi() {
    need_tools
    make -s -C "$build_dir" abi-check
}

link_wholly_static() {
    local flags
    read -r -a flags < <(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --static --cflags --libs dctile)
    c++ -static tests/install/round_trip.cc "${flags[@]}" -o "$results/static"
    "$results/static"
}

# The README's other command, from a git URL, so on the last commit.
step_clone() {
    local clone=$work/clone
    rm -rf "$clone"
    git -c advice.detachedHead=false clone -q "file://$PWD" "$clone"
    env -u BUILD_DIR "$clone/scripts/demo" --prefix="$clone/prefix" "${quick_build[@]}"
    try_installation "$clone/build" "$clone/prefix" link_wholly_static "$clone/prefix"
}

step_distcheck() {
    build_dir=$work/dist
    # On the way, this shows that a toolkit which is too old is passed over.
    mkdir -p "$build_dir"
    printf '#!/bin/sh\necho Cuda compilation tools, release 12.4, V12.4.131\n' >"$build_dir/nvcc"
    chmod +x "$build_dir/nvcc"
    configure_build NVCC="$build_dir/nvcc"
    grep -q 'undef HAVE_CUDA ' "$build_dir/config.h"
    # Other steps build and run the tests. Here installcheck shows that the result works.
    make -s -C "$build_dir" -j"$jobs" distcheck DISTCHECK_CONFIGURE_FLAGS="-q ${quick_build[*]}" \
        LIBTOOLFLAGS=--silent check_LTLIBRARIES= check_PROGRAMS= TESTS=tests/install/symbols.sh
    # That would not miss a CUDA source or a test.
    comm -23 <(git ls-files ':!.*' | sort) \
        <(tar tf "$build_dir"/dctile-*.tar.gz | cut -d/ -f2- | sort) |
        awk '{ print "not in the tarball: " $0 } END { exit NR > 0 }'
}

step_python() {
    need_tools
    DCTILE_CONFIGURE="--enable-werror ${quick_build[*]}" DCTILE_TORCH_PYTHON=/usr/bin/python3 \
        bindings/python/check --junit-xml="$results/python.xml"
}

step_debs() {
    need_tools
    scripts/test-debs
}

# The build has tsc check the TypeScript. The last line checks the one script that is run as it is.
step_web() {
    need_tools
    WERROR=-Werror bindings/web/check --junit-xml="$results/web.xml"
    env -C bindings/web deno check benchmark/measure.js
}

step_sanitizers() {
    local tests build=$work/sanitizers
    local cflags='-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all'
    build_dir=$build build --enable-werror --without-cuda --disable-shared \
        CFLAGS="$cflags" CXXFLAGS="$cflags" CPPFLAGS=-Dalways_inline=unused
    need_tools
    # These are slow here, and repeat on larger input or in another order what the others run, or
    # run none of this build's code.
    tests=$(make -s -C "$build" --eval "list-tests: ; @echo \$(TESTS)" list-tests | tr ' ' '\n' |
        grep -v -E 'emulated-reverse|test_(compression|decoder|rate_distortion)' |
        grep -v -E '^(tests/(install|manual)|bindings)/' | xargs)
    DCTILE_QUICK=1 make -s -C "$build" -j"$jobs" check VERBOSE=1 TESTS="$tests"
}

step_threads() {
    scripts/test-threads
}

step_arm() {
    need_tools
    scripts/test-arm
}

step_format() {
    need_tools
    git ls-files '*.c' '*.h' '*.cc' '*.cpp' '*.cu' '*.cuh' | xargs clang-format-22 --dry-run -Werror
}

# Runs clang-tidy on the files named on standard input, with the given compiler flags. The
# analyser's default of 225,000 nodes a function would take a third of CI's time.
tidy() {
    xargs -r -P "$jobs" -I{} clang-tidy-22 --quiet {} -- "$@" -D_GNU_SOURCE -DHAVE_CONFIG_H \
        -I"$build_dir" -Ilib -I. -Xclang -analyzer-config -Xclang max-nodes=40000 2>&1 |
        sed '/^[0-9]* warnings\? generated/d'
}

# The words of a variable of the Makefile that the tests step leaves.
configured() {
    sed -n "s/^$1 = *//p" "$build_dir/Makefile"
}

step_tidy() {
    local status=0 flags python
    need_tools
    read -r -a flags <<<"$(configured VECTOR_CFLAGS) $(
        configured '\(GSTREAMER\(_CUDA\)\?\|PIXBUF\)_CFLAGS' | xargs | sed 's/\(^\| \)-I/ -isystem /g'
    )"
    python=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
    # No package provides GPUJPEG's headers.
    git ls-files '*.c' ':!tools/bench/peer_gpujpeg.c' ':!tests/emulation' ':!bindings/ffmpeg' \
        ':!lib/wasm' ':!bindings/web' |
        tidy -std=c11 "${flags[@]}" -isystem "$python" -isystem "$cuda_home/include" \
            -isystem "$nvjpeg/include" -isystem "$nvjpeg2k/include" || status=1
    read -r -a flags <<<"$(configured VECTOR_CFLAGS) $(configured WIDE_CFLAGS)"
    echo lib/cpu/vector/levels.c | tidy -std=c11 "${flags[@]}" || status=1
    git ls-files 'lib/wasm/*.c' 'bindings/web/*.c' lib/cpu/vector/finish.c |
        tidy -std=c11 --target=wasm32-wasi -Wno-deprecated -msimd128 -iquote lib/wasm -Ilib/wasm \
            -include lib/wasm/config.h || status=1
    git ls-files 'tests/emulation/*.c' | tidy -std=c11 -Itests/emulation || status=1
    # FFmpeg's config.h has to come before ours.
    git ls-files 'bindings/ffmpeg/*.c' | tidy -std=c17 -iquote "$build_dir/ffmpeg/objects" \
        -isystem "$build_dir"/ffmpeg/source -isystem "$build_dir"/ffmpeg/source/libavcodec \
        -isystem "$build_dir"/ffmpeg/objects -isystem "$build_dir"/ffmpeg/include || status=1
    git ls-files '*.cc' | tidy -std=c++17 || status=1
    git ls-files '*.cu' |
        tidy -x cuda -std=c++17 --cuda-host-only -nocudalib --cuda-path="$cuda_home" || status=1
    return "$status"
}

# The tracked scripts whose first line names this interpreter, and the files with this extension.
scripts_of() {
    {
        git grep -I -n -E "^(#!.*|# shellcheck shell=.*)$1" | awk -F: '$2 == 1 { print $1 }'
        git ls-files "*.$2"
    } | sort -u
}

step_ruff() {
    need_tools
    { scripts_of python py && git ls-files '*.pyi'; } | xargs python3 -m ruff check
    { scripts_of python py && git ls-files '*.pyi'; } | xargs python3 -m ruff format --check
}

# Tests need no types, but these two are programs that happen to live beside them.
step_mypy() {
    need_tools
    scripts_of python py | grep -v -E '(^|/)tests/' |
        xargs python3 -m mypy --scripts-are-modules tests/format/decode.py tests/install/abi.py
}

step_javascript() {
    need_tools
    env -C bindings/web deno lint
    env -C bindings/web deno fmt --check
}

step_shellcheck() {
    need_tools
    scripts_of sh sh | xargs shellcheck -x
}
