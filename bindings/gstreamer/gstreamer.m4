# The GStreamer plugin: built where pkg-config finds GStreamer, unless --without-gstreamer is given.
AC_ARG_WITH([gstreamer], [AS_HELP_STRING([--without-gstreamer], [leave out the GStreamer plugin])],
            [], [with_gstreamer=check])
AC_ARG_WITH([gstreamer-plugindir],
            [AS_HELP_STRING([--with-gstreamer-plugindir=DIR],
                            [where to install the plugin @<:@LIBDIR/gstreamer-1.0@:>@])],
            [gstplugindir=$withval], [gstplugindir='${libdir}/gstreamer-1.0'])
AS_CASE([$gstplugindir], [yes|no], [AC_MSG_ERROR([--with-gstreamer-plugindir needs a folder])])
AC_SUBST([gstplugindir])

have_gstreamer=no
AS_IF([test "$with_gstreamer" = no], [gstreamer_summary=no],
      [test "$enable_shared" = no], [gstreamer_summary="no, it needs shared libraries"],
      [PKG_CHECK_MODULES([GSTREAMER],
           [gstreamer-base-1.0 >= 1.18 gstreamer-rtp-1.0 >= 1.18 gstreamer-video-1.0 >= 1.18],
           [have_gstreamer=yes gstreamer_summary=yes],
           [gstreamer_summary="no, it needs the headers of gst-plugins-base 1.18 or later"])])
AS_IF([test "$with_gstreamer" = yes && test "$have_gstreamer" = no],
      [AC_MSG_ERROR([cannot build the GStreamer plugin: ${gstreamer_summary@%:@no, }])])

# Its headers include the toolkit's.
have_gstreamer_cuda=no
AS_IF([test "$have_gstreamer$have_cuda" = yesyes],
      [PKG_CHECK_MODULES([GSTREAMER_CUDA], [gstreamer-cuda-1.0 >= 1.22],
           [have_gstreamer_cuda=yes gstreamer_summary="yes, with CUDA memory"],
           [gstreamer_summary="yes; CUDA memory needs the headers of gst-plugins-bad 1.22 or later"])])
AM_CONDITIONAL([HAVE_GSTREAMER_CUDA], [test "$have_gstreamer_cuda" = yes])
AM_CONDITIONAL([HAVE_GSTREAMER], [test "$have_gstreamer" = yes])
