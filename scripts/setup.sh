# shellcheck shell=bash
# The set-up that scripts/demo, scripts/test and .ci/run share: install what is missing, and build.
# Source it. BUILD_DIR in the environment chooses where to build.

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=$(realpath -m "${BUILD_DIR:-$source_dir/build}")

build_packages=(build-essential autoconf automake libtool pkg-config zlib1g-dev libpng-dev
    libavformat-dev libjpeg-dev liblcms2-dev)
# Tests that need more than these skip themselves. .ci/steps.sh installs the rest.
test_packages=(libcmocka-dev libturbojpeg0-dev ffmpeg python3 python3-venv libgdk-pixbuf-2.0-dev
    libgdk-pixbuf2.0-bin shared-mime-info)
# shellcheck disable=SC2034 # for bindings/web/build and .ci/steps.sh
web_packages=(make clang-22 lld-22 libclang-rt-22-dev-wasm32 wasi-libc nodejs node-typescript esbuild
    openssl zopfli)
# shellcheck disable=SC2034 # for bindings/web/check and .ci/steps.sh
web_test_packages=(chromium ffmpeg python3-dev python3-pil python3-pytest python3-torch python3-venv)
# shellcheck disable=SC2034 # for scripts/test-arm and .ci/steps.sh
arm_packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)

# Installs those of the named Debian packages that are missing.
install_packages() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu. Going on as if these were installed: $*"
        return
    fi
    for package in "$@"; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing missing packages with apt-get: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y -o DPkg::Lock::Timeout=600 --no-install-recommends "${missing[@]}"
}

install_build_packages() {
    install_packages "${build_packages[@]}"
}

install_test_packages() {
    install_packages "${build_packages[@]}" "${test_packages[@]}"
}

# Unpacks the makers' own tarball of a source package of Debian 13 into a folder, unless that exists.
# It comes from the mirror that this system uses.
fetch_source() {
    local package=$1 folder=$2 apt=$build_dir/apt/$1 mirror
    [[ -d $folder ]] && return
    local private=(-qq -o "Dir::Etc::SourceList=$apt/list" -o "Dir::Etc::SourceParts=$apt/none"
        -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o "APT::Sandbox::User=$(id -un)")
    # shellcheck disable=SC2016 # the name is apt's
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Component: main' |
        awk '/\/debian\/$/ && !seen++')
    [[ -n $mirror ]] || {
        echo "This system has no Debian mirror to take the source of $package from." >&2
        return 1
    }
    mkdir -p "$apt"/{lists/partial,none} "$folder.part"
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$apt/list"
    apt-get "${private[@]}" update &&
        (cd "$apt" && apt-get "${private[@]}" source --download-only --tar-only "$package") &&
        tar -xf "$apt/$package"_*.orig.tar.?z -C "$folder.part" --strip-components 1 &&
        mv "$folder.part" "$folder"
}

# Puts on PATH a Python that has the modules of the given requirements file. Missing ones go into a
# virtual environment in the build folder, so that the system's Python stays as it is.
install_python_modules() {
    local venv=$build_dir/venv
    [[ -x $venv/bin/pip ]] || python3 -m venv --system-site-packages "$venv"
    export PATH=$venv/bin:$PATH
    echo "Installing missing Python modules of ${1#"$source_dir"/} into $venv"
    python3 -m pip install -q --disable-pip-version-check --no-compile -r "$1"
}

# Configures $build_dir with the given arguments. It does so every time, because a package that has
# been installed since the last build changes what configure finds.
configure_build() {
    [[ -x $source_dir/configure ]] || autoreconf -i "$source_dir"
    mkdir -p "$build_dir"
    echo "Building in $build_dir"
    (cd "$build_dir" && "$(realpath --relative-to=. "$source_dir")/configure" "$@") |
        sed -n '/^configure: dctile/,$p'
}

# Builds in $build_dir. Arguments go to configure.
build() {
    configure_build "$@"
    make -s -C "$build_dir" -j"$(nproc)"
}
