// What the tests in Node share. They run beside the installed package, with the command on PATH.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import process from "node:process";

export function source(path) {
  return readFileSync(`${process.env.DCTILE_SOURCE}/${path}`);
}

export function command(words, input) {
  return execFileSync("dctile", words.split(" "), { input, stdio: "pipe", maxBuffer: 1 << 28 });
}

// A repeatable stream of 32-bit numbers.
export function generator(seed) {
  return () => {
    seed = Math.imul(seed ^ seed >>> 15, 0x2C1B3C6D) + 0x9E3779B9;
    return (seed ^ seed >>> 13) >>> 0;
  };
}

// Frames of waves and grain, each of several slices.
export function makeClip(count, options = "") {
  const [width, height] = [96, 200], random = generator(count);
  const pixels = Uint8Array.from(
    { length: count * width * height * 3 },
    (_, i) => 128 + 90 * Math.sin(i / 31) + random() % 16,
  );
  const words = `encode --size ${width}x${height} --pix-fmt rgb24 --slice-rows 64 ${options} - -`;
  return new Uint8Array(command(words.replace("  ", " "), pixels));
}

export async function all(iterator) {
  const items = [];
  for await (const item of iterator) items.push(item);
  return items;
}
