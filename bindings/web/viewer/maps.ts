/** The overlays: the first plane's blocks, and the bits of each tile. They look as `dctile info --map`. */
import type { Info, Tile } from "../src/index.js";
import type { Scene } from "./stage.js";

export interface TileMap {
  overlay: Scene["overlay"];
  /** Words, each with its colour. */
  legend: [string, string][];
}

const TILE = 32;
const KINDS = {
  "32×32": "rgb(90 170 255)",
  "16×16": "rgb(70 220 110)",
  "8×8": "rgb(255 120 40)",
  predicted: "rgb(255 255 255)",
  palette: "rgb(240 110 240)",
};

function blockMap(tiles: Tile[]): TileMap {
  const outlines = new Map(Object.keys(KINDS).map((kind) => [kind, new Path2D()]));
  for (const tile of tiles.filter(({ plane }) => plane === 0)) {
    for (let y = 0; y < tile.height; y += 8) {
      for (let x = 0; x < tile.width; x += 8) {
        const block = tile.blocks[2 * (y >> 4) + (x >> 4)], side = block || TILE;
        if (x % side || y % side) continue;
        const kind = block ? `${block}×${block}` : tile.colours ? "palette" : "predicted";
        const width = Math.min(side, tile.width - x), height = Math.min(side, tile.height - y);
        outlines.get(kind)?.rect(tile.x + x, tile.y + y, width, height);
      }
    }
  }
  return {
    legend: Object.entries(KINDS),
    overlay(pen, place): void {
      // One pixel of the display, or less where the smallest blocks would be all outline.
      pen.lineWidth = Math.min(1 / Math.hypot(place.a, place.b), 1);
      pen.translate(pen.lineWidth / 2, pen.lineWidth / 2);
      for (const [kind, colour] of Object.entries(KINDS)) {
        pen.strokeStyle = colour;
        pen.stroke(outlines.get(kind)!);
      }
    },
  };
}

/** Bits a pixel, half a decade apart. Each colour is brighter than the last. */
const HEAT: [number, number[]][] = [
  [0.03, [0, 0, 0]],
  [0.1, [20, 20, 110]],
  [0.3, [110, 30, 150]],
  [1, [205, 50, 90]],
  [3, [245, 130, 30]],
  [10, [250, 215, 60]],
  [30, [255, 255, 255]],
];

function heat(bits: number): number[] {
  const at = Math.min(Math.max(2 * Math.log10(bits) + 3, 0), HEAT.length - 1);
  const [, below] = HEAT[Math.floor(at)], [, above] = HEAT[Math.ceil(at)];
  return below.map((value, c) => value + (above[c] - value) * (at % 1));
}

/** For each tile of the first plane. One of halved chroma spreads its bits over those under it. */
function densities(tiles: Tile[], info: Info, columns: number): Map<number, number> {
  const sums = new Map<number, number>();
  for (const tile of tiles) {
    const chroma = tile.plane === 1 || tile.plane === 2;
    const across = chroma && ["420", "422"].includes(info.sampling) ? 2 : 1;
    const down = chroma && info.sampling === "420" ? 2 : 1;
    const left = tile.x * across, right = Math.min(left + tile.width * across, info.width);
    const top = tile.y * down, bottom = Math.min(top + tile.height * down, info.height);
    for (let y = top; y < bottom; y += TILE) {
      for (let x = left; x < right; x += TILE) {
        const at = (y * columns + x) / TILE;
        sums.set(at, (sums.get(at) ?? 0) + tile.bits / ((right - left) * (bottom - top)));
      }
    }
  }
  return sums;
}

function bitMap(tiles: Tile[], info: Info): TileMap {
  const width = Math.ceil(info.width / TILE), height = Math.ceil(info.height / TILE);
  const shades = new ImageData(width, height);
  for (const [at, bits] of densities(tiles, info, width)) {
    shades.data.set([...heat(bits), 215], 4 * at);
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d")!.putImageData(shades, 0, 0);
  return {
    legend: [
      ["bits a pixel", "transparent"],
      ...HEAT.map(([bits, shade]): [string, string] => [`${bits}`, `rgb(${shade.join(" ")})`]),
    ],
    overlay(pen): void {
      pen.imageSmoothingEnabled = false;
      pen.drawImage(
        canvas,
        0,
        0,
        info.width / TILE,
        info.height / TILE,
        0,
        0,
        info.width,
        info.height,
      );
    },
  };
}

export const MAPS: Record<string, ((tiles: Tile[], info: Info) => TileMap) | undefined> = {
  blocks: blockMap,
  bits: bitMap,
};
