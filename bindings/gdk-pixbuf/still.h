/* A pixbuf as an animation of one frame, which says that it has finished loading.
 *
 * gdk_pixbuf_new_from_file_at_size(), which makes thumbnails, reads a file until its animation says
 * so. gdk-pixbuf's own wrapper for still pictures never does, and a clip would be read to its end.
 */
#ifndef DCTILE_PIXBUF_STILL_H
#define DCTILE_PIXBUF_STILL_H

#include <gdk-pixbuf/gdk-pixbuf.h>

GdkPixbufAnimation *still_new(GdkPixbuf *pixbuf);

#endif
