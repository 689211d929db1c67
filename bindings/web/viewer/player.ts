/** Playing and stepping through a file. */
import { info } from "../src/index.js";
import type { Info } from "../src/info.js";
import type { StreamDecoder } from "../src/stream.js";
import type { Clip } from "./clip.js";

export interface Shown {
  number: number;
  bytes: Uint8Array;
  info: Info;
  frame: VideoFrame;
}

/** Takes over a frame, which it must close, or else hears why that cannot be shown. */
export type Screen = (shown: Shown | Error) => void;

/** What the page's controls drive: a file, or a live stream. */
export interface Player {
  playing: boolean;
  /** The frames that can be stepped through. */
  readonly count: number;
  readonly number: number;
  readonly place: string;
  seek(number: number): void;
  close(): void;
}

export async function prepare(
  decoder: StreamDecoder,
  bytes: Uint8Array | Promise<Uint8Array>,
  number: number,
): Promise<Shown | Error> {
  try {
    const own = await bytes;
    return { number, bytes: own, info: await info(own), frame: await decoder.decode(own, number) };
  } catch (error) {
    return error as Error;
  }
}

export function discard(unwanted: Shown | Error): void {
  if (!(unwanted instanceof Error)) unwanted.frame.close();
}

function nextRefresh(): Promise<number> {
  return new Promise(requestAnimationFrame);
}

export class FilePlayer implements Player {
  number = 0;
  /** Stands for the playing under way, which ends when this is another. */
  private run?: object;
  private seeking = false;
  private closed = false;

  constructor(
    private readonly clip: Clip,
    private readonly decoder: StreamDecoder,
    private readonly screen: Screen,
  ) {}

  get count(): number {
    return this.clip.count;
  }

  get place(): string {
    const last = `${this.count - 1}${this.clip.complete ? "" : "+"}`;
    return this.count > 1 ? `frame ${this.number} (0 to ${last})` : "";
  }

  get playing(): boolean {
    return this.run !== undefined;
  }

  set playing(playing: boolean) {
    this.run = playing && this.count > 1 ? {} : undefined;
    if (this.run) this.play(this.run);
  }

  /** Of many calls in a row, only the first and the last are decoded. */
  async seek(number: number): Promise<void> {
    this.playing = false;
    this.number = Math.max(Math.min(number, this.count - 1), 0);
    if (this.seeking || !this.count) return;
    this.seeking = true;
    for (let shown; shown !== this.number && !this.playing && !this.closed;) {
      const ready = await this.prepare(shown = this.number);
      if (this.playing || this.closed) discard(ready);
      else this.screen(ready);
    }
    this.seeking = false;
  }

  close(): void {
    this.closed = true;
    this.playing = false;
    this.clip.close();
  }

  private prepare(number: number): Promise<Shown | Error> {
    return prepare(this.decoder, this.clip.read(number), number);
  }

  /** Goes round and round. Where decoding cannot keep up, it plays slower. */
  private async play(run: object): Promise<void> {
    const ahead: [number, Promise<Shown | Error>][] = [];
    let last = this.number, due = performance.now();
    while (this.run === run) {
      while (ahead.length <= this.decoder.workers) {
        last = (last + 1) % this.count;
        ahead.push([last, this.prepare(last)]);
      }
      const [[number, pending]] = ahead, ready = await pending;
      const interval = 1000 * this.clip.seconds(this.number);
      due = Math.max(due + interval, performance.now() - interval);
      while (performance.now() < due && this.run === run) await nextRefresh();
      if (this.run !== run) break;
      ahead.shift();
      this.number = number;
      this.screen(ready);
    }
    for (const [, unwanted] of ahead) unwanted.then(discard);
  }
}
