/** What passes between a StreamDecoder and its workers. */
import type { Damage } from "./codec.js";
import type { Status } from "./errors.js";

/** A worker is first sent the module. It then answers each job, in order. */
export interface Job {
  bytes: Uint8Array;
  /** From decodeArguments(). */
  options: number[];
  /** Of the frame in its clip, which gives it a time if it states none. */
  number: number;
}

export type Answer =
  | { frame: VideoFrame; damage?: Damage }
  | { message: string; status?: Status };
