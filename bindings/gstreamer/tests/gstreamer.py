"""Runs GStreamer pipelines in this process. It calls the C libraries, so it needs no bindings."""

import ctypes as c
import os
import sys
import tempfile
import time
from dataclasses import dataclass

if "DCTILE_GST_PLUGIN" not in os.environ:
    print("skipped: the GStreamer plugin is not built")
    sys.exit(77)

REGISTRY = tempfile.TemporaryDirectory()
os.environ["GST_PLUGIN_PATH_1_0"] = os.environ["DCTILE_GST_PLUGIN"]
os.environ["GST_REGISTRY_1_0"] = f"{REGISTRY.name}/registry.bin"
os.environ["G_DEBUG"] = "fatal-warnings"

SECOND = 10**9
NO_TIME = 2**64 - 1
HANG_SECONDS = 120
POLL = SECOND // 500

NULL, PAUSED, PLAYING = 1, 3, 4
ASYNC = 2
TIME = 3
FLUSH, KEY_UNIT, SNAP_BEFORE, SNAP_AFTER = 1, 4, 32, 64
SEEK_SET = 1
EOS, ERROR, WARNING = 1, 2, 4
CORRUPTED, INTERLACED, TOP_FIRST = 1 << 8, 1 << 20, 1 << 21

P, TEXT, INT, I64, U64, SIZE = c.c_void_p, c.c_char_p, c.c_int, c.c_int64, c.c_uint64, c.c_size_t
MINI_OBJECT = [("gtype", SIZE), ("counts", INT * 2), ("flags", c.c_uint), ("calls", P * 3)]
MINI_OBJECT += [("private_count", c.c_uint), ("private", P)]


class Buffer(c.Structure):
    _fields_ = (*MINI_OBJECT, ("pool", P), ("pts", U64), ("dts", U64), ("duration", U64))


class Message(c.Structure):
    _fields_ = (*MINI_OBJECT, ("type", INT))


class GError(c.Structure):
    _fields_ = (("domain", c.c_uint32), ("code", INT), ("message", TEXT))


def declare(library, **signatures):
    loaded = c.CDLL(library)
    for name, (result, *arguments) in signatures.items():
        getattr(loaded, name).restype = result
        getattr(loaded, name).argtypes = arguments
    return loaded


gst = declare(
    "libgstapp-1.0.so.0",
    g_error_free=(None, P),
    g_free=(None, P),
    gst_app_sink_try_pull_preroll=(P, P, U64),
    gst_app_sink_try_pull_sample=(P, P, U64),
    gst_app_src_end_of_stream=(INT, P),
    gst_app_src_push_buffer=(INT, P, P),
    gst_bin_get_by_name=(P, P, TEXT),
    gst_buffer_extract=(SIZE, P, SIZE, P, SIZE),
    gst_buffer_fill=(SIZE, P, SIZE, TEXT, SIZE),
    gst_buffer_get_size=(SIZE, P),
    gst_buffer_new_allocate=(c.POINTER(Buffer), P, SIZE, P),
    gst_bus_timed_pop_filtered=(c.POINTER(Message), P, U64, INT),
    gst_caps_to_string=(P, P),
    gst_element_get_bus=(P, P),
    gst_element_get_state=(INT, P, P, P, U64),
    gst_element_query_duration=(INT, P, INT, P),
    gst_element_seek=(INT, P, c.c_double, INT, INT, INT, I64, INT, I64),
    gst_element_send_event=(INT, P, P),
    gst_element_set_state=(INT, P, INT),
    gst_event_new_flush_start=(P,),
    gst_event_new_flush_stop=(P, INT),
    gst_init=(None, P, P),
    gst_message_parse_error=(None, P, P, P),
    gst_message_parse_warning=(None, P, P, P),
    gst_mini_object_unref=(None, P),
    gst_object_unref=(None, P),
    gst_parse_launch=(P, TEXT, P),
    gst_sample_get_buffer=(c.POINTER(Buffer), P),
    gst_sample_get_caps=(P, P),
    gst_util_set_object_arg=(None, P, TEXT, TEXT),
)
video = declare(
    "libgstvideo-1.0.so.0",
    gst_buffer_add_video_meta_full=(P, P, INT, INT, INT, INT, INT, P, P),
    gst_video_format_from_string=(INT, TEXT),
)


@dataclass
class Frame:
    data: bytes
    time: int
    duration: int
    flags: int
    caps: dict
    decoding_time: int


def take_frame(sample):
    buffer = gst.gst_sample_get_buffer(sample)
    data = c.create_string_buffer(gst.gst_buffer_get_size(buffer))
    gst.gst_buffer_extract(buffer, 0, data, len(data))
    text = gst.gst_caps_to_string(gst.gst_sample_get_caps(sample))
    fields = [field.split("=", 1) for field in c.string_at(text).decode().split(", ")[1:]]
    caps = {name: value.split(")", 1)[1] for name, value in fields}
    head = buffer[0]
    frame = Frame(data.raw, head.pts, head.duration, head.flags, caps, head.dts)
    gst.g_free(text)
    gst.gst_mini_object_unref(sample)
    return frame


def take_error(error):
    text = error[0].message.decode()
    gst.g_error_free(error)
    return text


class Pipeline:
    """A description as for gst-launch-1.0, with a sink added. It starts paused."""

    def __init__(self, description):
        gst.gst_init(None, None)
        error = c.POINTER(GError)()
        description += " ! appsink name=sink sync=false max-buffers=2 wait-on-eos=false"
        self.pipeline = gst.gst_parse_launch(description.encode(), c.byref(error))
        assert not error, take_error(error)
        self.bus = gst.gst_element_get_bus(self.pipeline)
        self.sink = self.element("sink")
        self.errors, self.warnings, self.playing = [], [], False
        gst.gst_element_set_state(self.pipeline, PAUSED)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        gst.gst_element_set_state(self.pipeline, NULL)
        gst.gst_object_unref(self.bus)
        gst.gst_object_unref(self.pipeline)

    def element(self, name):
        found = gst.gst_bin_get_by_name(self.pipeline, name.encode())
        gst.gst_object_unref(found)  # the pipeline keeps it alive
        return found

    def set(self, element, name, value):
        gst.gst_util_set_object_arg(self.element(element), name.encode(), str(value).encode())

    def count(self, element, name):
        """A property of 64 bits."""
        value = U64()
        gst.g_object_get(P(self.element(element)), name.encode(), c.byref(value), None)
        return value.value

    def push(self, data, time=NO_TIME, flags=0, planes=None):
        """Feeds the appsrc named "source". `planes` become a GstVideoMeta."""
        buffer = gst.gst_buffer_new_allocate(None, len(data), None)
        gst.gst_buffer_fill(buffer, 0, data, len(data))
        buffer[0].pts = time
        buffer[0].flags |= flags
        if planes:
            name, width, height, offsets, strides = planes
            number = video.gst_video_format_from_string(name.encode())
            places = (SIZE * 4)(*offsets), (INT * 4)(*strides)
            video.gst_buffer_add_video_meta_full(
                buffer, 0, number, width, height, len(offsets), *places
            )
        gst.gst_app_src_push_buffer(self.element("source"), buffer)

    def end(self):
        gst.gst_app_src_end_of_stream(self.element("source"))

    def flush(self):
        self.settle()  # a flush during a change of state can leave the sink paused
        for event in gst.gst_event_new_flush_start(), gst.gst_event_new_flush_stop(1):
            gst.gst_element_send_event(self.element("source"), event)

    def settle(self):
        state = gst.gst_element_get_state(self.pipeline, None, None, HANG_SECONDS * SECOND)
        assert state != ASYNC, "the pipeline hangs"

    def duration(self):
        self.settle()
        value = I64()
        known = gst.gst_element_query_duration(self.pipeline, TIME, c.byref(value))
        return value.value if known else None

    def seek(self, start, stop=-1, flags=FLUSH, rate=1.0):
        self.settle()
        arguments = rate, TIME, flags, SEEK_SET, start, SEEK_SET, stop
        return bool(gst.gst_element_seek(self.pipeline, *arguments))

    def shown(self):
        """The frame that the paused pipeline shows."""
        self.settle()
        sample = gst.gst_app_sink_try_pull_preroll(self.sink, 0)
        return take_frame(sample) if sample else None

    def has_ended(self):
        ended = False
        while message := gst.gst_bus_timed_pop_filtered(self.bus, 0, EOS | ERROR | WARNING):
            error = c.POINTER(GError)()
            if message[0].type == ERROR:
                gst.gst_message_parse_error(message, c.byref(error), None)
                self.errors.append(take_error(error))
            if message[0].type == WARNING:
                gst.gst_message_parse_warning(message, c.byref(error), None)
                self.warnings.append(take_error(error))
            ended |= message[0].type != WARNING
            gst.gst_mini_object_unref(message)
        return ended

    def play(self, count=None):
        """The next `count` frames, or all until the end or an error."""
        if not self.playing:  # setting a state waits for any seek in another thread
            gst.gst_element_set_state(self.pipeline, PLAYING)
        self.playing = True
        frames, ended, deadline = [], False, time.monotonic() + HANG_SECONDS
        while len(frames) != count:
            if sample := gst.gst_app_sink_try_pull_sample(self.sink, POLL):
                frames.append(take_frame(sample))
            elif ended:
                break
            elif not (ended := self.has_ended()):
                assert time.monotonic() < deadline, "the pipeline hangs"
                time.sleep(POLL / SECOND)
        return frames
