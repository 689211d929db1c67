/** One instance of the WebAssembly module, and its calls in terms of JavaScript's values. */
import { DctileError, type Status, STATUSES } from "./errors.js";
import { type Fields, type Info, infoOf } from "./info.js";
import { MOST_PIXELS, type Region } from "./options.js";

/** native/exports.c. Those that take a size read so many bytes from where input() says. */
interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  open(): number;
  statusText(status: number): number;
  input(size: number): number;
  peek(size: number): number;
  findFrame(size: number, end: number, known: number, wasted: number): number;
  frameExtent(size: number): number;
  readInfo(size: number): number;
  readTiles(size: number): number;
  decode(size: number, form: Form, ...options: number[]): number;
}

export enum Form {
  Rgba,
  Coded,
  Rgb,
}

/** One tile of one plane. Its place is in that plane's own samples. */
export interface Tile extends Region {
  /** Luma, grey or RGB's main axis; the other two, if any; then alpha. */
  plane: number;
  /** The side of the DCT blocks in each quarter, by rows: 8, 16 or 32, or 0 without a DCT. */
  blocks: number[];
  bits: number;
  /** In its palette, or 0 if it has none. */
  colours: number;
  /** Its even and odd rows were coded apart. */
  fields: boolean;
}

/** The slices that were concealed, and the frame's rows from the first to past the last. */
export interface Damage {
  slices: number;
  top: number;
  bottom: number;
}

/** A channel in the module's memory, which lasts until the next call. */
export interface HeldPlane {
  width: number;
  height: number;
  /** From its first sample on. */
  bytes: Uint8Array;
  /** The bytes from a sample to the next. */
  step: number;
}

export interface Decoded {
  planes: HeldPlane[];
  depth: number;
  damage?: Damage;
}

export const PEEK_SIZE = 16;
/** Half of the module's memory. */
export const MOST_FRAME_BYTES = 2 ** 30;
/** A module's memory never shrinks, so one that has grown past this is not kept. */
const MOST_KEPT_BYTES = 2 ** 29;

const ascii = new TextDecoder();

export class Codec {
  private exports!: Exports;
  private told: Fields = { numbers: {}, bigints: {}, bytes: {} };
  private planes: HeldPlane[] = [];
  private tiles: Tile[] = [];

  private constructor() {}

  static async open(module: WebAssembly.Module): Promise<Codec> {
    const codec = new Codec();
    const instance = await WebAssembly.instantiate(module, { host: codec.host() });
    codec.exports = instance.exports as unknown as Exports;
    codec.exports._initialize();
    codec.check(STATUSES[codec.exports.open()]);
    return codec;
  }

  get overgrown(): boolean {
    return this.exports.memory.buffer.byteLength > MOST_KEPT_BYTES;
  }

  error(status: Status, detail = ""): DctileError {
    const words = this.text(this.exports.statusText(STATUSES.indexOf(status)));
    return new DctileError(status, detail ? `${words} (${detail})` : words);
  }

  /** The size of the header that begins these bytes, for which no checksum has vouched yet. */
  peek(bytes: Uint8Array): { status: Status; size: number } {
    const status = this.call(this.exports.peek, bytes.subarray(0, PEEK_SIZE));
    return { status, size: this.told.numbers.headerSize };
  }

  info(bytes: Uint8Array): Info {
    const { status, size } = this.peek(bytes);
    this.check(status);
    this.check(this.call(this.exports.readInfo, bytes.subarray(0, size)));
    return infoOf(this.told);
  }

  /** As dctile_find_frame(). `known` is where the stream ends, or Infinity. */
  find(bytes: Uint8Array, end: number, known: number, wasted: number): {
    status: Status;
    at: number;
    needed: number;
    wasted: number;
  } {
    const status = this.call(this.exports.findFrame, bytes, end, known, wasted);
    const { numbers } = this.told;
    return { status, at: numbers.at, needed: numbers.needed, wasted: numbers.wasted };
  }

  /** As dctile_frame_extent(). */
  extent(frame: Uint8Array): { whole: boolean; size: number } {
    const whole = this.call(this.exports.frameExtent, frame) === "OK";
    return { whole, size: this.told.numbers.extent };
  }

  /** Of the first frame. */
  readTiles(bytes: Uint8Array, conceal: boolean): Tile[] {
    const { size, width, height } = this.info(bytes);
    if (width * height > MOST_PIXELS) throw this.error("LIMIT");
    const status = this.call(this.exports.readTiles, bytes.subarray(0, size));
    const tiles = this.tiles.splice(0);
    if (!conceal || status === "MEMORY") this.check(status);
    return tiles;
  }

  /** Of the first frame. `options` are from decodeArguments(). */
  decode(bytes: Uint8Array, form: Form, options: number[]): Decoded {
    const { size } = this.info(bytes);
    if (size > MOST_FRAME_BYTES && bytes.length > MOST_FRAME_BYTES) throw this.error("MEMORY");
    // Concealment finds slices that have moved, within twice the frame's size.
    const reach = Math.min(2 * size, MOST_FRAME_BYTES);
    const status = this.call(this.exports.decode, bytes.subarray(0, reach), form, ...options);
    if (status !== "CONCEALED") this.check(status);
    const { depth, slices, top, bottom } = this.told.numbers;
    return { planes: this.planes, depth, damage: slices ? { slices, top, bottom } : undefined };
  }

  private check(status: Status): void {
    if (status !== "OK") throw this.error(status);
  }

  private call<Rest extends number[]>(
    exported: (size: number, ...rest: Rest) => number,
    bytes: Uint8Array,
    ...rest: Rest
  ): Status {
    const room = bytes.length <= MOST_FRAME_BYTES && this.exports.input(bytes.length + 1);
    if (!room) throw this.error("MEMORY");
    this.memory(room).set(bytes);
    this.told = { numbers: {}, bigints: {}, bytes: {} };
    this.planes = [];
    return STATUSES[exported(bytes.length, ...rest)];
  }

  private memory(from: number): Uint8Array {
    return new Uint8Array(this.exports.memory.buffer, from);
  }

  private text(at: number): string {
    const bytes = this.memory(at);
    return ascii.decode(bytes.subarray(0, bytes.indexOf(0)));
  }

  /** What the module imports. */
  private host(): WebAssembly.ModuleImports {
    return {
      number: (name: number, value: number): void => {
        this.told.numbers[this.text(name)] = value;
      },
      bigint: (name: number, value: bigint): void => {
        this.told.bigints[this.text(name)] = value;
      },
      bytes: (name: number, at: number, size: number): void => {
        this.told.bytes[this.text(name)] = size ? this.memory(at).slice(0, size) : undefined;
      },
      plane: (at: number, width: number, height: number, step: number): void => {
        this.planes.push({ width, height, step, bytes: this.memory(at) });
      },
      tile: (...numbers: number[]): void => {
        const [plane, x, y, width, height, bits, colours, fields, at] = numbers;
        const blocks = [...new Uint32Array(this.exports.memory.buffer, at, 4)];
        this.tiles.push({ plane, x, y, width, height, blocks, bits, colours, fields: !!fields });
      },
    };
  }
}

/** The pixels of a decode to Form.Rgba. */
export function rgbaOf({ planes: [{ width, height, bytes }] }: Decoded): Uint8Array {
  return bytes.subarray(0, 4 * width * height);
}

/** Runs calls on one instance, which it opens when first needed and again if that is overgrown. */
export class CodecKeeper {
  private codec?: Promise<Codec>;

  constructor(private readonly compile: () => Promise<WebAssembly.Module>) {}

  async run<Result>(work: (codec: Codec) => Result): Promise<Result> {
    let codec: Codec | undefined;
    try {
      codec = await (this.codec ??= this.compile().then(Codec.open));
      return work(codec);
    } finally {
      if (!codec || codec.overgrown) this.codec = undefined;
    }
  }
}
