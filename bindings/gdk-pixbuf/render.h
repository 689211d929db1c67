/* A whole frame as a pixbuf. What fails sets `error`, in the library's words where it has any. */
#ifndef DCTILE_PIXBUF_RENDER_H
#define DCTILE_PIXBUF_RENDER_H

#include <gdk-pixbuf/gdk-pixbuf.h>
#include <stdbool.h>

#include "dctile.h"

typedef struct pixbuf_size {
    int width, height;
} pixbuf_size;

bool succeeded(dctile_status status, GError **error);

/* The frame's size in square pixels, which are all that a pixbuf has. */
pixbuf_size shown_size(const dctile_info *info);

/* Refuses, from the header alone, what would take too much of a desktop's memory. */
bool check_limits(const dctile_info *info, pixbuf_size size, GError **error);

/* The pixbuf has that size, and the options "orientation" and "icc-profile" where they apply. */
GdkPixbuf *render(dctile_bytes frame, pixbuf_size size, GError **error);

void set_number(GdkPixbuf *pixbuf, const char *option, int value);

#endif
