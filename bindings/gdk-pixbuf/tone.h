/* A pixbuf has 8 bits, which viewers take for sRGB. Frames that would look wrong so are decoded to
 * 16 bits, and brought down here. */
#ifndef DCTILE_PIXBUF_TONE_H
#define DCTILE_PIXBUF_TONE_H

#include <gdk-pixbuf/gdk-pixbuf.h>

#include "dctile.h"

typedef enum tone {
    TONE_PLAIN,    /* the library's own 8 bits will do */
    TONE_MEASURED, /* a scan or a depth map, which may use only a little of its range */
    TONE_LIGHT,    /* HDR, linear light or wide primaries */
} tone;

tone tone_of(const dctile_info *info);

/* `deep` is RGB or RGBA without padding, with the pixbuf's size and channels. */
void tone_apply(tone kind, const dctile_picture *deep, GdkPixbuf *pixbuf);

#endif
