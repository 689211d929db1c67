"""The JPEG pipelines that training.py compares with."""

import ctypes
import functools
import importlib
import importlib.util
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import torch
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.transforms.v2 import functional

BATCH = 256
SIZE = 224, 224
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class Work(NamedTuple):
    """One batch."""

    files: list[bytes]
    sizes: list[list[int]]
    boxes: list[list[int]]
    flips: list[bool]


Pipeline: TypeAlias = Callable[[Work], Any]

warnings.filterwarnings("ignore", "The given buffer is not writable")


def _resized(image: Any, box: list[int]) -> Any:
    x, y, width, height = box
    image = image[:, y : y + height, x : x + width]
    if not image.is_cuda:  # its quickest way is in bytes, with the channels last
        return functional.resize(image, list(SIZE), antialias=True)
    return torch.nn.functional.interpolate(
        image[None].half(), SIZE, mode="bilinear", antialias=True
    )[0]


@functools.cache
def _gain_and_bias(device: str) -> tuple[Any, Any]:
    mean, std = (torch.tensor(each, device=device)[:, None, None] for each in (MEAN, STD))
    return 1 / (255 * std), -mean / std


def _finish_on_gpu(images: list[Any], work: Work) -> Any:
    """Only the resizing is done picture by picture."""
    batch = torch.stack(list(map(_resized, images, work.boxes)))
    flips = torch.tensor(work.flips).cuda(non_blocking=True)[:, None, None, None]
    gain, bias = _gain_and_bias("cuda")
    return torch.addcmul(bias.half(), torch.where(flips, batch.flip(-1), batch), gain.half())


def _tensors(work: Work) -> list[Any]:
    return [torch.frombuffer(each, dtype=torch.uint8) for each in work.files]


def torchvision_on_cpu(work: Work) -> Any:
    """Each picture is finished while it is in the cache."""
    batch, (gain, bias) = torch.empty((BATCH, 3, *SIZE), dtype=torch.half), _gain_and_bias("cpu")
    for out, data, box, flip in zip(batch, _tensors(work), work.boxes, work.flips, strict=True):
        image = _resized(decode_jpeg(data, ImageReadMode.RGB), box).contiguous()
        out.copy_((image.flip(-1) if flip else image).float().mul_(gain).add_(bias))
    return batch


def torchvision_on_gpu(resizes: bool, work: Work) -> Any:
    images = decode_jpeg(_tensors(work), ImageReadMode.RGB, device="cuda")
    return _finish_on_gpu(images, work) if resizes else images


def nvimagecodec(resizes: bool) -> Pipeline:
    """It shares a batch between the hardware engines and its threads by itself."""
    decoder = importlib.import_module("nvidia.nvimgcodec").Decoder(max_num_cpu_threads=8)

    def run(work: Work) -> Any:
        images = decoder.decode(work.files, cuda_stream=torch.cuda.current_stream().cuda_stream)
        assert all(each is not None for each in images)
        if not resizes:
            return images
        return _finish_on_gpu([torch.as_tensor(each).permute(2, 0, 1) for each in images], work)

    return run


class _NvjpegImage(ctypes.Structure):
    _fields_ = (("channel", ctypes.c_void_p * 4), ("pitch", ctypes.c_size_t * 4))


_GPU_HYBRID, _HARDWARE, _INTERLEAVED_RGB = 2, 3, 5
_MAX_WIDTH, _MAX_HEIGHT = 640, 464


def nvjpeg(backend: int) -> Pipeline:
    """nvjpegDecodeBatched() alone, into memory that it keeps."""
    library = ctypes.CDLL(f"libnvjpeg.so.{str(torch.version.cuda).split('.')[0]}")
    handle, state = ctypes.c_void_p(), ctypes.c_void_p()

    def call(name: str, *arguments: object) -> None:
        if status := getattr(library, name)(*arguments):
            raise RuntimeError(f"{name} gave status {status}")

    call("nvjpegCreateEx", backend, None, None, 0, ctypes.byref(handle))
    call("nvjpegJpegStateCreate", handle, ctypes.byref(state))
    call("nvjpegDecodeBatchedInitialize", handle, state, BATCH, 1, _INTERLEAVED_RGB)
    pixels = torch.empty((BATCH, _MAX_HEIGHT, _MAX_WIDTH, 3), dtype=torch.uint8, device="cuda")
    images = (_NvjpegImage * BATCH)(
        *(_NvjpegImage((each.data_ptr(),), (3 * _MAX_WIDTH,)) for each in pixels)
    )

    def run(work: Work) -> Any:
        files = (ctypes.c_char_p * BATCH)(*work.files)
        lengths = (ctypes.c_size_t * BATCH)(*map(len, work.files))
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        call("nvjpegDecodeBatched", handle, state, files, lengths, images, stream)
        return pixels

    return run


def pipelines(device: str) -> Iterator[tuple[str, Callable[[], Pipeline], tuple[int, ...], bool]]:
    """A name, what makes the pipeline, the numbers of threads to try, and whether it resizes."""
    if device == "cpu":
        yield "torchvision", lambda: torchvision_on_cpu, (1,), True
        return
    yield "torchvision", lambda: functools.partial(torchvision_on_gpu, True), (1, 2, 4), True
    yield (
        "torchvision, decoding alone",
        lambda: functools.partial(torchvision_on_gpu, False),
        (1, 2),
        False,
    )
    if importlib.util.find_spec("nvidia.nvimgcodec"):
        yield (
            "nvImageCodec, resized by PyTorch",
            functools.partial(nvimagecodec, True),
            (1, 2),
            True,
        )
        yield (
            "nvImageCodec, decoding alone",
            functools.partial(nvimagecodec, False),
            (1, 2, 4),
            False,
        )
    yield (
        "nvJPEG's hardware engines, decoding alone",
        functools.partial(nvjpeg, _HARDWARE),
        (1, 2, 4),
        False,
    )
    yield (
        "nvJPEG in CUDA, decoding alone",
        functools.partial(nvjpeg, _GPU_HYBRID),
        (4, 8, 16),
        False,
    )
