/** A frame's header, from the fields that native/exports.c names. */

/** A numerator and a denominator. */
export type Ratio = readonly [number, number];

const SAMPLINGS = ["gray", "rgb", "444", "422", "420"] as const;
const RANGES = ["limited", "full"] as const;
const SITINGS = ["center", "left", "top-left"] as const;
const INTERLACINGS = ["progressive", "top-first", "bottom-first", "mixed"] as const;

/** What a frame does not state is undefined. */
export interface Info {
  /** Of the format. */
  version: number;
  /** The bytes of the whole frame. */
  size: number;
  width: number;
  height: number;
  /** Bits per sample, 8 to 16. */
  depth: number;
  sampling: typeof SAMPLINGS[number];
  alpha: boolean;
  /** Each sample stands for itself less 2^(depth - 1). */
  signed: boolean;
  slices: number;
  sliceRows: number;
  lossless: boolean;
  /** No sample is further than this from the original. */
  maxError?: number;
  /** The quantiser's step in sample values. */
  step?: number;
  filtered: boolean;
  range?: typeof RANGES[number];
  siting?: typeof SITINGS[number];
  interlacing?: typeof INTERLACINGS[number];
  /** This and the next two are code points of ITU-T H.273. */
  matrix?: number;
  primaries?: number;
  transfer?: number;
  /** Frames per second. */
  frameRate?: Ratio;
  /** A pixel's width to its height. */
  aspect?: Ratio;
  /** In units of `timeBase` seconds. */
  timestamp?: bigint;
  timeBase?: Ratio;
  /** As in Exif, 1 to 8. Decoding does not apply it, nor the profile. */
  orientation?: number;
  icc?: Uint8Array;
  exif?: Uint8Array;
  /** Ancillary chunks, each as in a PNG file but without its CRC. */
  pngChunks?: Uint8Array;
}

export interface Fields {
  numbers: Record<string, number>;
  bigints: Record<string, bigint>;
  bytes: Record<string, Uint8Array | undefined>;
}

const MATRIX_IDENTITY = 255;

function ratio(numerator: number, denominator: number): Ratio | undefined {
  return numerator ? [numerator, denominator] : undefined;
}

export function infoOf({ numbers, bigints, bytes }: Fields): Info {
  return {
    version: numbers.version,
    size: numbers.size,
    width: numbers.width,
    height: numbers.height,
    depth: numbers.depth,
    sampling: SAMPLINGS[numbers.sampling - 1],
    alpha: numbers.alpha !== 0,
    signed: numbers.signed !== 0,
    slices: numbers.slices,
    sliceRows: numbers.sliceRows,
    lossless: numbers.lossless !== 0,
    maxError: numbers.maxError || undefined,
    step: numbers.step || undefined,
    filtered: numbers.filtered !== 0,
    range: RANGES[numbers.range - 1],
    siting: SITINGS[numbers.siting - 1],
    interlacing: INTERLACINGS[numbers.interlacing - 1],
    matrix: numbers.matrix === MATRIX_IDENTITY ? 0 : numbers.matrix || undefined,
    primaries: numbers.primaries || undefined,
    transfer: numbers.transfer || undefined,
    frameRate: ratio(numbers.frames, numbers.seconds),
    aspect: ratio(numbers.pixelWidth, numbers.pixelHeight),
    timestamp: bigints.timestamp,
    timeBase: ratio(numbers.tickSeconds, numbers.ticks),
    orientation: numbers.orientation || undefined,
    icc: bytes.icc,
    exif: bytes.exif,
    pngChunks: bytes.pngChunks,
  };
}

const ASSUMED_RATE: Ratio = [25, 1];

/** When a frame begins and how long it lasts, in seconds. `number` counts a clip's frames. */
export function timing(info: Info, number: number): { time: number; duration: number } {
  const [frames, seconds] = info.frameRate ?? ASSUMED_RATE;
  const time = info.timestamp !== undefined && info.timeBase
    ? Number(info.timestamp) * info.timeBase[0] / info.timeBase[1]
    : number * seconds / frames;
  return { time, duration: seconds / frames };
}
