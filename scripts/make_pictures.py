#!/usr/bin/env python3
"""Draws the pictures in data/: a landscape with a photograph's statistics, and a screenshot."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib import get_data_path
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Floats = NDArray[np.float64]

# Neither size is a whole number of tiles, so that both pictures have edge tiles.
WIDTH, HEIGHT = 500, 340
SCREEN_SIZE = (720, 450)
SEED = 1
FONTS = Path(get_data_path()) / "fonts" / "ttf"


def texture(random: np.random.Generator, slope: float) -> Floats:
    """Noise of unit variance whose amplitude falls as frequency ** -slope; nature has about 1."""
    frequency = np.hypot(np.fft.fftfreq(HEIGHT)[:, None], np.fft.rfftfreq(WIDTH))
    frequency[0, 0] = np.inf
    spectrum = np.fft.rfft2(random.standard_normal((HEIGHT, WIDTH))) / frequency**slope
    field: Floats = np.fft.irfft2(spectrum, (HEIGHT, WIDTH))
    return field / float(field.std())


def paint(picture: Floats, colour: tuple[int, int, int], cover: Floats, light: Floats) -> None:
    """Lays a lit colour over the picture. Cover counts from 0 to 1, which softens the edges."""
    picture += np.clip(cover, 0, 1)[..., None] * (light[..., None] * colour - picture)


def landscape() -> Image.Image:
    """A smooth sky, clouds, ridges of rising detail, and a red balloon against the blue."""
    random = np.random.default_rng(SEED)
    y, x = np.indices((HEIGHT, WIDTH), dtype=np.float64)
    picture = np.add((62, 118, 205), (y / HEIGHT)[..., None] * (235, 165, 45))
    clouds = texture(random, 1.7)
    paint(picture, (244, 242, 240), (clouds - 0.4) * 0.6, 1 - 0.03 * clouds)

    ridges = [  # colour, mean row, relief in rows, contrast of the texture
        ((126, 138, 168), 170, 20, 0.05),
        ((88, 108, 112), 208, 15, 0.10),
        ((62, 98, 52), 250, 10, 0.17),
        ((168, 152, 72), 294, 6, 0.16),
    ]
    for colour, row, relief, contrast in ridges:
        skyline = row + relief * texture(random, 1.9)[0]
        paint(picture, colour, y - skyline, 1 + contrast * texture(random, 1.15))

    across, down, radius = x - 370, y - 84, 36
    outline = radius - np.hypot(across * (1 + np.maximum(down, 0) / 130), down * 0.86)
    light = 0.9 - (across + down) / (5 * radius)
    gores = np.sin(9 * across / np.sqrt(np.maximum((1.3 * radius) ** 2 - down**2, 1)) * 1.5)
    paint(picture, (214, 38, 34), outline, light)
    paint(picture, (246, 204, 70), np.minimum(outline, 3 * gores - 1.5), light)
    paint(picture, (92, 62, 36), np.minimum(5 - abs(across), 4 - abs(down - 50)), light)

    picture += random.standard_normal((HEIGHT, WIDTH, 1))  # a sensor's grain
    return Image.fromarray(picture.round().clip(0, 255).astype(np.uint8))


def screenshot() -> Image.Image:
    """An editor, a table and a chart: small text on dark and light, thin lines and flat colour."""
    sans = ImageFont.truetype(FONTS / "DejaVuSans.ttf", 10)
    mono = ImageFont.truetype(FONTS / "DejaVuSansMono.ttf", 11)
    random = np.random.default_rng(SEED)
    width, height = SCREEN_SIZE
    bar, split, line_height = 22, 440, 14
    picture = Image.new("RGB", SCREEN_SIZE, "white")
    draw = ImageDraw.Draw(picture)

    draw.rectangle((0, 0, width, bar), "#e3e5e8")
    draw.text((8, 5), "File    Edit    View    Build    Window    Help", "#202020", sans)
    draw.rectangle((0, bar, split, height), "#1e2229")
    code = [
        "/* The mean of one tile, rounded to the nearest level. */",
        "static int tile_mean(const uint8_t *tile, size_t pitch) {",
        "    int sum = 0;",
        "    for (int y = 0; y < 32; y++)",
        "        for (int x = 0; x < 32; x++)",
        "            sum += tile[y * pitch + x];",
        "    return (sum + 512) >> 10;",
        "}",
        "",
        "/* Il1| O0o rn m cl d: shapes that blur into each other. */",
        "static void report(const char *name, double mse) {",
        "    if (mse == 0)",
        '        printf("%s: identical\\n", name);',
        "    else",
        '        printf("%s: %.2f dB\\n", name, psnr(mse, 255));',
        "}",
        "",
        "$ make check",
        *(f"PASS: frame {n:04d}, checksum {random.integers(1 << 32):08x}" for n in range(10)),
        "FAIL: frame 0010 ends 17 bytes early",
    ]
    colours = {"/*": "#7fae6e", "st": "#6cb6ff", "PA": "#56d364", "FA": "#ff5f56"}
    for number, line in enumerate(code, 1):
        top = bar + line_height * number - 8
        draw.text((4, top), f"{number:2d}", "#6b7380", mono)
        draw.text((28, top), line, colours.get(line[:2], "#d8dee9"), mono)

    for row in range(15):
        top = bar + 8 + line_height * row
        draw.rectangle(
            (split + 8, top, width - 8, top + line_height), "#eef3fb" if row % 2 else None
        )
        change = random.normal(0, 4)
        draw.text((split + 12, top + 1), f"Sensor {row + 1}, north wall", "#202020", sans)
        draw.text((width - 70, top + 1), f"{random.uniform(0, 9999):,.1f}", "#202020", sans, "ra")
        draw.text(
            (width - 14, top + 1),
            f"{change:+.2f}%",
            "#c01818" if change < 0 else "#106b21",
            sans,
            "ra",
        )

    left, right, top, bottom = split + 12, width - 12, 262, 402
    for level in range(top, bottom + 1, 20):
        draw.line((left, level, right, level), "#d0d0d0")
    for colour in ("#1f5fd0", "#e07b00"):
        columns = range(left, right, 4)
        walk = (top + bottom) / 2 + random.normal(0, 5, len(columns)).cumsum()
        draw.line(list(zip(columns, walk.clip(top, bottom).tolist(), strict=True)), colour)
    draw.rectangle((left, 414, right, 436), "#1c3fbf")
    draw.text((left + 8, 419), "Red on blue is the hardest case for chroma.", "#ff4040", sans)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write sample.png and screenshot.png")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    landscape().save(folder / "sample.png", optimize=True)
    screenshot().save(folder / "screenshot.png", optimize=True)


if __name__ == "__main__":
    main()
