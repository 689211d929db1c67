dnl Finds the codecs that dctile-bench is measured against, and names them in $bench_peers.

AC_ARG_WITH([turbojpeg],
    [AS_HELP_STRING([--without-turbojpeg], [leave libjpeg-turbo out of the benchmark])])
have_turbojpeg=no
AS_IF([test "$with_turbojpeg" != no],
    [PKG_CHECK_MODULES([TURBOJPEG], [libturbojpeg >= 2.0], [have_turbojpeg=yes],
        [AS_IF([test "$with_turbojpeg" = yes], [AC_MSG_ERROR([libturbojpeg was not found])])])])
AS_IF([test "$have_turbojpeg" = yes], [
    bench_peers=libjpeg-turbo
    AC_DEFINE([HAVE_TURBOJPEG], [1], [Define to benchmark libjpeg-turbo.])])
AM_CONDITIONAL([HAVE_TURBOJPEG], [test "$have_turbojpeg" = yes])

dnl DCTILE_GPU_PEER(library, VARIABLE, name, header, function)
dnl Links against a peer under the prefix that --with-library gives, or else on the usual paths.
AC_DEFUN([DCTILE_GPU_PEER], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=PREFIX], [where $3 is, for the benchmark])])
    have_$1=no
    AS_IF([test "$have_cuda" = yes && test "$with_$1" != no], [
        AS_CASE([$with_$1], [''|yes], [], [
            # NVIDIA's packages keep their files a level further down.
            peer_prefix=$with_$1
            for folder in "$with_$1"/targets/*; do
                test -d "$folder/include" && peer_prefix=$folder
            done
            $2_CFLAGS="-isystem $peer_prefix/include"
            $2_LIBS="-L$peer_prefix/lib -Wl,-rpath,$peer_prefix/lib"])
        $2_LIBS="$$2_LIBS -l$1"
        saved_cppflags=$CPPFLAGS saved_libs=$LIBS
        CPPFLAGS="$CPPFLAGS $CUDA_CFLAGS $$2_CFLAGS" LIBS="$$2_LIBS $CUDA_LIBS -lm $LIBS"
        AC_MSG_CHECKING([for $3])
        AC_LINK_IFELSE(
            [AC_LANG_PROGRAM([[#include <$4>]], [[void *volatile used = $5; return !used;]])],
            [have_$1=yes])
        AC_MSG_RESULT([$have_$1])
        CPPFLAGS=$saved_cppflags LIBS=$saved_libs])
    AS_IF([test "$have_$1" = yes], [
        bench_peers="${bench_peers:+$bench_peers, }$3"
        AC_DEFINE([HAVE_$2], [1], [Define to benchmark $3.])],
        [test "${with_$1:-no}" != no && test "$with_cuda" != no],
        [AC_MSG_ERROR([$3 was asked for, but it or nvcc was not found: see config.log])])
    AC_SUBST([$2_CFLAGS])
    AC_SUBST([$2_LIBS])
    AM_CONDITIONAL([HAVE_$2], [test "$have_$1" = yes])])

DCTILE_GPU_PEER([nvjpeg], [NVJPEG], [nvJPEG], [nvjpeg.h], [nvjpegCreateEx])
DCTILE_GPU_PEER([gpujpeg], [GPUJPEG], [GPUJPEG], [libgpujpeg/gpujpeg_decoder.h],
                [gpujpeg_decoder_create_with_params])
DCTILE_GPU_PEER([nvjpeg2k], [NVJPEG2K], [nvJPEG2000], [nvjpeg2k.h],
                [nvjpeg2kEncodeParamsSpecifyQuality])
dnl No codec, but what times GPUJPEG's kernels.
AS_IF([test "$have_gpujpeg" = no], [: ${with_cupti=no}])
DCTILE_GPU_PEER([cupti], [CUPTI], [CUPTI], [cupti.h], [cuptiActivityEnable])
