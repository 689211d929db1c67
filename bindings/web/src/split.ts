/** Splits a stream into its frames. The buffer grows only as bytes arrive, never on a claim. */
import { type Codec, MOST_FRAME_BYTES, PEEK_SIZE } from "./codec.js";
import { keeper } from "./engine.js";
import { DctileError } from "./errors.js";
import type { Info } from "./info.js";
import { type Bytes, viewOf } from "./options.js";

/** Whole bytes, or pieces that are cut anywhere. */
export type Source = Bytes | Blob | ReadableStream<Bytes> | AsyncIterable<Bytes>;

export interface SplitOptions {
  /** Pass over bytes without a good header, and give frames that are cut short as they are. */
  conceal?: boolean;
  /** Hears of what `conceal` lets pass. Damage within a frame comes with that frame's number. */
  onDamage?: (damage: DctileError, frame?: number) => void;
}

export interface FoundFrame {
  bytes: Uint8Array;
  offset: number;
  info: Info;
}

const MOST_PIECE = 1 << 20;
/** Small, so that a search in a live stream waits for little. */
const SEARCH_WINDOW = 1 << 12;

async function* piecesOf(
  source: Source,
  stop?: AbortSignal,
): AsyncGenerator<Bytes, void, undefined> {
  const stream = source instanceof Blob ? source.stream() as ReadableStream<Bytes> : source;
  if (stream instanceof ReadableStream) {
    // Not every browser can iterate over a stream, and an iterator cannot be stopped as it waits.
    const reader = stream.getReader();
    const cancel = (): Promise<void> => reader.cancel().catch(() => {});
    stop?.addEventListener("abort", cancel);
    try {
      for (let next; !(next = await reader.read()).done;) yield next.value;
    } finally {
      await cancel();
    }
  } else if (Symbol.asyncIterator in Object(stream)) {
    yield* stream as AsyncIterable<Bytes>;
  } else {
    yield stream as Bytes;
  }
}

/** The bytes ahead in a stream. */
class Reader {
  position = 0;
  ahead = new Uint8Array(0);
  private waiting = new Uint8Array(0);
  private ended = false;
  private wasted = 0;

  constructor(private readonly codec: Codec, private readonly pieces: AsyncIterator<Bytes>) {}

  async fill(size: number): Promise<boolean> {
    while (this.ahead.length < size && !this.ended) {
      if (this.waiting.length) {
        this.append(this.waiting.subarray(0, MOST_PIECE));
        this.waiting = this.waiting.subarray(MOST_PIECE);
        continue;
      }
      const next = await this.pieces.next();
      if (next.done) this.ended = true;
      else this.waiting = viewOf(next.value);
    }
    return this.ahead.length >= size;
  }

  skip(size: number): void {
    this.position += size;
    this.ahead = this.ahead.subarray(size);
  }

  async header(): Promise<{ info: Info; size: number }> {
    await this.fill(PEEK_SIZE);
    const { size } = this.codec.peek(this.ahead);
    await this.fill(size);
    return { info: this.codec.info(this.ahead), size };
  }

  /** The first place from `at` on where a good header begins, or else `end`. */
  async findHeader(at: number, end: number): Promise<number> {
    for (let reach = end;;) {
      const known = this.ended ? this.ahead.length - at : Infinity;
      const found = this.codec.find(this.ahead.subarray(at, reach), end - at, known, this.wasted);
      this.wasted = found.wasted;
      if (found.status !== "TRUNCATED") return at + found.at;
      reach = at + found.needed;
      at += found.at;
      await this.fill(reach);
    }
  }

  /** Leaves the bytes before the next good header, or all of them. */
  async skipToHeader(): Promise<void> {
    this.skip(1);
    while (await this.fill(1)) {
      const window = Math.min(this.ahead.length, MOST_PIECE);
      const at = await this.findHeader(0, window);
      this.skip(at);
      if (at < window) return;
    }
  }

  /** The real size of the next frame: less than it claims if bytes were lost, more if repeated. */
  async damagedSize(headerSize: number, claimed: number): Promise<number> {
    let end = await this.findHeader(headerSize, Math.min(claimed, this.ahead.length));
    if (end < claimed || this.codec.extent(this.ahead.subarray(0, claimed)).whole) return end;
    let window = claimed;
    while (end === window && window < Math.min(2 * claimed, MOST_FRAME_BYTES)) {
      window = Math.min(window + SEARCH_WINDOW, 2 * claimed, MOST_FRAME_BYTES);
      await this.fill(window);
      end = await this.findHeader(end, Math.min(window, this.ahead.length));
    }
    return Math.max(claimed, this.codec.extent(this.ahead.subarray(0, end)).size);
  }

  private append(piece: Uint8Array): void {
    const size = this.ahead.length + piece.length;
    if (this.ahead.byteOffset + size > this.ahead.buffer.byteLength) {
      const room = new Uint8Array(2 * size);
      room.set(this.ahead);
      this.ahead = room.subarray(0, this.ahead.length);
    }
    this.ahead = new Uint8Array(this.ahead.buffer, this.ahead.byteOffset, size);
    this.ahead.set(piece, size - piece.length);
  }
}

/** `stop` ends a ReadableStream even while this waits for it. */
export async function* findFrames(
  source: Source,
  { conceal, onDamage }: SplitOptions,
  stop?: AbortSignal,
): AsyncGenerator<FoundFrame, void> {
  const codec = await keeper.run((codec) => codec), pieces = piecesOf(source, stop);
  const reader = new Reader(codec, pieces);
  try {
    while (await reader.fill(1) || reader.position === 0) {
      const offset = reader.position;
      let header;
      try {
        header = await reader.header();
      } catch (error) {
        if (!(error instanceof DctileError)) throw error;
        if (!conceal || !reader.ahead.length) throw codec.error(error.status, `at byte ${offset}`);
        await reader.skipToHeader();
        if (offset === 0 && !reader.ahead.length) throw error;
        onDamage?.(codec.error(error.status, `bytes ${offset} to ${reader.position} are skipped`));
        continue;
      }
      const { info } = header;
      if (info.size > MOST_FRAME_BYTES) {
        throw codec.error("MEMORY", `a frame of ${info.size} bytes`);
      }
      if (!await reader.fill(info.size) && !conceal) {
        const has = `${reader.ahead.length} of its ${info.size} bytes`;
        throw codec.error("TRUNCATED", `the one at byte ${offset} has ${has}`);
      }
      const size = conceal ? await reader.damagedSize(header.size, info.size) : info.size;
      const bytes = reader.ahead.slice(0, size);
      reader.skip(size);
      yield { bytes, offset, info };
    }
  } finally {
    await pieces.return(undefined);
  }
}
