# MOV, Matroska and other programs' video, through FFmpeg's libraries. Only their headers are needed
# here: the command loads them when a file calls for it.
AC_ARG_WITH([ffmpeg],
            [AS_HELP_STRING([--without-ffmpeg], [leave MOV, Matroska and other video out of the command])])
ffmpeg_summary=no
AS_IF([test "$with_ffmpeg" != no],
      [PKG_CHECK_MODULES([FFMPEG], [libavformat >= 59.27 libavcodec libavutil],
                         [ffmpeg_summary="libavformat $($PKG_CONFIG --modversion libavformat)"],
                         [AS_IF([test "$with_ffmpeg" = yes],
                                [AC_MSG_ERROR([--with-ffmpeg needs the headers of FFmpeg 5.1 or later])])])])
AM_CONDITIONAL([HAVE_FFMPEG], [test "$ffmpeg_summary" != no])
