#!/usr/bin/env bash
# `make installcheck`: uses the installed files as a new user would. The programs are built by the
# commands of docs/install.md, with nothing but what pkg-config says. install.am sets the variables.
set -euo pipefail
: "${bindir:?}" "${libdir:?}" "${pkgconfigdir:?}" "${completiondir:?}" "${mandir:?}" "${version:?}"
source_dir=$(cd "$(dirname "$0")/../.." && pwd)
trap 'echo "installed.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset LD_LIBRARY_PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH
export PKG_CONFIG_PATH=$pkgconfigdir${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}

# The first code block in this language after this heading of this page.
example() {
    awk -v heading="$2" -v fence="\`\`\`$3" '
        inside && /^```/ { exit }
        inside
        $0 ~ "^#+ " heading "$" { found = 1 }
        found && $0 == fence { inside = 1 }
        END { exit !inside }' "$source_dir/docs/$1"
}

# Runs the page's commands under this heading with configure's compilers, and then the programs.
build_and_run() {
    local commands program strict='-Wall -Wextra -Wpedantic -Werror -MD'
    commands=$(example install.md "$1" sh | sed "s|^cc |$CC $strict |; s|^c++ |$CXX $strict |")
    rm -f app app++
    bash -e -c "$commands"
    for program in app app++; do
        LD_LIBRARY_PATH=$2 "./$program"
        [[ $(readelf -d "$program" | grep -c 'NEEDED.*libdctile') == "$3" ]]
    done
    awk '/cuda[a-z_]*\.h/ { print "a CUDA header was read: " $0; exit 1 }' ./*.d
}

"$bindir/dctile" encode --lossless "$source_dir/data/sample.png" sample.dcti
"$bindir/dctile" psnr "$source_dir/data/sample.png" sample.dcti | grep average:inf
[[ -x $bindir/dctile-check ]]
grep -q '^\.SS encode' "$mandir/man1/dctile.1"
bash -c 'source "$1" && complete -p dctile' - "$completiondir/dctile"
# Empty in a build without the desktop's loader.
[[ -z ${mimedir:-} ]] || grep -q 'image/x-dctile:\*\.dcti' "$mimedir/globs2"

[[ $(pkg-config --modversion dctile) == "$version" ]]
[[ $(pkg-config --cflags dctile) != *cuda* ]]
example api.md 'A round trip' c >app.c
cp "$source_dir/tests/install/round_trip.cc" app.cc
# A build may leave out either kind of library, but libtool's record of them must hold.
if grep -q "^dlname='lib" "$libdir/libdctile.la"; then
    build_and_run 'With the shared library' "$libdir" 1
fi
if grep -q "^old_library='lib" "$libdir/libdctile.la"; then
    build_and_run 'With the static library' '' 0
fi
