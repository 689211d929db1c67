"""Decoding."""

import functools
import os
from collections.abc import Iterable
from typing import Any, NamedTuple, Unpack

from . import _native, _options
from ._arrays import HOST, Array, Memory, adopt, adopt_all, adopt_in, named
from ._contexts import THREAD, Coder, Context, Pool, refuse_capture
from ._errors import Status, check_results, error
from ._graphs import hold_if_captured
from ._info import SAMPLINGS, Bytes, Info, Source, read_start
from ._layouts import (
    CHANNELS,
    CODES,
    Layout,
    Order,
    Placement,
    Shape,
    array_shapes,
    check_count,
    copy,
    place,
    place_packed,
    sample_type,
)
from ._options import DecodeOptions
from ._pending import Decoded, Encoded, new_results


class _Output(NamedTuple):
    """What frames decode to, in new arrays."""

    layout: Layout
    shapes: tuple[tuple[int, ...], ...]
    dtype: str
    placement: Placement


@functools.lru_cache
def _output(
    shape: Shape,
    count: int,
    batched: bool,
    layout: Layout | None,
    order: Order | None,
    options: tuple[tuple[str, Any], ...],
) -> _Output:
    check_count(count)
    width, height, depth, sampling, alpha = shape
    if layout is None and SAMPLINGS[sampling] == "gray":
        layout = "gray_alpha" if alpha else "gray"
    layout = layout or ("rgba" if alpha else "rgb")
    settings = dict(options, layout=CODES[layout])
    status, columns, rows, bits = _native.decode_format(shape, settings)
    if status:
        frame = f"the frame is {width}x{height}, {depth}-bit {SAMPLINGS[sampling]}"
        details = {
            Status.LAYOUT: f"and {layout} cannot hold {settings.get('depth')}-bit samples",
            Status.REGION: f"at scale 1/{settings.get('scale', 1)}",
            Status.LIMIT: f"and max_pixels is {settings.get('max_pixels', _native.MAX_PIXELS)}",
        }
        raise error(status, f"{frame}, {details.get(Status(status), 'which no frame can be')}")
    shapes = array_shapes(columns, rows, bits, layout, order)
    shapes = tuple((count,) * batched + each for each in shapes)
    placement = place_packed(shapes, layout, order, bits, batched, columns)
    return _Output(layout, shapes, sample_type(bits, layout), placement)


def _input(memory: Memory, data: Array, offsets: Array) -> tuple[int, int, int, int, bool]:
    """The address and capacity of frames on the device, the offsets' address, and the count."""
    address, (kind, shape, strides) = memory.view(data)
    rows = len(shape) == 2 and offsets is None
    if kind != "B" or len(shape) != 1 + rows or 0 in shape or strides[-1] != 1:
        raise ValueError("data must be uint8 without gaps: a row for each frame, or else one axis")
    if rows and shape[0] > 1 and strides[0] != shape[1]:
        raise ValueError("data must be contiguous")
    if offsets is None:
        return address, shape[-1], 0, shape[0] if rows else 1, rows
    places, (kind, counts, steps) = memory.view(adopt_in(memory, offsets))
    if kind != "l" or len(counts) != 1 or (counts[0] > 1 and steps != (8,)):
        raise ValueError("offsets must be contiguous int64 with one axis")
    return address, shape[0], places, counts[0], True


def _bytes_of(data: Source) -> Bytes:
    """The test for bytes comes first because it is many times quicker."""
    if type(data) is not bytes and isinstance(data, str | os.PathLike):
        return read_start(data, True)
    return data


def _first_good(frames: tuple[Bytes, ...], batched: bool) -> tuple[Bytes, Shape, bool]:
    """The first frame with a good header, its shape, and whether it is whole."""
    for frame in frames:
        status, shape, _, whole = _native.read_shape(frame)
        if not status:
            return frame, shape, whole
    raise error(_native.read_shape(frames[0])[0], frame=0 if batched else None)


def _replace_lost(
    frames: tuple[Bytes, ...], good: Bytes
) -> tuple[tuple[Bytes, ...], dict[int, int]]:
    """Puts a header without slices, which is concealed whole, in place of each frame that has no
    good one. Also gives those frames' statuses."""
    statuses = (_native.read_shape(frame)[0] for frame in frames)
    lost = {i: s for i, s in enumerate(statuses) if s not in (Status.OK, Status.VERSION)}
    header = bytes(memoryview(good)[: _native.peek(good)[1]])  # type: ignore[arg-type]
    return tuple(header if i in lost else frame for i, frame in enumerate(frames)), lost


class Decoder(Coder):
    """Decodes with fixed options, and keeps its workspace from call to call.

    Frames may change in size and type. Threads and streams may share a decoder, and then take
    turns. `out` is an array, or a tuple of planes, to decode into; it decides where the work runs.
    """

    def __init__(self, **options: Unpack[DecodeOptions]) -> None:
        self._configure(_options.checked(options, _options.DECODING), Pool())

    def _configure(self, options: dict[str, Any], pool: Pool) -> None:
        self._to: str = options.pop("to", "numpy")
        super()._configure(options, pool)
        self._settings = tuple(options.items())

    def decode(self, data: Source, *, out: Array = None) -> Array:
        """The first frame of bytes or a file."""
        return self._decode((_bytes_of(data),), False, out)

    def decode_batch(self, frames: Iterable[Source], *, out: Array = None) -> Array:
        """Frames of one size, depth and sampling, along a new first axis."""
        if isinstance(frames, bytes | bytearray | memoryview | str | os.PathLike):
            raise TypeError("expected several frames: dctile.frames() splits a file's bytes")
        return self._decode(tuple(map(_bytes_of, frames)), True, out)

    def decode_async(
        self,
        data: Encoded | Array,
        info: Info | None = None,
        *,
        offsets: Array = None,
        out: Array = None,
    ) -> Decoded:
        """Queues the decoding of frames on a GPU on the current stream.

        `data` is an Encoded, or uint8 on the GPU with the `info` of any frame of the same size,
        depth and sampling. That holds one frame, or a batch: a frame in each row, or at each of
        the int64 `offsets`. The pixels belong to the same library as `data`.
        """
        source = None
        if isinstance(data, Encoded):
            source, shape, data = data, data._shape, data.data
        elif info is None:
            raise TypeError("data that is not an Encoded needs the info of one of its frames")
        else:
            shape = info.width, info.height, info.depth, SAMPLINGS.index(info.sampling), info.alpha
        memory, data = adopt(data)
        if memory is HOST:
            raise TypeError("the asynchronous calls take arrays on a GPU")
        address, capacity, places, count, batched = _input(memory, data, offsets)
        found, arrays = (memory, []) if out is None else adopt_all(out, True)
        if found is not memory:
            raise ValueError(f"the arrays must lie together, not in {memory} and in {found}")
        used, addresses, placement, made = self._target(memory, shape, count, batched, arrays)
        results, (stream, queue) = new_results(memory, count), memory.stream()
        with self._pool.lock:
            context = self._prepare(memory, stream, shape, count)
            status = _native.decode_async(
                context.handle,
                address,
                capacity,
                places,
                count,
                self._options,
                placement.format[3],
                (addresses, placement.planes),
                memory.address(results),
                stream,
            )
            if status:
                raise context.error(status)
        hold_if_captured(memory, stream, context, data, offsets, used, arrays, results)
        if used is not arrays:
            copy(memory, arrays, used)
        return Decoded(memory, queue, results, batched, made if out is None else out, source)

    def _target(
        self, memory: Memory, shape: Shape, count: int, batched: bool, arrays: list[Array]
    ) -> tuple[list[Array], list[int], Placement, Array]:
        """As place(), and last the new array or planes, which fill `arrays` if that is empty."""
        order, made = self._order, None
        layout, shapes, dtype, packed = _output(
            shape, count, batched, self._layout, order, self._settings
        )
        if not arrays:
            addresses = []
            for each in shapes:
                arrays.append(array := memory.empty(each, dtype))
                addresses.append(memory.address(array))
            made = arrays[0] if layout in CHANNELS else tuple(arrays)
            if packed.planes:
                return arrays, addresses, packed, made
        width, _, depth, _ = packed.format
        used, addresses, placement = place(memory, arrays, layout, order, depth, batched, width)
        if placement.format[:2] != packed.format[:2] or placement.count != count:
            found = ", ".join(str(tuple(array.shape)) for array in arrays)
            raise ValueError(f"out must have the shape {', '.join(map(str, shapes))}, not {found}")
        return used, addresses, placement, made

    def _prepare(self, memory: Memory, stream: int, shape: Shape, count: int) -> Context:
        context = self._context(memory, stream)
        if context.cuda and (shape != context.setup or count > context.batch):
            context = self._pool.for_setup(context, stream)
            if status := _native.decode_setup(context.handle, shape, count):
                raise context.error(status)
            context.setup, context.batch = shape, count
        return context

    def _decode(self, frames: tuple[Bytes, ...], batched: bool, out: Array) -> Array:
        count = len(frames)
        if batched:
            check_count(count)
        good, shape, whole = _first_good(frames, batched)
        conceals, lost = self._options.get("conceal"), dict[int, int]()
        # Whatever size a frame claims, nothing is allocated for it unless its bytes are there.
        if not (whole or conceals or (batched and out is not None)):
            raise error(
                _native.read_shape(frames[0])[0] or Status.TRUNCATED, frame=0 if batched else None
            )
        if conceals and batched:
            frames, lost = _replace_lost(frames, good)
        arrays: list[Array]
        if out is None:
            memory, arrays = named(self._to, self._device), []
        else:
            memory, arrays = adopt_all(out, True)
        if stream := memory.stream()[0]:
            refuse_capture(stream, "a call that waits: use decode_async()")
        used, addresses, placement, made = self._target(memory, shape, count, batched, arrays)
        with self._pool.lock:
            context = self._prepare(memory, stream, shape, count)
            status, results = _native.decode(
                context.handle,
                frames,
                self._options,
                placement.format[3],
                (addresses, placement.planes),
                stream,
            )
            cause = context.cause(status) if status else ""
        if used is not arrays:
            copy(memory, arrays, used)
        if status:
            check_results(results, batched, 3, status, cause, lost)
        return made if out is None else out


def decode(data: Source, *, out: Array = None, **options: Unpack[DecodeOptions]) -> Array:
    """Decodes the first frame of bytes or a file; frames() splits a file that has several.

    The result is grey (H, W) or RGB (H, W, 3), with a further channel for alpha, as uint8 or
    uint16. Any other layout and depth can be asked for. to="torch" or "cupy" decodes on the GPU.
    DecodeOptions lists the options.
    """
    decoder = Decoder.__new__(Decoder)
    decoder._configure(_options.checked(options, _options.DECODING), THREAD.decoding)
    return decoder._decode((_bytes_of(data),), False, out)
