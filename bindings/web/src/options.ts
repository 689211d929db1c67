/** What callers pass in, and the checks that WebAssembly's silent conversions call for. */

export type Bytes = ArrayBufferLike | ArrayBufferView;

export interface Region {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface DecodeOptions {
  /** 1, 1/2, 1/4 or 1/8. Sizes round up. */
  scale?: number;
  /** The part to decode, in pixels after scaling. */
  region?: Region;
  /** Fill damaged slices with grey, where that would otherwise be an error. */
  conceal?: boolean;
  /** Larger frames are refused. The default is also the most, 2^28. */
  maxPixels?: number;
}

/** At 8 bytes a pixel, sizes still fit in the module's 32 bits. */
export const MOST_PIXELS = 2 ** 28;
const LONGEST_SIDE = 65535;

export function viewOf(bytes: Bytes): Uint8Array {
  if (ArrayBuffer.isView(bytes)) {
    return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }
  if (typeof bytes?.byteLength !== "number") {
    throw new TypeError("expected bytes, such as a Uint8Array or an ArrayBuffer");
  }
  return new Uint8Array(bytes);
}

export function whole(name: string, value: number, least: number, most: number): number {
  if (!Number.isInteger(value) || value < least || value > most) {
    throw new RangeError(`${name} must be a whole number from ${least} to ${most}, not ${value}`);
  }
  return value;
}

/** The options as the last arguments of the module's decode(). */
export function decodeArguments(options: DecodeOptions): number[] {
  const { scale = 1, region, conceal = false, maxPixels = MOST_PIXELS } = options;
  if (![1, 1 / 2, 1 / 4, 1 / 8].includes(scale)) {
    throw new RangeError(`scale must be 1, 1/2, 1/4 or 1/8, not ${scale}`);
  }
  const part = (["x", "y", "width", "height"] as const).map((name, i) =>
    region ? whole(`region.${name}`, region[name], i < 2 ? 0 : 1, LONGEST_SIDE) : 0
  );
  return [1 / scale, ...part, conceal ? 1 : 0, whole("maxPixels", maxPixels, 1, MOST_PIXELS)];
}
