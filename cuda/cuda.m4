# CUDA: used where a toolkit that can build it is found, unless --without-cuda is given.
AC_ARG_WITH([cuda], [AS_HELP_STRING([--without-cuda], [build for the CPU alone])],
            [], [with_cuda=check])
AC_ARG_VAR([NVCC], [the CUDA compiler, version 12.5 or later])
AC_ARG_VAR([NVCCFLAGS], [extra flags for the CUDA compiler])
AC_ARG_VAR([CUDA_ARCHS], [compute capabilities to build machine code for, in rising order; the last
                          also serves later GPUs (default: all that nvcc knows of those below)])
# Turing; Ampere and Ada; Jetson Orin; Hopper; Blackwell in servers, in Jetson Thor, and on desks.
usual_archs='75 80 87 90 100 110 120'

cuda_fault='left out on request'
AS_IF([test "$with_cuda" != no], [
    AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:/usr/local/cuda/bin])
    cuda_fault='nvcc was not found; set NVCC or PATH'])
AS_IF([test "$with_cuda" != no && test -n "$NVCC"], [
    AC_MSG_CHECKING([the CUDA toolkit's version])
    cuda_version=`"$NVCC" --version | sed -n 's/.*release \(@<:@0-9.@:>@*\).*/\1/p'`
    AC_MSG_RESULT([${cuda_version:-unknown}])
    cuda_fault="$NVCC is version ${cuda_version:-unknown}, and dctile needs 12.5 or later"
    AS_VERSION_COMPARE([${cuda_version:-0}], [12.5], [], [cuda_fault=], [cuda_fault=])])
AS_IF([test -z "$cuda_fault"], [
    # nvcc may be a link or a wrapper, and NVIDIA, Debian and conda each lay a toolkit out in their
    # own way. So nvcc is asked where it looks; failing that, the compiler's own folders are tried.
    "$NVCC" $NVCCFLAGS --dryrun -c conftest.cu 2>&1 | tr -d '"' >conftest.nvcc
    cuda_home=`AS_DIRNAME(["$NVCC"])`/..
    cuda_home=`cd "$cuda_home" && pwd`
    for folder in `sed -n 's/^#. INCLUDES=//p' conftest.nvcc | sed 's/-I//g'` "$cuda_home/include"; do
        test -z "$CUDA_CFLAGS" && test -f "$folder/cuda_runtime_api.h" &&
            test "$folder" != /usr/include && CUDA_CFLAGS="-isystem `cd "$folder" && pwd`"
    done
    for folder in `sed -n 's/^#. LIBRARIES=//p' conftest.nvcc | sed 's/-L//g'` \
        "$cuda_home/lib64" "$cuda_home/lib"; do
        test -z "$cuda_libdir" && test -f "$folder/libcudart_static.a" &&
            cuda_libdir=`cd "$folder" && pwd`
    done
    CUDA_LIBS="${cuda_libdir:+-L$cuda_libdir }-lcudart_static -ldl -lrt -lpthread"

    AC_MSG_CHECKING([whether the CUDA runtime links])
    saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
    CPPFLAGS="$CPPFLAGS $CUDA_CFLAGS" LIBS="$CUDA_LIBS $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <cuda_runtime_api.h>],
                                    [return cudaGetDriverEntryPointByVersion("", 0, 0, 0, 0);])],
                   [AC_MSG_RESULT([yes])],
                   [AC_MSG_RESULT([no])
                    cuda_fault="the static runtime of $NVCC does not link; see config.log"])
    CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS])

AS_IF([test -z "$cuda_fault"], [
    AS_IF([test -z "$CUDA_ARCHS"], [
        for arch in $usual_archs; do
            "$NVCC" --list-gpu-code | grep -qx "sm_$arch" && CUDA_ARCHS="${CUDA_ARCHS:+$CUDA_ARCHS }$arch"
        done])
    for arch in $CUDA_ARCHS; do
        CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$arch,code=sm_$arch"
    done
    CUDA_GENCODE="$CUDA_GENCODE -gencode=arch=compute_$arch,code=compute_$arch"
    AC_DEFINE([HAVE_CUDA], [1], [Define to build the CUDA back end.])
    have_cuda=yes cuda_summary="yes, for compute capabilities $CUDA_ARCHS and later"],
    [test "$with_cuda" = yes], [AC_MSG_ERROR([--with-cuda: $cuda_fault])],
    [have_cuda=no cuda_summary="no, this build uses the CPU alone: $cuda_fault" CUDA_CFLAGS= CUDA_LIBS=])
AC_SUBST([CUDA_CFLAGS])
AC_SUBST([CUDA_LIBS])
AC_SUBST([CUDA_GENCODE])
AM_CONDITIONAL([HAVE_CUDA], [test "$have_cuda" = yes])
