"""What needs PyTorch itself. It runs on a GPU where there is one, and otherwise on the CPU."""

import json
import os
import re
import subprocess
import sys
import sysconfig

import pytest
from pictures import SOURCE, assert_same, flipped, picture, write_tree
from PIL import Image

import dctile
from dctile.data import Loader, Shards

pytorch = pytest.importorskip("torch")

FRAMES = [dctile.encode(picture(40 + i, 70 - i, seed=i)) for i in range(3)]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
# Older releases of torchrun need the last two spelled out.
TORCHRUN += ["--redirects", "1", "--tee", "1"]


def run(*command, **options):
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, timeout=300, **options
    ).stdout


def test_tensors_on_the_cpu_come_out_as_asked():
    expected = dctile.decode(FRAMES[0])
    for options in {"device": pytorch.device("cpu")}, {"device": "cpu"}, {"backend": "cpu"}:
        tensor = dctile.decode(FRAMES[0], to="torch", **options)
        assert isinstance(tensor, pytorch.Tensor) and not tensor.is_cuda
        assert_same(tensor.numpy(), expected)
    assert dctile.decode(FRAMES[0], to="torch").is_cuda == pytorch.cuda.is_available()
    decoder = dctile.Decoder(to="torch", device="cpu")
    assert_same(decoder.decode_list(FRAMES)[0].numpy(), expected)
    assert_same(decoder.decode_batch(FRAMES[:1]).numpy()[0], expected)
    scan = pytorch.arange(-600, 600, dtype=pytorch.int16).reshape(30, 40)
    assert pytorch.equal(decoder.decode(dctile.encode(scan, lossless=True)), scan)


@pytest.mark.parametrize("dtype", [pytorch.bfloat16, pytorch.float16])
def test_short_floats_are_rounded_as_pytorch_rounds(dtype):
    decoder = dctile.Decoder(order="chw", to="torch")
    boxes, flips = pytorch.tensor([[1, 2, 50, 30]] * 3), pytorch.tensor([True, False, True])
    asked = {
        "size": (20, 21),
        "crops": boxes,
        "flips": flips,
        "mean": pytorch.full((3, 1, 1), 0.4),
        "std": 0.2,
    }
    expected = decoder.decode_batch(FRAMES, **asked).to(dtype)
    assert pytorch.equal(decoder.decode_batch(FRAMES, dtype=dtype, **asked), expected)
    assert pytorch.equal(
        decoder.decode_batch(FRAMES, out=pytorch.zeros_like(expected), **asked), expected
    )


def test_an_error_keeps_its_status_across_workers():
    program = f"""
import dctile, torch
frames = [{flipped(FRAMES[0], -9)!r}]
decode = dctile.Decoder().decode_batch
try:
    list(torch.utils.data.DataLoader(frames, num_workers=1, collate_fn=decode))
except dctile.FormatError as error:
    print(error.status.name, error.frame)
"""
    assert run(sys.executable, "-c", program) == "CHECKSUM 0\n"


def test_the_loaders_tensors_are_its_arrays_with_damage_left_out(tmp_path):
    for i in range(40):
        frame = dctile.encode(picture(300 + i, 400, seed=i), pack="zlib" if i == 20 else None)
        (tmp_path / f"{i}.dcti").write_bytes(flipped(frame, -9) if i % 9 == 0 else frame)
    options = {"size": (64, 64), "crop": "random", "flip": True, "mean": 0.5, "dtype": "float16"}
    loaders = [
        Loader(tmp_path, 6, to=to, skip_damaged=True, **options) for to in ("torch", "numpy")
    ]
    for tensors, arrays in zip(list(loaders[0]), loaders[1], strict=True):
        assert tensors.images.is_cuda == tensors.labels.is_cuda == pytorch.cuda.is_available()
        assert_same(tensors.images.cpu().numpy(), arrays.images)
        assert_same(tensors.labels.cpu().numpy(), arrays.labels)
    assert len(loaders[0].skipped) == 5


def test_processes_under_torchrun_share_each_epoch(tmp_path):
    (tmp_path / "rank.py").write_text("""
import json, sys, torch
from dctile.data import Loader
loader = Loader(sys.argv[1], 4, size=(4, 4), dtype="uint8", seed=3)
torch.distributed.init_process_group("gloo")
epochs = [[], []]
for seen in epochs:
    for images, _ in loader:
        torch.distributed.barrier()
        seen += (images[:, 0, 0, 0].cpu().numpy() // 10).tolist()
with open(f"{sys.argv[1]}/{torch.distributed.get_rank()}.json", "w") as file:
    json.dump(epochs, file)
torch.distributed.destroy_process_group()
""")
    tree = write_tree(tmp_path / "tree", 25)
    run(*TORCHRUN, "--nproc_per_node", "3", tmp_path / "rank.py", tree)
    ranks = [json.loads((tree / f"{rank}.json").read_text()) for rank in range(3)]
    for shares in zip(*ranks, strict=True):
        assert sorted(number for share in shares for number in share) == list(range(25))
    assert set(ranks[0][0]) != set(ranks[0][1])


@pytest.mark.parametrize(
    ("page", "title"), [("README.md", "## Training"), ("docs/training.md", "# ")]
)
def test_the_manual_leads_from_jpeg_files_to_a_loop(tmp_path, monkeypatch, page, title):
    monkeypatch.chdir(tmp_path)
    for i, mode in enumerate(["RGB", "L", "CMYK", "RGB"]):
        (tmp_path / f"photos/{i % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture(200 + 9 * i, 300)).convert(mode).save(f"photos/{i % 2}/{i}.JPEG")
    path, names = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}", {}
    text = (SOURCE / page).read_text().partition(title)[2]
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            run(code, shell=True, env=os.environ | {"PATH": path})
    assert names["images"].shape == (4, 3, 224, 224)
    assert sorted(names["labels"].tolist()) == [0, 0, 1, 1]
    assert all(len(Shards(each)) == 4 for each in tmp_path.glob("*.tar"))


def test_the_classifier_learns():
    report = run(sys.executable, SOURCE / "examples/train_classifier.py", "--epochs", "3")
    assert float(re.findall(r"([\d.]+)% of 600", report)[-1]) > 90


def test_cameras_are_recorded_and_sampled(torch, tmp_path):
    example = SOURCE / "examples/record_cameras.py"
    report = run(sys.executable, example, tmp_path, "--cameras", "5", "--steps", "20")
    assert float(re.search(r"sampled 100 views.*depth exact, colour at ([\d.]+)", report)[1]) > 35
