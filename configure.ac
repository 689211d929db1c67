AC_PREREQ([2.69])
AC_INIT([dctile], [1.1.0])
AC_CONFIG_SRCDIR([lib/dctile.h])
AC_CONFIG_AUX_DIR([aux-build])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# libtool would fail on these only at the end of the build, or install to the wrong place.
AS_CASE(["$prefix$exec_prefix$libdir"], [*' '*],
        [AC_MSG_ERROR([libtool cannot install under a path with a space; name a link to it instead])])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([pic-only])
PKG_INSTALLDIR
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([PNG], [libpng >= 1.6])
PKG_CHECK_MODULES([JPEG], [libjpeg >= 2.0 lcms2], [have_jpeg=yes], [have_jpeg=no])
AM_CONDITIONAL([HAVE_JPEG], [test "$have_jpeg" = yes && test "$cross_compiling" != yes])
AM_COND_IF([HAVE_JPEG], [AC_DEFINE([HAVE_JPEG], [1], [Define to read JPEG through libjpeg-turbo.])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror NVCC_WERROR='--Werror all-warnings --compiler-options=-Werror'])
AC_SUBST([WERROR])
AC_SUBST([NVCC_WERROR])

# The CPU's vector stages. On x86 the library checks for their instructions when it opens a context.
have_vector=yes
AS_CASE([$host_cpu],
        [x86_64], [VECTOR_CFLAGS='-mavx2 -mfma -mf16c -mbmi -mbmi2'
                   WIDE_CFLAGS='-DWIDE_STAGES -mavx512vbmi -mavx512dq -mavx512vl -mprefer-vector-width=512'
                   vector_summary='AVX2 and AVX-512'],
        [aarch64], [vector_summary=NEON],
        [have_vector=no vector_summary="none for $host_cpu"])
AS_IF([test "$have_vector" = yes],
      [AC_DEFINE([HAVE_VECTOR_STAGES], [1], [Define to build the CPU's vector stages.])])
AC_SUBST([VECTOR_CFLAGS])
AC_SUBST([WIDE_CFLAGS])
AM_CONDITIONAL([HAVE_VECTOR_STAGES], [test "$have_vector" = yes])
AM_CONDITIONAL([HAVE_WIDE_STAGES], [test -n "$WIDE_CFLAGS"])

m4_include([cuda/cuda.m4])

# The peers of dctile-bench. None is needed by the library or by the dctile command.
m4_include([tools/bench/peers.m4])

m4_include([tools/container/container.m4])
m4_include([bindings/gstreamer/gstreamer.m4])
m4_include([bindings/gdk-pixbuf/gdk-pixbuf.m4])

AC_CONFIG_FILES([Makefile lib/dctile.pc])
AC_OUTPUT

AC_MSG_NOTICE([dctile $PACKAGE_VERSION
    CUDA back end:    $cuda_summary
    CPU vectors:      $vector_summary
    JPEG input:       $have_jpeg (it needs libjpeg-turbo and lcms2)
    MOV and Matroska: $ffmpeg_summary
    GStreamer plugin: ${gstreamer_summary:-no}
    desktop loader:   $pixbuf_summary
    benchmark peers:  ${bench_peers:-none}
    unit tests:       $have_cmocka (they need cmocka)])
