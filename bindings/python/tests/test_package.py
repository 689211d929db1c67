"""The installed package, and its copies of the header's numbers."""

import importlib.metadata
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
from pictures import SOURCE
from PIL import Image, ImageCms

import dctile
from dctile import _info, _layouts, _options, _tensors

HEADER = (SOURCE / "lib/dctile.h").read_text()
COMMAND = Path(sysconfig.get_path("scripts"), "dctile")


def enumeration(name):
    body = re.search(rf"typedef enum dctile_{name} {{(.*?)}}", HEADER, re.DOTALL)[1]
    members = re.findall(rf"DCTILE_(?:{name.upper()}_|ERROR_)?(\w+) = (\d+)", body)
    return {member.lower(): int(value) for member, value in members}


def test_names_have_the_values_of_the_header():
    assert {each.name.lower(): each.value for each in dctile.Status} == enumeration("status")
    assert enumeration("layout") == _layouts.CODES | {"rgb_planar": 7, "rgba_planar": 8}
    assert enumeration("type") | {"int16": 2} == _tensors._TYPES
    for name, names in [
        ("backend", _options.BACKENDS),
        ("sampling", ("native", *_info.SAMPLINGS[1:])),
        ("range", _info._RANGES),
        ("siting", _info._SITINGS),
        ("interlacing", _info._INTERLACINGS),
    ]:
        assert {each or "unspecified": i for i, each in enumerate(names)} == enumeration(name)


def test_typed_options_are_the_checked_ones():
    assert dctile.EncodeOptions.__optional_keys__ == _options.ENCODING.keys()
    assert dctile.DecodeOptions.__optional_keys__ == _options.DECODING.keys()


def test_the_package_is_typed_and_has_the_librarys_version():
    assert Path(dctile.__file__).with_name("py.typed").exists()
    assert dctile.__version__ == importlib.metadata.version("dctile")


def test_the_command_comes_with_it():
    assert dctile.__version__ in subprocess.check_output([COMMAND, "--version"], text=True)
    binary = Path(dctile.__file__).with_name("_command")
    assert b"libdctile" not in subprocess.check_output(["ldd", binary])


def test_the_command_codes_a_tree_of_jpeg_and_png_with_profiles(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    photos = tmp_path / "photos" / "cats"
    photos.mkdir(parents=True)
    picture = Image.open(SOURCE / "data/sample.png").convert("RGB")
    for name in "one.jpg", "two.png":
        picture.save(photos / name, icc_profile=profile, quality=95)
    subprocess.run([COMMAND, "encode", "photos/", "coded/"], cwd=tmp_path, check=True)
    for name in "one.dcti", "two.dcti":
        coded = tmp_path / "coded" / "cats" / name
        assert dctile.info(coded).metadata.icc == profile
        assert dctile.psnr(np.asarray(picture), dctile.decode(coded)) > 30


def test_the_command_names_the_ffmpeg_that_it_lacks(tmp_path):
    for major in range(59, 80):
        (tmp_path / f"libavformat.so.{major}").touch()
    done = subprocess.run(
        [COMMAND, "encode", SOURCE / "data/sample.png", tmp_path / "out.mov"],
        env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    if "built with FFmpeg" not in done.stderr:
        release, major = re.search(r"FFmpeg (\d+)'s .*libavformat\.so\.(\d+)", done.stderr).groups()
        assert int(major) - int(release) == 59 - 5


def test_mypy_knows_the_types_of_arrays(tmp_path):
    (tmp_path / "user.py").write_text("""
from typing import Any, assert_type
import dctile, numpy
from numpy.typing import NDArray
image = numpy.zeros((8, 8), numpy.uint8)
data = dctile.encode(image)
assert_type(dctile.decode(data, scale=0.5), NDArray[Any])
assert_type(dctile.decode(data, layout="nv12"), tuple[NDArray[Any], ...])
assert_type(dctile.Decoder(layout="rgb").decode_batch([data], size=(4, 4)), NDArray[Any])
assert_type(dctile.Decoder().decode_list([data]), list[NDArray[Any]])
assert_type(dctile.dct(image), NDArray[numpy.float32])
dctile.Encoder().encode_batch([image, image], quality=[50, 60])
dctile.encode(data)  # type: ignore[arg-type]
dctile.encode("picture.png")  # type: ignore[arg-type]
dctile.psnr(image, 3)  # type: ignore[arg-type]
text: str = dctile.decode(data, out=image)  # type: ignore
""")
    subprocess.run([sys.executable, "-m", "mypy", "--strict", "user.py"], cwd=tmp_path, check=True)


def test_host_arrays_load_no_other_library():
    program = """
import sys, numpy, dctile
dctile.decode(dctile.encode(numpy.zeros((8, 8), "uint8")))
assert not {"torch", "cupy", "PIL"} & sys.modules.keys()
maps = open("/proc/self/maps").read()
assert "libcuda" not in maps and "libdctile" not in maps
"""
    subprocess.run([sys.executable, "-c", program], check=True)
