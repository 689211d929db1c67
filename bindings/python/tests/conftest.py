"""The GPU libraries behind one interface. Tests that ask for them skip without a GPU."""

import numpy as np
import pytest

import dctile

# Far longer than the host needs for a few calls, so that the work after it is surely still queued.
STALL_CYCLES = 400_000_000


class Torch:
    name = "torch"

    def __init__(self):
        self.xp = pytest.importorskip("torch")

    def put(self, array):
        return self.xp.from_numpy(np.ascontiguousarray(array)).cuda()

    def get(self, array):
        assert isinstance(array, self.xp.Tensor) and array.is_cuda
        return array.cpu().numpy()

    def stream(self):
        return self.xp.cuda.Stream()

    def on(self, stream):
        return self.xp.cuda.stream(stream)

    def busy(self, stream):
        return not stream.query()

    def stall(self):
        self.xp.cuda._sleep(STALL_CYCLES)

    def settle(self):
        self.xp.cuda.synchronize()

    def capture(self, work):
        graph, self.capturing_stream = self.xp.cuda.CUDAGraph(), self.stream()
        with self.xp.cuda.graph(graph, stream=self.capturing_stream):
            result = work()
        return graph.replay, result


class Cupy:
    name = "cupy"

    def __init__(self):
        self.xp = pytest.importorskip("cupy")
        code = """extern "C" __global__ void stall(long long cycles) {
            for (long long start = clock64(); clock64() - start < cycles;) {}
        }"""
        self._stall = self.xp.RawKernel(code, "stall")
        self._stall((1,), (1,), (np.int64(0),))

    def put(self, array):
        return self.xp.asarray(np.ascontiguousarray(array))

    def get(self, array):
        assert isinstance(array, self.xp.ndarray)
        return array.get()

    def stream(self):
        return self.xp.cuda.Stream(non_blocking=True)

    def on(self, stream):
        return stream

    def busy(self, stream):
        return not stream.done

    def stall(self):
        self._stall((1,), (1,), (np.int64(STALL_CYCLES),))

    def settle(self):
        self.xp.cuda.Device().synchronize()

    def capture(self, work):
        self.capturing_stream = self.stream()
        with self.capturing_stream as stream:
            stream.begin_capture()
            try:
                result = work()
            finally:
                graph = stream.end_capture()
        return graph.launch, result


def _need_gpu():
    if not dctile.devices():
        pytest.skip("needs a GPU")


@pytest.fixture(scope="session", params=[Torch, Cupy], ids=lambda kind: kind.name)
def gpu(request):
    _need_gpu()
    return request.param()


@pytest.fixture(scope="session")
def torch():
    _need_gpu()
    return Torch().xp


@pytest.fixture(scope="session")
def cupy():
    _need_gpu()
    return Cupy().xp
