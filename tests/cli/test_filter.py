"""dctile filter, against the DCT by its definition."""

import math
import unittest

from support import (
    GRAY,
    RGBA,
    CommandTest,
    Png,
    backends,
    make_png,
    make_y4m,
    noise,
    pack,
    plane_sizes,
    scene,
    unpack,
)


def filter_block(samples, size, keep):
    basis = [
        [
            math.sqrt((2 if k else 1) / size) * math.cos((2 * i + 1) * k * math.pi / (2 * size))
            for i in range(size)
        ]
        for k in range(size)
    ]
    result = [128] * (size * size)
    for v in range(size):
        for u in range(size):
            if keep(math.hypot(u, v) / math.hypot(size - 1, size - 1)):
                wave = [down * across for down in basis[v] for across in basis[u]]
                level = sum((sample - 128) * w for sample, w in zip(samples, wave, strict=True))
                result = [value + level * w for value, w in zip(result, wave, strict=True)]
    return [min(255, max(0, value)) for value in result]


class Filter(CommandTest):
    def filtered(self, data, *options):
        return self.dctile("filter", *options, "-", "-", input=data).stdout

    def test_a_block_matches_the_definition_on_every_back_end(self):
        cases = [(8, "--lowpass", lambda f: f <= 0.31), (16, "--highpass", lambda f: f >= 0.31)]
        for size, option, keep in cases:
            samples = noise(size * size)
            expected = filter_block(samples, size, keep)
            for backend in backends():
                with self.subTest(option, backend=backend):
                    options = [option, 0.31, "--block", size, "--backend", backend]
                    result = Png(self.filtered(make_png(size, size, samples, GRAY), *options))
                    worst = max(abs(a - b) for a, b in zip(result.samples, expected, strict=True))
                    self.assertLess(worst, 0.501)

    def test_all_pass_returns_the_picture(self):
        samples = noise(37 * 141 * 4, 16)
        source = make_png(37, 141, samples, RGBA, 16)
        for options in ["--lowpass", 1], ["--highpass", 0, "--block", 32]:
            self.assert_same(Png(self.filtered(source, *options)).samples, samples)

    def test_every_row_is_filtered_and_alpha_is_not(self):
        width, height = 8, 141
        samples = noise(width * height * 4)
        source = make_png(width, height, samples, RGBA)
        means = Png(self.filtered(source, "--lowpass", 0)).samples
        edges = Png(self.filtered(source, "--highpass", 0.01)).samples
        self.assert_same(means[3::4], samples[3::4])
        self.assert_same(edges[3::4], samples[3::4])
        for at in range(0, len(samples), 8 * width * 4):
            for channel in range(3):
                block = slice(at + channel, at + 8 * width * 4, 4)
                self.assertEqual(len(set(means[block])), 1)
                for mean, edge, sample in zip(
                    means[block], edges[block], samples[block], strict=True
                ):
                    self.assertAlmostEqual(edge, min(255, max(0, sample - mean + 128)), delta=1)

    def test_video_keeps_its_format(self):
        tags = "W17 H9 F24:1 Ip A1:1 C420p10"
        count = sum(plane_sizes(17, 9, "420"))
        source = make_y4m(tags, [pack([700] * count, 10)] * 2)
        expected = make_y4m(tags, [pack([512] * count, 10)] * 2)
        self.assert_same(self.filtered(source, "--highpass", 0.1), expected)

    def test_raw_converts_to_another_type(self):
        samples = scene(8, 8, 3)
        raw = ["--lowpass", 1, "--size", "8x8", "--pix-fmt", "bgr24"]
        self.assertEqual(unpack(self.filtered(pack(samples), *raw)), samples)
        result = Png(self.filtered(pack(samples), *raw, "--format", "png")).samples
        self.assertEqual((result[0::3], result[2::3]), (samples[2::3], samples[0::3]))


if __name__ == "__main__":
    unittest.main()
