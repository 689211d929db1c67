/** A file, with an index of its frames that grows as it is read through. Frames stay on the disk. */
import type { DctileError } from "../src/errors.js";
import { timing } from "../src/info.js";
import { findFrames } from "../src/split.js";

interface Entry {
  offset: number;
  size: number;
  /** In seconds. */
  time: number;
  duration: number;
}

/** Timestamps that leap further than so many seconds, or run back, mark a join. */
const LONGEST_GAP = 10;

/** MOV and Matroska hold each frame in one piece, so the search for headers finds them all. */
async function isContainer(file: Blob): Promise<boolean> {
  const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 8).arrayBuffer()));
  return start.startsWith("\x1A\x45\xDF\xA3") || start.endsWith("ftyp");
}

export class Clip {
  private readonly entries: Entry[] = [];
  private readonly stop = new AbortController();
  complete = false;

  constructor(private readonly file: File) {}

  get count(): number {
    return this.entries.length;
  }

  /** `grown` hears of each frame. Fails, with the library's message, if there is none. */
  async index(grown: () => void, onDamage: (damage: DctileError) => void): Promise<void> {
    const options = {
      conceal: true,
      onDamage: await isContainer(this.file) ? undefined : onDamage,
    };
    try {
      for await (
        const { offset, bytes, info } of findFrames(this.file, options, this.stop.signal)
      ) {
        if (this.stop.signal.aborted) return;
        this.entries.push({ offset, size: bytes.length, ...timing(info, this.count) });
        grown();
      }
    } finally {
      this.complete = true;
    }
  }

  async read(number: number): Promise<Uint8Array> {
    const { offset, size } = this.entries[number];
    return new Uint8Array(await this.file.slice(offset, offset + size).arrayBuffer());
  }

  /** For how long a frame is shown. */
  seconds(number: number): number {
    const { time, duration } = this.entries[number];
    const gap = (this.entries[number + 1]?.time ?? time) - time;
    return gap > 0 && gap <= LONGEST_GAP ? gap : Math.min(duration, LONGEST_GAP);
  }

  close(): void {
    this.stop.abort();
  }
}
