/* Loads the libraries, and keeps their messages for our own. */
#include "libav.h"

#include <dlfcn.h>
#include <pthread.h>

enum {
    IO_BUFFER_BYTES = 1 << 16,
    /* Each major release has had the next libavformat, from 59 in FFmpeg 5. A package that was
     * built elsewhere may want another than this machine has. */
    FFMPEG_RELEASE = LIBAVFORMAT_VERSION_MAJOR - 54,
};

libav_functions ff;

static _Thread_local libav_text logged;
static _Thread_local const void *logger;

__attribute__((format(printf, 3, 0))) static void keep_error(void *speaker, int level,
                                                             const char *format, va_list values) {
    if (level > AV_LOG_ERROR)
        return;
    vsnprintf(logged.text, sizeof logged.text, format, values);
    logged.text[strcspn(logged.text, "\n")] = 0;
    logger = speaker;
}

static libav_text load_fault;

static void load(void) {
    /* A search from this handle also reaches libavcodec and libavutil. */
    void *library = dlopen("libavformat.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR), RTLD_LAZY);
    bool loaded = library != NULL;
#define FIND_FUNCTION(function)                                                                    \
    ff.function = loaded ? (__typeof__(ff.function))dlsym(library, #function) : NULL;              \
    loaded = ff.function != NULL;
    LIBAV_FUNCTIONS(FIND_FUNCTION)
    if (loaded)
        ff.av_log_set_callback(keep_error);
    else
        snprintf(load_fault.text, sizeof load_fault.text, "%s", dlerror());
}

bool libav_load(const char *name, problem *why) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !load_fault.text[0] ||
           FAIL(why, "%s: this dctile needs FFmpeg %d's libraries for it, and cannot load them: %s",
                name, FFMPEG_RELEASE, load_fault.text);
}

libav_text libav_take_logged(const void *speaker) {
    const libav_text taken = !speaker || speaker == logger ? logged : (libav_text){""};
    logged.text[0] = 0;
    return taken;
}

libav_text libav_explain(int error) {
    libav_text cause = libav_take_logged(NULL);
    if (!cause.text[0])
        ff.av_strerror(error, cause.text, sizeof cause.text);
    return cause;
}

AVIOContext *libav_open_io(void *own, int (*read)(void *, uint8_t *, int),
                           int (*write)(void *, written_bytes *, int),
                           int64_t (*seek)(void *, int64_t, int)) {
    uint8_t *buffer = ff.av_malloc(IO_BUFFER_BYTES);
    AVIOContext *io = buffer ? ff.avio_alloc_context(buffer, IO_BUFFER_BYTES, write != NULL, own,
                                                     read, write, seek)
                             : NULL;
    if (!io)
        ff.av_free(buffer);
    return io;
}

void libav_close_io(AVIOContext **io) {
    if (*io) {
        ff.av_free((*io)->buffer);
        ff.avio_context_free(io);
    }
}

const char *find_tag(const AVDictionary *tags, const char *key) {
    const AVDictionaryEntry *entry = ff.av_dict_get(tags, key, NULL, 0);
    return entry ? entry->value : NULL;
}

static dctile_interlacing interlacing_of(bool interlaced, bool top_first) {
    return !interlaced ? DCTILE_INTERLACING_PROGRESSIVE
           : top_first ? DCTILE_INTERLACING_TOP_FIRST
                       : DCTILE_INTERLACING_BOTTOM_FIRST;
}

#if SINCE_FFMPEG_6_1

const void *stream_side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t *size) {
    const AVCodecParameters *own = stream->codecpar;
    const AVPacketSideData *found =
        ff.av_packet_side_data_get(own->coded_side_data, own->nb_coded_side_data, type);
    if (found && size)
        *size = found->size;
    return found ? found->data : NULL;
}

bool add_side_data(AVStream *stream, enum AVPacketSideDataType type, const void *data,
                   size_t size) {
    AVCodecParameters *own = stream->codecpar;
    const AVPacketSideData *added =
        ff.av_packet_side_data_new(&own->coded_side_data, &own->nb_coded_side_data, type, size, 0);
    return added && memcpy(added->data, data, size);
}

dctile_interlacing frame_interlacing(const AVFrame *frame) {
    return interlacing_of(frame->flags & AV_FRAME_FLAG_INTERLACED,
                          frame->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST);
}

#else

const void *stream_side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t *size) {
    return ff.av_stream_get_side_data(stream, type, size);
}

bool add_side_data(AVStream *stream, enum AVPacketSideDataType type, const void *data,
                   size_t size) {
    uint8_t *added = ff.av_stream_new_side_data(stream, type, size);
    return added && memcpy(added, data, size);
}

dctile_interlacing frame_interlacing(const AVFrame *frame) {
    return interlacing_of(frame->interlaced_frame, frame->top_field_first);
}

#endif
