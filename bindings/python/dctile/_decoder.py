"""Decoding."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from . import _native, _options
from ._arrays import (
    HOST,
    Array,
    Image,
    Memory,
    SupportsDLPack,
    adopt,
    adopt_all,
    adopt_in,
    as_tensors,
)
from ._batches import QUEUED_PIXELS, Frames, bytes_of, listed, with_frames
from ._contexts import THREAD, Context, Pool, refuse_capture
from ._errors import Status, check_results, error
from ._graphs import hold_if_captured
from ._info import SAMPLINGS, Bytes, Info, Source
from ._layouts import OneArray, Shape
from ._mixed_decoder import MixedDecoder, Outcome
from ._options import DecodeOptions, UntypedDecodeOptions
from ._outputs import Output
from ._pending import Decoded, Encoded, new_results
from ._tensors import TensorOptions, given_options

if TYPE_CHECKING:
    import torch
    from typing_extensions import TypeVar as _TypeVar

    _Pixels = _TypeVar("_Pixels", default=Any)
else:
    _Pixels = TypeVar("_Pixels")
_Out = TypeVar("_Out", bound=Image)
_NumPy: TypeAlias = Literal["numpy"] | None
_Planes: TypeAlias = Literal[
    "yuv420", "yuv422", "yuv444", "yuva420", "yuva422", "yuva444", "nv12", "nv16", "p010", "p210"
]
_RGB = SAMPLINGS.index("rgb")
_GRAY = SAMPLINGS.index("gray")


def _rows(memory: Memory, data: Array, by_offsets: bool) -> tuple[int, int, int, bool]:
    """The address of frames on the device, the bytes of a row, the rows, and if there are rows."""
    address, (kind, shape, strides) = memory.view(data)
    rows = len(shape) == 2 and not by_offsets
    if kind != "B" or len(shape) != 1 + rows or 0 in shape or strides[-1] != 1:
        raise ValueError("data must be uint8 without gaps: a row for each frame, or else one axis")
    if rows and shape[0] > 1 and strides[0] != shape[1]:
        raise ValueError("data must be contiguous")
    return address, shape[-1], shape[0] if rows else 1, rows


def _offsets(memory: Memory, offsets: Array) -> tuple[int, int]:
    """Their address and count."""
    places, (kind, counts, steps) = memory.view(adopt_in(memory, offsets))
    if kind != "l" or len(counts) != 1 or (counts[0] > 1 and steps != (8,)):
        raise ValueError("offsets must be contiguous int64 with one axis")
    return places, counts[0]


def _frames_on_device(memory: Memory, data: Array, about: Encoded | Sequence[Info]) -> Frames:
    """A frame in each row, or else one after another. One description may stand for all rows."""
    address, capacity, count, rows = _rows(memory, data, False)
    lengths = [capacity] * count
    if isinstance(about, Encoded):
        shapes, signed = about._shapes, [about._signed]
    else:
        shapes, signed = [each._shape for each in about], [each.signed for each in about]
        lengths = lengths if rows else [each.size for each in about]
    if rows and len(shapes) not in (1, count):
        raise ValueError(f"data has {count} rows, and info describes {len(shapes)} frames")
    if sum(lengths) > capacity * count:
        raise error(Status.TRUNCATED, f"data has {capacity} of the frames' {sum(lengths)} bytes")
    sizes = np.array(lengths, np.uint64)
    return Frames.described(
        np.stack([sizes.cumsum() - sizes + np.uint64(address), sizes], 1), shapes, signed
    )


class Decoder(MixedDecoder, Generic[_Pixels]):
    """Decodes with fixed options, and keeps its workspace from call to call.

    Frames may change in size and type. Threads and streams may share a decoder, and then take
    turns. `out` is an array, or a tuple of planes, to decode into; it decides where the work runs.
    """

    @overload
    def __init__(
        self: "Decoder[NDArray[Any]]",
        *,
        to: _NumPy = None,
        layout: OneArray | None = None,
        **options: Unpack[UntypedDecodeOptions],
    ) -> None: ...
    @overload
    def __init__(
        self: "Decoder[tuple[NDArray[Any], ...]]",
        *,
        to: _NumPy = None,
        layout: _Planes,
        **options: Unpack[UntypedDecodeOptions],
    ) -> None: ...
    @overload
    def __init__(
        self: "Decoder[torch.Tensor]",
        *,
        to: Literal["torch"],
        layout: OneArray | None = None,
        **options: Unpack[UntypedDecodeOptions],
    ) -> None: ...
    @overload
    def __init__(self: "Decoder[Any]", **options: Unpack[DecodeOptions]) -> None: ...
    def __init__(self, **options: Any) -> None:
        self._configure(_options.checked(options, _options.DECODING), Pool())

    @overload
    def decode(self, data: Source, *, out: None = None) -> _Pixels: ...
    @overload
    def decode(self, data: Source, *, out: _Out) -> _Out: ...
    def decode(self, data: Source, *, out: Array = None) -> Array:
        """The first frame of bytes or a file."""
        return self._decode_one(bytes_of(data), out)

    @overload
    def decode_batch(
        self, frames: Iterable[Source], *, out: None = None, **options: Unpack[TensorOptions]
    ) -> _Pixels: ...
    @overload
    def decode_batch(
        self, frames: Iterable[Source], *, out: _Out, **options: Unpack[TensorOptions]
    ) -> _Out: ...
    def decode_batch(
        self, frames: Iterable[Source], *, out: Array = None, **options: Unpack[TensorOptions]
    ) -> Array:
        """Frames along a new first axis. They may differ in depth and sampling, and with a `size`
        or `crops` in size too. TensorOptions lists what else can be done to them on the way."""
        asked, given = given_options(options), listed(frames)

        def decode(found: Frames) -> tuple[Outcome, dict[int, int]]:
            found, lost = self._admit(found, out is not None and not asked)
            if asked:
                return self._to_tensor(None, found, asked, out, whole=list(lost)), lost
            return self._to_stack(given, found, out, bool(lost)), lost

        return self._checked(*with_frames(given, decode))

    def decode_list(self, frames: Iterable[Source]) -> list[_Pixels]:
        """Frames of any shapes in one call, each as decode() gives it."""

        def decode(found: Frames) -> tuple[Outcome, dict[int, int]]:
            found, lost = self._admit(found, False)
            memory = self._own_memory()
            outcome = self._to_list(memory, found)
            return outcome._replace(pixels=self._handed(memory, outcome.pixels)), lost

        return list(self._checked(*with_frames(listed(frames), decode)))

    def decode_async(
        self,
        data: Encoded | SupportsDLPack,
        info: Info | Sequence[Info] | None = None,
        *,
        offsets: SupportsDLPack | None = None,
        out: Image | None = None,
        **options: Unpack[TensorOptions],
    ) -> Decoded:
        """Queues the decoding of frames on a GPU on the current stream.

        `data` is an Encoded, or uint8 on the GPU with the `info` of any frame of the same size,
        depth and sampling. That holds one frame, or a batch: a frame in each row, or at each of
        the int64 `offsets`. Frames of any shapes have an info each, and lie in rows or one after
        another; they give a list, or with TensorOptions one array. The pixels belong to the same
        library as `data`.
        """
        source = data if isinstance(data, Encoded) else None
        if not source and not info:
            raise TypeError("data that is not an Encoded needs the info of its frames")
        memory, array = adopt(source.data if source else data)
        if memory is HOST:
            raise TypeError("the asynchronous calls take arrays on a GPU")
        asked = given_options(options)
        if source and len(source._shapes) == 1 and not asked:
            return self._queue_alike(
                memory, array, source._shapes[0], source._signed, offsets, out, source
            )
        if isinstance(info, Info) and not source and not asked:
            return self._queue_alike(memory, array, info._shape, info.signed, offsets, out, None)
        if offsets is not None:
            raise ValueError("offsets are for frames of one shape that keep their size and type")
        if asked.get("upright"):
            raise ValueError("upright needs the frames on the host")
        if out is not None and not asked:
            raise ValueError("out needs a size if the frames differ")
        frames = _frames_on_device(
            memory, array, source or ([info] if isinstance(info, Info) else info or ())
        )
        outcome = (
            self._to_tensor(memory, frames, asked, out, QUEUED_PIXELS)
            if asked
            else self._to_list(memory, frames, QUEUED_PIXELS)
        )
        stream, queue = memory.stream()
        hold_if_captured(memory, stream, None, array)
        return Decoded(memory, queue, outcome.results, True, outcome.pixels, source)

    def _admit(self, frames: Frames, has_room: bool) -> tuple[Frames, dict[int, int]]:
        """With room of the caller's, the good frames are decoded before an error is raised."""
        conceals, lost = self._options.get("conceal"), dict[int, int]()
        if conceals:
            frames, lost = frames.with_stand_ins()
        if not has_room or frames.headers["status"].all():
            frames.refuse_unread(not conceals)
        return frames, lost

    @staticmethod
    def _checked(outcome: Outcome, lost: dict[int, int]) -> Array:
        if outcome.status:
            check_results(bytes(outcome.results), True, 3, outcome.status, outcome.cause, lost)
        return outcome.pixels

    def _handed(self, memory: Memory, pixels: Array) -> Array:
        return as_tensors(pixels) if memory is HOST and self._to == "torch" else pixels

    def _destination(self, out: Array) -> tuple[Memory, list[Array]]:
        return (self._own_memory(), []) if out is None else adopt_all(out, True)

    def _to_stack(
        self, given: tuple[Bytes, ...], frames: Frames, out: Array, replaced: bool
    ) -> Outcome:
        """Frames of one size take the sampling and the depth that lose nothing of any."""
        good = frames.headers["status"] == 0
        shapes = frames.headers["shape"][good]
        width, height, _, sampling, _ = first = shapes[0].tolist()
        if (differ := (shapes[:, :2] != shapes[0, :2]).any(1)).any() and out is None:
            detail = "it is {}x{} and the first {}x{}".format(
                *shapes[differ.argmax(), :2], width, height
            )
            raise error(
                Status.SHAPE,
                f"{detail}: give a size, or use decode_list()",
                int(np.flatnonzero(good)[differ.argmax()]),
            )
        *_, depth, richest, alpha = shapes.max(0).tolist()
        alike = not replaced and (shapes == first).all()
        shape = width, height, depth, sampling if alike or richest == _GRAY else _RGB, alpha
        memory, arrays = self._destination(out)
        output = Output(memory, arrays, shape, frames.are_signed(), len(given), True, self._wanted)
        if alike:
            outcome = self._decode_alike(memory, given, shape, output)
        else:
            outcome = self._to_outputs(memory, frames, [output])
            outcome = outcome._replace(pixels=outcome.pixels[0])
        return outcome._replace(pixels=self._handed(memory, outcome.pixels) if out is None else out)

    def _prepare(self, memory: Memory, stream: int, shape: Shape, count: int) -> Context:
        context = self._context(memory, stream)
        if context.cuda and (shape != context.setup or count > context.batch):
            context = self._pool.for_setup(context, stream)
            if status := _native.decode_setup(context.handle, shape, count):
                raise context.error(status)
            context.setup, context.batch = shape, count
        return context

    def _decode_alike(
        self, memory: Memory, frames: tuple[Bytes, ...], shape: Shape, output: Output
    ) -> Outcome:
        if stream := memory.stream()[0]:
            refuse_capture(stream, "a call that waits: use decode_async()")
        with self._pool.lock:
            context = self._prepare(memory, stream, shape, len(frames))
            pixels = output.addresses, output.placement.planes
            status, results = _native.decode(
                context.handle, frames, self._options, output.placement.format[3], pixels, stream
            )
            cause = context.cause(status) if status else ""
        return Outcome(output.finish(), results, status, cause)

    def _decode_one(self, frame: Bytes, out: Array) -> Array:
        status, shape, _, whole, signed = _native.read_shape(frame)
        # Whatever size a frame claims, nothing is allocated for it unless its bytes are there.
        if status or not (whole or self._options.get("conceal")):
            raise error(status or Status.TRUNCATED)
        memory, arrays = self._destination(out)
        output = Output(memory, arrays, shape, signed, 1, False, self._wanted)
        pixels, results, status, cause = self._decode_alike(memory, (frame,), shape, output)
        if status:
            check_results(results, False, 3, status, cause)
        return self._handed(memory, pixels) if out is None else out

    def _queue_alike(
        self,
        memory: Memory,
        data: Array,
        shape: Shape,
        signed: bool,
        offsets: Array,
        out: Array,
        source: Encoded | None,
    ) -> Decoded:
        address, capacity, count, batched = _rows(memory, data, offsets is not None)
        places = 0
        if offsets is not None:
            (places, count), batched = _offsets(memory, offsets), True
        found, arrays = (memory, []) if out is None else adopt_all(out, True)
        if found is not memory:
            raise ValueError(f"the arrays must lie together, not in {memory} and in {found}")
        output = Output(memory, arrays, shape, signed, count, batched, self._wanted)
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
                output.placement.format[3],
                (output.addresses, output.placement.planes),
                memory.address(results),
                stream,
            )
            if status:
                raise context.error(status)
        hold_if_captured(memory, stream, context, data, offsets, output, results)
        pixels = output.finish()
        return Decoded(memory, queue, results, batched, pixels if out is None else out, source)


@overload
def decode(data: Source, *, out: _Out, **options: Unpack[DecodeOptions]) -> _Out: ...
@overload
def decode(
    data: Source,
    *,
    out: None = None,
    to: _NumPy = None,
    layout: OneArray | None = None,
    **options: Unpack[UntypedDecodeOptions],
) -> NDArray[Any]: ...
@overload
def decode(
    data: Source,
    *,
    out: None = None,
    to: _NumPy = None,
    layout: _Planes,
    **options: Unpack[UntypedDecodeOptions],
) -> tuple[NDArray[Any], ...]: ...
@overload
def decode(
    data: Source,
    *,
    out: None = None,
    to: Literal["torch"],
    layout: OneArray | None = None,
    **options: Unpack[UntypedDecodeOptions],
) -> "torch.Tensor": ...
@overload
def decode(data: Source, *, out: None = None, **options: Unpack[DecodeOptions]) -> Any: ...
def decode(data: Source, *, out: Array = None, **options: Any) -> Array:
    """Decodes the first frame of bytes or a file; frames() splits a file that has several.

    The result is grey (H, W) or RGB (H, W, 3), with a further channel for alpha, as uint8, uint16
    or int16. Any other layout and depth can be asked for. to="torch" or "cupy" decodes on the GPU.
    DecodeOptions lists the options.
    """
    decoder: Decoder = Decoder.__new__(Decoder)
    decoder._configure(_options.checked(options, _options.DECODING), THREAD.decoding)
    return decoder._decode_one(bytes_of(data), out)
