/**
 * Clips to VideoFrames, with a frame in each of several workers. They share no memory, so a page
 * needs no cross-origin isolation.
 */
import workerSource from "built/worker.txt";
import { compiled, keeper } from "./engine.js";
import { DctileError } from "./errors.js";
import type { Answer, Job } from "./messages.js";
import { type Bytes, decodeArguments, type DecodeOptions, viewOf, whole } from "./options.js";
import { findFrames, type Source, type SplitOptions } from "./split.js";

export interface StreamOptions extends DecodeOptions, SplitOptions {
  /** The most to start. By default one for each processor, up to 8. */
  workers?: number;
}

interface Task {
  job: Job;
  settle(answer: Answer): void;
}

const CLOSED = "the StreamDecoder is closed";

export class StreamDecoder {
  /** So many frames at once keep it busy. */
  readonly workers: number;
  private readonly decoding: number[];
  private readonly script = URL.createObjectURL(
    new Blob([workerSource], { type: "text/javascript" }),
  );
  private readonly running = new Map<Worker, Task | undefined>();
  private readonly queue: Task[] = [];
  private closed = false;

  constructor(private readonly options: StreamOptions = {}) {
    const usual = Math.min(navigator.hardwareConcurrency, 8);
    this.workers = whole("workers", options.workers ?? usual, 1, 256);
    this.decoding = decodeArguments(options);
  }

  /**
   * One frame, which the caller must close. Several calls may be under way. If the frame has no
   * timestamp, its time follows from its `number` in the clip.
   */
  async decode(bytes: Bytes, number = 0): Promise<VideoFrame> {
    const job = { bytes: viewOf(bytes).slice(), options: this.decoding, number };
    const module = await compiled();
    if (this.closed) throw new Error(CLOSED);
    const answer = await new Promise<Answer>((settle) => {
      this.queue.push({ job, settle });
      this.dispatch(module);
    });
    if ("message" in answer) {
      const { status, message } = answer;
      throw status ? new DctileError(status, message) : new Error(message);
    }
    if (answer.damage) {
      const rows = `rows ${answer.damage.top} to ${answer.damage.bottom} of frame ${number}`;
      this.options.onDamage?.(await keeper.run((codec) => codec.error("CONCEALED", rows)), number);
    }
    return answer.frame;
  }

  /**
   * A clip's frames in order, each as soon as it is ready. The caller must close each. It reads only
   * a frame for each worker ahead of the caller, and an error comes after the frames before it.
   */
  async *frames(source: Source): AsyncGenerator<VideoFrame, void> {
    const stop = new AbortController(), found = findFrames(source, this.options, stop.signal);
    let count = 0;
    // A generator answers in the order of asking, so these can all wait at once.
    const begin = (): Promise<VideoFrame | undefined> => {
      const number = count++;
      const frame = found.next().then(({ value }) =>
        value ? this.decode(value.bytes, number) : undefined
      );
      frame.catch(() => {}); // It is thrown in its turn.
      return frame;
    };
    const ahead = Array.from({ length: this.workers }, begin);
    try {
      for (let frame; (frame = await ahead.shift());) {
        ahead.push(begin());
        yield frame;
      }
    } finally {
      stop.abort();
      found.return().catch(() => {});
      for (const frame of ahead) frame.then((unwanted) => unwanted?.close(), () => {});
    }
  }

  /** Stops the workers. Frames that are still under way fail. */
  close(): void {
    this.closed = true;
    for (const worker of this.running.keys()) this.retire(worker, CLOSED);
    for (const task of this.queue.splice(0)) task.settle({ message: CLOSED });
    URL.revokeObjectURL(this.script);
  }

  private retire(worker: Worker, message: string): void {
    this.running.get(worker)?.settle({ message });
    this.running.delete(worker);
    worker.terminate();
  }

  private start(module: WebAssembly.Module): Worker {
    const worker = new Worker(this.script);
    worker.onmessage = ({ data }: MessageEvent<Answer>): void => {
      this.running.get(worker)?.settle(data);
      this.running.set(worker, undefined);
      this.dispatch(module);
    };
    worker.onerror = ({ message }: ErrorEvent): void => {
      this.retire(
        worker,
        message ?? "a worker did not start: the page must allow worker-src blob:",
      );
      this.dispatch(module);
    };
    worker.postMessage(module);
    return worker;
  }

  private dispatch(module: WebAssembly.Module): void {
    while (this.queue.length) {
      const idle = [...this.running].find(([, task]) => !task)?.[0];
      if (!idle && this.running.size === this.workers) return;
      const worker = idle ?? this.start(module), [task] = this.queue.splice(0, 1);
      this.running.set(worker, task);
      worker.postMessage(task.job, [task.job.bytes.buffer]);
    }
  }
}
