"""Stream order, buffer lifetimes, threads and graphs on the GPU.

A kernel that spins holds a stream back. Each piece of work first runs once without it, because
loading a kernel or growing an allocator's pool can wait for the whole device.
"""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pictures import assert_same, batch, picture

import dctile

IMAGE = picture(200, 300)
DATA = dctile.encode(IMAGE)
PIXELS = dctile.decode(DATA)


def behind_a_stall(gpu, work):
    """Runs work(image) while the kernel that draws the image is still queued on a side stream.

    Returns its result, and whether it returned before that kernel ran.
    """
    side, source = gpu.stream(), gpu.put(IMAGE)
    with gpu.on(side):
        for stalled in False, True:
            gpu.settle()
            result = image = None
            image = gpu.xp.zeros_like(source)
            if stalled:
                gpu.stall()
                image[...] = source
                assert gpu.busy(side)
            else:
                gpu.xp.zeros_like(source)[...] = source
            result = work(image)
        early = gpu.busy(side)
    gpu.settle()
    return result, early


def test_encode_waits_for_the_producer(gpu):
    data, _ = behind_a_stall(gpu, dctile.encode)
    assert data == DATA


def test_decode_waits_for_a_reader_of_the_old_output(gpu):
    (before, after), _ = behind_a_stall(
        gpu, lambda image: (image + 0, dctile.decode(DATA, out=image))
    )
    assert_same(gpu.get(before), IMAGE)
    assert_same(gpu.get(after), PIXELS)


def test_asynchronous_calls_follow_the_producer_and_never_wait(gpu):
    encoder, decoder = dctile.Encoder(), dctile.Decoder()

    def work(image):
        coded = encoder.encode_async(image, quality=90)
        consumed = decoder.decode_async(coded).pixels + 0
        return coded, consumed, dctile.dct(image[..., 0])

    (coded, consumed, coefficients), early = behind_a_stall(gpu, work)
    assert early
    assert coded.tobytes() == DATA
    assert_same(gpu.get(consumed), PIXELS)
    assert_same(gpu.get(coefficients), dctile.dct(IMAGE[..., 0]))


def test_fetching_bytes_waits_for_the_stream_that_makes_them(gpu):
    encoder, elsewhere = dctile.Encoder(), gpu.stream()

    def work(image):
        coded = encoder.encode_async(image)
        with gpu.on(elsewhere):
            return coded.tobytes()

    data, _ = behind_a_stall(gpu, work)
    assert data == DATA


def test_dropped_arrays_are_not_reused_too_early(gpu):
    encoder, decoder = dctile.Encoder(), dctile.Decoder()

    def work(image):
        # The input, its contiguous copy, the bytes and the results are all dropped at once.
        pixels = [
            decoder.decode_async(encoder.encode_async((image + number)[::2, ::2])).pixels
            for number in range(6)
        ]
        return pixels, [gpu.xp.zeros_like(image) for _ in range(20)]

    (pixels, _), early = behind_a_stall(gpu, work)
    assert early
    for number, found in enumerate(pixels):
        assert_same(gpu.get(found), dctile.decode(dctile.encode((IMAGE + number)[::2, ::2])))


def test_a_second_stream_queues_behind_the_workspaces_last_use(gpu):
    encoder, streams, image = dctile.Encoder(), [gpu.stream(), gpu.stream()], gpu.put(IMAGE)
    for stalled in False, True:
        gpu.settle()
        first = second = None
        with gpu.on(streams[0]):
            if stalled:
                gpu.stall()
            first = encoder.encode_async(image)
        with gpu.on(streams[1]):
            second = encoder.encode_async(image)
    assert gpu.busy(streams[0])
    streams[1].synchronize()
    assert not gpu.busy(streams[0])
    assert first.tobytes() == second.tobytes() == DATA


@pytest.mark.parametrize("then", ["close", "resize"])
def test_the_workspace_outlasts_queued_work(gpu, then):
    def work(image):
        encoder = dctile.Encoder()
        encoder.encode_async(image)
        gpu.stall()
        coded = encoder.encode_async(image)
        if then == "close":
            encoder.close()
        else:
            encoder.encode_async(image[:50])
        return coded

    coded, _ = behind_a_stall(gpu, work)
    assert coded.tobytes() == DATA


def test_threads_on_their_own_streams_share_objects(gpu):
    images = batch(4, height=400, width=600)
    encoder, decoder = dctile.Encoder(lossless=True), dctile.Decoder()

    def work(image):
        with gpu.on(gpu.stream()):
            array = gpu.put(image)
            results = [decoder.decode_async(encoder.encode_async(array)) for _ in range(30)]
            assert encoder.encode(array) == dctile.encode(array, lossless=True)
            for decoded in results:
                decoded.check()
                assert np.array_equal(gpu.get(decoded.pixels), image)

    with ThreadPoolExecutor(len(images)) as pool:
        list(pool.map(work, images))


def test_a_graph_reads_pixels_and_quality_afresh(gpu):
    encoder, decoder = dctile.Encoder(), dctile.Decoder()
    image, quality = gpu.put(IMAGE), gpu.put(np.array([90.0]))

    def work():
        coded = encoder.encode_async(image, quality=quality)
        return coded, decoder.decode_async(coded)

    work()
    gpu.settle()
    replay, (coded, decoded) = gpu.capture(work)
    for seed in 1, 2:
        other = picture(200, 300, seed=seed)
        image[...], quality[...] = gpu.put(other), 30 * seed
        replay()
        data = dctile.encode(other, quality=30 * seed)
        assert coded.tobytes() == data
        assert_same(gpu.get(decoded.pixels), dctile.decode(data))
        # Another size must not take the graph's workspace away.
        large = picture(300, 400 * seed)
        decoder.decode_async(encoder.encode_async(gpu.put(large))).check()


def test_what_cannot_be_captured_says_so_and_spoils_nothing(gpu):
    encoder, image = dctile.Encoder(), gpu.put(IMAGE)
    encoder.encode_async(image).check()

    def work():
        with pytest.raises(dctile.Error, match="use encode_async"):
            encoder.encode(image)
        with pytest.raises(dctile.Error, match="beforehand"):
            encoder.encode_async(image[:50])
        with pytest.raises(dctile.Error, match="beforehand"):
            dctile.Encoder().encode_async(image)
        return encoder.encode_async(image)

    replay, coded = gpu.capture(work)
    replay()
    assert coded.tobytes() == DATA


def test_contexts_that_end_during_a_capture_do_not_spoil_it(gpu):
    encoder, image, others = dctile.Encoder(), gpu.put(IMAGE), [dctile.Encoder()]
    encoder.encode_async(image).check()
    others[0].encode_async(image).check()
    thread = ThreadPoolExecutor(1)
    assert thread.submit(dctile.encode, image).result() == DATA

    def work():
        coded = encoder.encode_async(image)
        others.clear()
        gc.collect()
        thread.shutdown()
        return coded

    replay, coded = gpu.capture(work)
    replay()
    assert coded.tobytes() == DATA


def test_a_graph_keeps_what_it_writes_though_the_program_drops_it(gpu):
    coders, image = [dctile.Encoder(), dctile.Decoder()], gpu.put(IMAGE)

    def work():
        return coders[1].decode_async(coders[0].encode_async(image, quality=50)).pixels

    work()
    gpu.settle()
    replay, pixels = gpu.capture(work)
    coders.clear()
    gc.collect()
    with gpu.on(gpu.capturing_stream):
        mine = [gpu.put(np.full(size, 7, np.uint8)) for size in [16, 1000, 400_000] * 30]
    replay()
    gpu.settle()
    assert all((gpu.get(array) == 7).all() for array in mine)
    assert_same(gpu.get(pixels), dctile.decode(dctile.encode(IMAGE, quality=50)))


def run_alone(program, **environment):
    command = [sys.executable, "-c", "import dctile, numpy, os\n" + program]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def test_a_graph_under_pytorchs_other_allocator(torch):
    program = """if True:
        import torch
        image, encoder = torch.ones(64, 64, 3, dtype=torch.uint8, device="cuda"), dctile.Encoder()
        encoder.encode_async(image).check()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            coded = encoder.encode_async(image + 1)
        graph.replay()
        print(coded.tobytes() == dctile.encode(image + 1))"""
    assert run_alone(program, PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync") == "True\n"


@pytest.mark.parametrize("start", ["dctile.devices()", "dctile.encode(image, backend='cuda')"])
def test_a_forked_child_is_told_why_it_has_no_gpu(torch, start):
    program = f"""if True:
        image = numpy.zeros((8, 8), "uint8")
        {start}
        if os.fork() == 0:
            try:
                dctile.encode(image, backend="cuda")
            except dctile.Error as error:
                print(error)
        else:
            os.wait()"""
    assert "fork" in run_alone(program)
