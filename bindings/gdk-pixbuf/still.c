/* The animation and its iterator. Each holds the pixbuf as data of the object, which frees it. */
#define GDK_PIXBUF_ENABLE_BACKEND
#include "still.h"

/* The methods take a GTimeVal, and gdk-pixbuf 2.44 deprecates animations but still calls them. */
G_GNUC_BEGIN_IGNORE_DEPRECATIONS

typedef GdkPixbufAnimation DctileStill;
typedef GdkPixbufAnimationClass DctileStillClass;
typedef GdkPixbufAnimationIter DctileStillIter;
typedef GdkPixbufAnimationIterClass DctileStillIterClass;
GType still_get_type(void);
GType still_iter_get_type(void);
/* NOLINTBEGIN(performance-no-int-to-ptr): GLib's own macros */
G_DEFINE_TYPE(DctileStill, still, GDK_TYPE_PIXBUF_ANIMATION)
G_DEFINE_TYPE(DctileStillIter, still_iter, GDK_TYPE_PIXBUF_ANIMATION_ITER)
/* NOLINTEND(performance-no-int-to-ptr) */

static gpointer new_holder(GType type, GdkPixbuf *pixbuf) {
    GObject *holder = g_object_new(type, NULL);
    g_object_set_data_full(holder, "dctile-pixbuf", g_object_ref(pixbuf), g_object_unref);
    return holder;
}

static GdkPixbuf *held_by(gpointer holder) {
    return g_object_get_data(holder, "dctile-pixbuf");
}

GdkPixbufAnimation *still_new(GdkPixbuf *pixbuf) {
    return new_holder(still_get_type(), pixbuf);
}

static gboolean is_static_image(G_GNUC_UNUSED DctileStill *still) {
    return TRUE;
}

static GdkPixbuf *get_static_image(DctileStill *still) {
    return held_by(still);
}

static void get_size(DctileStill *still, int *width, int *height) {
    if (width)
        *width = gdk_pixbuf_get_width(held_by(still));
    if (height)
        *height = gdk_pixbuf_get_height(held_by(still));
}

static DctileStillIter *get_iter(DctileStill *still, G_GNUC_UNUSED const GTimeVal *start) {
    return new_holder(still_iter_get_type(), held_by(still));
}

static void still_init(G_GNUC_UNUSED DctileStill *still) {}

static void still_class_init(DctileStillClass *class) {
    class->is_static_image = is_static_image;
    class->get_static_image = get_static_image;
    class->get_size = get_size;
    class->get_iter = get_iter;
}

static int get_delay_time(G_GNUC_UNUSED DctileStillIter *iter) {
    return -1; /* for ever */
}

static GdkPixbuf *get_pixbuf(DctileStillIter *iter) {
    return held_by(iter);
}

static gboolean is_loading(G_GNUC_UNUSED DctileStillIter *iter) {
    return FALSE;
}

static gboolean advance(G_GNUC_UNUSED DctileStillIter *iter, G_GNUC_UNUSED const GTimeVal *now) {
    return FALSE;
}

static void still_iter_init(G_GNUC_UNUSED DctileStillIter *iter) {}

static void still_iter_class_init(DctileStillIterClass *class) {
    class->get_delay_time = get_delay_time;
    class->get_pixbuf = get_pixbuf;
    class->on_currently_loading_frame = is_loading;
    class->advance = advance;
}

G_GNUC_END_IGNORE_DEPRECATIONS
