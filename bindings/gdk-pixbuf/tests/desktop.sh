#!/usr/bin/env bash
# Registers the loader and the MIME type in a scratch folder, as a desktop would find them. Then it
# runs loading.c, and the thumbnailer's own command line.
set -euo pipefail
if [[ -z ${DCTILE_QUERY_LOADERS:-} ]]; then
    echo "The loader's tests need gdk-pixbuf's headers, cmocka and shared libraries."
    exit 77
fi
trap 'echo "desktop.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR
built=$PWD/bindings/gdk-pixbuf
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

export XDG_DATA_HOME=$scratch GDK_PIXBUF_MODULE_FILE=$scratch/loaders.cache G_DEBUG=fatal-warnings
export TMPDIR=$scratch
mkdir -p mime/packages
cp "$DCTILE_SOURCE/bindings/gdk-pixbuf/dctile.xml" mime/packages
update-mime-database "$scratch/mime"
"$DCTILE_QUERY_LOADERS" "$built/.libs/libpixbufloader-dctile.so" >loaders.cache

"$built/tests/loading"

dctile encode --quiet --backend cpu "$DCTILE_SOURCE/data/sample.png" sample.dcti
read -r -a words < <(sed -n "s|^Exec=||; T; s|%s|64|; s|%u|file://$scratch/sample.dcti|; s|%o|small.png|p" \
    "$built/dctile.thumbnailer")
"${words[@]}"
# The same program's thumbnail of the original differs by little more than the codec's loss.
"${words[0]}" -s 64 "$DCTILE_SOURCE/data/sample.png" expected.png
dctile psnr --backend cpu expected.png small.png | tee psnr.txt
grep -q -E 'average:[3-9][0-9]\.' psnr.txt
