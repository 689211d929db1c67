# One non-recursive build. Each folder lists its own files in a fragment.
ACLOCAL_AMFLAGS = -I m4

WARNINGS = -Wall -Wextra -Wshadow $(WERROR)
# Results are bit-exact only if the compiler never fuses a multiplication with an addition itself.
EXACT = -ffp-contract=off
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/lib -I$(srcdir)
AM_CFLAGS = -std=c11 -pthread $(EXACT) $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
# All objects are position-independent, so the static library takes those of the shared one, and
# libtool need not compile each file twice. Without a shared library it ignores the tag.
AM_LIBTOOLFLAGS = --tag=disable-static
libdctile_la_LIBTOOLFLAGS =

bin_PROGRAMS =
dist_bin_SCRIPTS =
noinst_PROGRAMS =
noinst_LTLIBRARIES =
EXTRA_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =
CLEANFILES =
EXTRA_DIST = LICENSE NEWS README.md docs data
# A tarball must build where there are no Autotools.
AM_DISTCHECK_CONFIGURE_FLAGS = ACLOCAL=false AUTOCONF=false AUTOHEADER=false AUTOMAKE=false

# Tests find the tools on PATH and the project's pictures under $DCTILE_SOURCE.
AM_TESTS_ENVIRONMENT = export PATH="$(abs_builddir):$(abs_srcdir)/tools:$$PATH" \
	DCTILE_SOURCE="$(abs_srcdir)";

include lib/lib.am
# Tests start in the order of these lines, and the slowest are here.
include tests/tests.am
include tools/tools.am
include share/share.am
include tests/conformance/conformance.am
include tests/fuzz/fuzz.am
include tests/install/install.am
include tests/manual/manual.am
include bindings/ffmpeg/ffmpeg.am
include bindings/gdk-pixbuf/gdk-pixbuf.am
include bindings/gstreamer/gstreamer.am
include bindings/python/python.am
include bindings/web/web.am
include debian/debian.am
