/* The gdk-pixbuf module: gathers the first frame of a .dcti file as its bytes arrive, and ignores
 * whatever follows. */
#define GDK_PIXBUF_ENABLE_BACKEND
#include <errno.h>

#include "render.h"
#include "still.h"

/* What the bytes that are being gathered will complete. */
typedef enum stage {
    STAGE_SIZES,
    STAGE_HEADER,
    STAGE_FRAME,
    STAGE_DONE, /* also after a failure */
} stage;

typedef struct loading {
    GdkPixbufModuleSizeFunc ask_size; /* these three may be NULL */
    GdkPixbufModulePreparedFunc prepared;
    GdkPixbufModuleUpdatedFunc updated;
    gpointer user;

    stage stage;
    uint8_t *data;
    size_t size, capacity, needed;
    pixbuf_size own, wanted;
    GdkPixbuf *pixbuf;
} loading;

/* Room grows with what has arrived, so a short file cannot cost more by claiming to be long. */
static bool append(loading *load, const uint8_t *data, size_t size, GError **error) {
    if (load->size + size > load->capacity) {
        const size_t capacity = MIN(2 * (load->size + size), load->needed);
        uint8_t *grown = g_try_realloc(load->data, capacity);
        if (!grown)
            return succeeded(DCTILE_ERROR_MEMORY, error);
        load->data = grown;
        load->capacity = capacity;
    }
    memcpy(load->data + load->size, data, size);
    load->size += size;
    return true;
}

static bool take_sizes(loading *load, GError **error) {
    uint64_t frame_size;
    load->stage = STAGE_HEADER;
    return succeeded(dctile_peek(load->data, load->size, &load->needed, &frame_size), error);
}

static bool take_header(loading *load, GError **error) {
    dctile_info info = dctile_info_default();
    if (!succeeded(dctile_read_info(load->data, load->size, &info), error))
        return false;
    load->wanted = load->own = shown_size(&info);
    if (load->ask_size)
        load->ask_size(&load->wanted.width, &load->wanted.height, load->user);
    /* A side of 0 means that the caller wanted only to know the size. */
    load->stage = load->wanted.width > 0 && load->wanted.height > 0 ? STAGE_FRAME : STAGE_DONE;
    load->needed = info.frame_size;
    return load->stage == STAGE_DONE || check_limits(&info, load->wanted, error);
}

static bool take_frame(loading *load, GError **error) {
    load->stage = STAGE_DONE;
    load->pixbuf = render((dctile_bytes){load->data, load->size}, load->wanted, error);
    g_clear_pointer(&load->data, g_free);
    if (!load->pixbuf)
        return false;
    /* Thumbnails record these. gdk-pixbuf sets them itself only if it is given no animation. */
    set_number(load->pixbuf, "original-width", load->own.width);
    set_number(load->pixbuf, "original-height", load->own.height);
    if (load->prepared) {
        GdkPixbufAnimation *still = still_new(load->pixbuf);
        load->prepared(load->pixbuf, still, load->user);
        g_object_unref(still);
    }
    if (load->updated)
        load->updated(load->pixbuf, 0, 0, load->wanted.width, load->wanted.height, load->user);
    return true;
}

static gpointer begin_load(GdkPixbufModuleSizeFunc ask_size, GdkPixbufModulePreparedFunc prepared,
                           GdkPixbufModuleUpdatedFunc updated, gpointer user,
                           G_GNUC_UNUSED GError **error) {
    loading *load = g_new(loading, 1);
    *load = (loading){ask_size, prepared, updated, user, .needed = DCTILE_PEEK_SIZE};
    return load;
}

static gboolean load_increment(gpointer context, const guchar *data, guint size, GError **error) {
    static bool (*const take[])(loading *, GError **) = {
        [STAGE_SIZES] = take_sizes, [STAGE_HEADER] = take_header, [STAGE_FRAME] = take_frame};
    loading *load = context;
    while (size && load->stage != STAGE_DONE) {
        const size_t count = MIN(size, load->needed - load->size);
        if (!append(load, data, count, error) ||
            (load->size == load->needed && !take[load->stage](load, error))) {
            load->stage = STAGE_DONE;
            return FALSE;
        }
        data += count;
        size -= count;
    }
    return TRUE;
}

static gboolean stop_load(gpointer context, GError **error) {
    loading *load = context;
    const dctile_status status = load->stage == STAGE_DONE ? DCTILE_OK : DCTILE_ERROR_TRUNCATED;
    g_clear_object(&load->pixbuf);
    g_free(load->data);
    g_free(load);
    return succeeded(status, error);
}

/* Without this, gdk_pixbuf_new_from_file() would feed a whole clip to load_increment(). */
static GdkPixbuf *load_file(FILE *file, GError **error) {
    loading *load = begin_load(NULL, NULL, NULL, NULL, error);
    while (load->stage != STAGE_DONE && !feof(file)) {
        guchar piece[1 << 16];
        const size_t size = fread(piece, 1, sizeof piece, file);
        if (ferror(file)) {
            const int cause = errno;
            g_set_error_literal(error, G_FILE_ERROR, g_file_error_from_errno(cause),
                                g_strerror(cause));
            stop_load(load, NULL);
            return NULL;
        }
        load_increment(load, piece, size, error);
    }
    GdkPixbuf *pixbuf = g_steal_pointer(&load->pixbuf);
    stop_load(load, error);
    return pixbuf;
}

/* gdk-pixbuf finds these two by name. */
__attribute__((visibility("default"))) void fill_vtable(GdkPixbufModule *module);
__attribute__((visibility("default"))) void fill_info(GdkPixbufFormat *format);

void fill_vtable(GdkPixbufModule *module) {
    module->load = load_file;
    module->begin_load = begin_load;
    module->load_increment = load_increment;
    module->stop_load = stop_load;
}

void fill_info(GdkPixbufFormat *format) {
    static GdkPixbufModulePattern signature[] = {{DCTILE_MAGIC, NULL, 100}, {NULL, NULL, 0}};
    static gchar *mime_types[] = {"image/x-dctile", NULL};
    static gchar *extensions[] = {"dcti", NULL};
    format->name = "dctile";
    format->description = "dctile";
    format->signature = signature;
    format->mime_types = mime_types;
    format->extensions = extensions;
    format->flags = GDK_PIXBUF_FORMAT_THREADSAFE;
    format->license = "MIT";
}
