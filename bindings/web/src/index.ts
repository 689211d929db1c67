/** dctile's decoder for browsers and Node. Each call that takes bytes reads their first frame. */
import { type Damage, Form, type HeldPlane, rgbaOf, type Tile } from "./codec.js";
import { keeper } from "./engine.js";
import type { Info } from "./info.js";
import { type Bytes, decodeArguments, type DecodeOptions, viewOf } from "./options.js";
import { findFrames, type Source, type SplitOptions } from "./split.js";

export type { Damage, Tile } from "./codec.js";
export { fuses } from "./engine.js";
export { DctileError, type Status } from "./errors.js";
export type { Info, Ratio } from "./info.js";
export type { Bytes, DecodeOptions, Region } from "./options.js";
export type { Source, SplitOptions } from "./split.js";

/** A Uint8ClampedArray that ImageData takes, in the words of any version of TypeScript. */
export type Rgba = ReturnType<Uint8ClampedArray["slice"]>;

export interface Picture {
  width: number;
  height: number;
  /** 8-bit RGBA by rows, not premultiplied. */
  data: Rgba;
  /** Only if `conceal` has filled something in. */
  damage?: Damage;
}

export interface Plane {
  width: number;
  height: number;
  /** By rows. Bytes at a depth of 8, and otherwise words with the sample in their low bits. */
  data: Uint8Array | Uint16Array;
}

export interface Planes {
  depth: number;
  /** Grey, or R, G and B, or Y', Cb and Cr; then any alpha. */
  planes: Plane[];
  damage?: Damage;
}

/** Any frame as 8-bit RGBA. An earlier picture's `data` as `into` spares a new array. */
export function decode(
  bytes: Bytes,
  options: DecodeOptions & { into?: Rgba } = {},
): Promise<Picture> {
  return keeper.run((codec) => {
    const decoded = codec.decode(viewOf(bytes), Form.Rgba, decodeArguments(options));
    const { planes: [{ width, height }], damage } = decoded, pixels = rgbaOf(decoded);
    const data = options.into ?? new Uint8ClampedArray(pixels.length);
    if (data.length !== pixels.length || data.BYTES_PER_ELEMENT !== 1) {
      throw new RangeError(`into must be the ${pixels.length} bytes of ${width}x${height} pixels`);
    }
    data.set(pixels);
    return { width, height, data, ...damage && { damage } };
  });
}

function copyPlane({ width, height, bytes, step }: HeldPlane, depth: number): Plane {
  const samples = depth === 8
    ? bytes
    : new Uint16Array(bytes.buffer, bytes.byteOffset, bytes.length >> 1);
  const apart = step / samples.BYTES_PER_ELEMENT, data = samples.slice(0, width * height);
  if (apart > 1) {
    for (let i = 0; i < data.length; i++) data[i] = samples[i * apart];
  }
  return { width, height, data };
}

/** The samples at their own depth: as coded, or with `rgb` converted to that. */
export function decodePlanes(
  bytes: Bytes,
  options: DecodeOptions & { rgb?: boolean } = {},
): Promise<Planes> {
  return keeper.run((codec) => {
    const form = options.rgb ? Form.Rgb : Form.Coded;
    const { planes, depth, damage } = codec.decode(viewOf(bytes), form, decodeArguments(options));
    return { depth, planes: planes.map((held) => copyPlane(held, depth)), ...damage && { damage } };
  });
}

/** The header, which is all that need be there. */
export function info(bytes: Bytes): Promise<Info> {
  return keeper.run((codec) => codec.info(viewOf(bytes)));
}

/** How each tile was coded. `conceal` leaves out those of damaged slices. */
export function tiles(bytes: Bytes, { conceal = false } = {}): Promise<Tile[]> {
  return keeper.run((codec) => codec.readTiles(viewOf(bytes), conceal));
}

/** The bytes of each frame of a clip, as soon as they have arrived. */
export async function* frames(
  source: Source,
  options: SplitOptions = {},
): AsyncGenerator<Uint8Array, void> {
  for await (const { bytes } of findFrames(source, options)) yield bytes;
}
