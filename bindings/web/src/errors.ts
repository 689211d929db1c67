/** The library's statuses, as errors. */

/** In the order of `dctile_status`. */
export const STATUSES = [
  "OK",
  "CONCEALED",
  "ARGUMENT",
  "LAYOUT",
  "REGION",
  "MEMORY",
  "BUFFER",
  "BUDGET",
  "PSNR",
  "NOT_DCTILE",
  "VERSION",
  "TRUNCATED",
  "CHECKSUM",
  "CORRUPT",
  "LIMIT",
] as const;

export type Status = typeof STATUSES[number];

/** What the library refuses. The message begins with its own words. */
export class DctileError extends Error {
  override readonly name = "DctileError";

  constructor(readonly status: Status, message: string) {
    super(message);
  }
}
