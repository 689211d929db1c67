/**
 * Frames from a WebSocket. The page asks for each with an empty message, and the server answers with
 * its newest. So few are ever under way, and a slow page or link skips frames and does not lag.
 */
import type { StreamDecoder } from "../src/stream.js";
import { discard, type Player, prepare, type Screen } from "./player.js";

/** Enough to hide the round trip while a frame decodes. */
const UNDER_WAY = 3;
const RETRY_MILLISECONDS = 1000;

export class LivePlayer implements Player {
  readonly count = 0;
  number = 0;
  private socket!: WebSocket;
  private asked = 0;
  private paused = false;
  private closed = false;
  /** When the frames of the last second were shown. */
  private times: number[] = [];

  constructor(
    private readonly address: URL,
    private readonly decoder: StreamDecoder,
    private readonly screen: Screen,
  ) {
    this.connect();
  }

  get place(): string {
    return this.paused ? "paused" : `live, ${this.times.length} frames/s`;
  }

  get playing(): boolean {
    return !this.paused;
  }

  set playing(playing: boolean) {
    this.paused = !playing;
    this.ask();
  }

  seek(): void {}

  close(): void {
    this.closed = true;
    this.socket.close();
  }

  private connect(): void {
    const socket = this.socket = new WebSocket(this.address);
    let earlier = Promise.resolve();
    this.asked = 0;
    socket.binaryType = "arraybuffer";
    socket.onopen = (): void => this.ask();
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>): void => {
      const pending = prepare(this.decoder, new Uint8Array(data), this.number++);
      earlier = earlier.then(async () => {
        const ready = await pending, now = performance.now();
        this.times = [...this.times.filter((time) => time > now - 1000), now];
        if (this.paused || this.closed) discard(ready);
        else this.screen(ready);
        // A page that is hidden gets no refresh, and so asks for nothing.
        requestAnimationFrame(() => {
          if (socket === this.socket) this.asked--;
          this.ask();
        });
      });
    };
    socket.onclose = (): void => {
      if (this.closed) return;
      this.times = [];
      if (!this.paused) this.screen(new Error(`No connection to ${this.address}. Trying again.`));
      setTimeout(() => this.closed || this.connect(), RETRY_MILLISECONDS);
    };
  }

  private ask(): void {
    while (!this.paused && this.asked < UNDER_WAY && this.socket.readyState === WebSocket.OPEN) {
      this.asked++;
      this.socket.send("");
    }
  }
}
