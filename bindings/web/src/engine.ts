/**
 * Chooses and compiles the module that is exact on this engine.
 *
 * The modules lie gzipped inside scripts, so that any server, bundler or runtime can deliver them,
 * and only the one in use is fetched.
 */
import probe from "built/fused/probe.wasm";
import { CodecKeeper } from "./codec.js";

/** Two factors, an addend, and their sum as rounded once. */
const PROOFS = [
  // Rounding the product first would give 0.
  [1 + 2 ** -23, 1 - 2 ** -23, -1, -(2 ** -46)],
  // Rounding to a double first would give a tie, and then 1.
  [1 + 2 ** -12, 2 ** -24 * (1 - 2 ** -12 + 2 ** -24), 1, 1 + 2 ** -23],
  // Subnormal numbers are kept.
  [2 ** -100, 2 ** -40, 2 ** -149, 2 ** -140 + 2 ** -149],
];

/** Whether decoding uses the engine's own multiply-add, which it does only if that proves fused. */
export async function fuses(): Promise<boolean> {
  if (!WebAssembly.validate(probe)) return false;
  const { instance } = await WebAssembly.instantiate(probe);
  const multiplyAdd = instance.exports.multiplyAdd as (...numbers: number[]) => number;
  return PROOFS.every(([a, b, addend, sum]) =>
    [0, 1, 2, 3].every((lane) => multiplyAdd(a, b, addend, lane) === sum)
  );
}

async function load(): Promise<WebAssembly.Module> {
  const { default: packed } = await fuses()
    ? await import("built/fused/decoder.wasm.gz")
    : await import("built/portable/decoder.wasm.gz");
  const plain = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(plain).arrayBuffer());
}

let module: Promise<WebAssembly.Module> | undefined;

/** After a failure, such as of the network, the next call tries again. */
export function compiled(): Promise<WebAssembly.Module> {
  return module ??= load().catch((error: unknown) => {
    module = undefined;
    throw error;
  });
}

/** The instance of this thread. */
export const keeper = new CodecKeeper(compiled);
