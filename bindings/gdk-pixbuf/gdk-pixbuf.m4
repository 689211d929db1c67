# The gdk-pixbuf loader, with its MIME type and thumbnailer: built where pkg-config finds gdk-pixbuf,
# unless --without-gdk-pixbuf is given.
AC_ARG_WITH([gdk-pixbuf], [AS_HELP_STRING([--without-gdk-pixbuf], [leave out the loader for desktops])],
            [], [with_gdk_pixbuf=check])
AC_ARG_WITH([gdk-pixbuf-loaderdir],
            [AS_HELP_STRING([--with-gdk-pixbuf-loaderdir=DIR],
                            [where to install the loader @<:@LIBDIR/gdk-pixbuf-2.0/2.10.0/loaders@:>@])],
            [pixbufloaderdir=$withval], [pixbufloaderdir='${libdir}/gdk-pixbuf-2.0/2.10.0/loaders'])
AS_CASE([$pixbufloaderdir], [yes|no], [AC_MSG_ERROR([--with-gdk-pixbuf-loaderdir needs a folder])])
AC_SUBST([pixbufloaderdir])

AS_IF([test "$with_gdk_pixbuf" = no], [pixbuf_summary=no],
      [test "$enable_shared" = no], [pixbuf_summary="no, it needs shared libraries"],
      [PKG_CHECK_MODULES([PIXBUF], [gdk-pixbuf-2.0 >= 2.38 gio-2.0], [pixbuf_summary=yes],
                         [pixbuf_summary="no, it needs the headers of gdk-pixbuf 2.38 or later"])])
AS_IF([test "$pixbuf_summary" = yes],
      [PKG_CHECK_VAR([PIXBUF_BINDIR], [gdk-pixbuf-2.0], [bindir])
       PKG_CHECK_VAR([PIXBUF_MODULEDIR], [gdk-pixbuf-2.0], [gdk_pixbuf_moduledir])
       PKG_CHECK_VAR([PIXBUF_QUERY_LOADERS], [gdk-pixbuf-2.0], [gdk_pixbuf_query_loaders])],
      [test "$with_gdk_pixbuf" = yes],
      [AC_MSG_ERROR([cannot build the gdk-pixbuf loader: ${pixbuf_summary@%:@no, }])])
AC_CONFIG_FILES([bindings/gdk-pixbuf/dctile.thumbnailer])
AM_CONDITIONAL([HAVE_PIXBUF], [test "$pixbuf_summary" = yes])
