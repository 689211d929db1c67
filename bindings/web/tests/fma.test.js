// The multiply-add that needs nothing of the engine, against exact arithmetic.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import process from "node:process";
import { test } from "node:test";
import { generator } from "./support.js";

const probe = readFileSync(`${process.env.DCTILE_WASM}/portable/probe.wasm`);
const { multiplyAdd } = (await WebAssembly.instantiate(probe)).instance.exports;

// Every float is a whole number of these.
const LEAST = 149n;

function exact(a, b, addend) {
  const whole = (value) => BigInt(value * 2 ** Number(LEAST));
  const sum = whole(a) * whole(b) + (whole(addend) << LEAST), size = sum < 0n ? -sum : sum;
  const dropped = BigInt(Math.max(size.toString(2).length - 24, Number(LEAST)));
  const kept = size >> dropped, twiceRest = 2n * (size - (kept << dropped));
  const up = twiceRest + kept % 2n > 1n << dropped;
  return Math.sign(Number(sum)) * Number(kept + BigInt(up)) * 2 ** Number(dropped - 2n * LEAST);
}

// Returns how many of the sums a double would have got wrong.
function compare(count, operands) {
  let hard = 0;
  for (let i = 0; i < count; i++) {
    const [a, b, addend] = operands().map(Math.fround), sum = exact(a, b, addend);
    assert.ok(multiplyAdd(a, b, addend, i) === sum, `${a} * ${b} + ${addend}`);
    hard += Math.fround(a * b + addend) !== sum;
  }
  return hard;
}

const random = generator(7), sign = () => random() % 2 ? 1 : -1;

// Two floats whose product is 1 + 2^-3k or 1 - 2^-3k.
function nearlyOne() {
  const part = sign() * 2 ** -(10 + random() % 2);
  return [1 + part, 1 - part + part * part];
}

test("ordinary sums are exact", () => {
  const value = () => sign() * (random() >>> random() % 32) * 2 ** (random() % 40 - 40);
  compare(20000, () => [value(), value(), value()]);
});

test("sums beside a tie are exact, subnormal ones too", () => {
  for (const [unit, steps] of [[1, 2 ** 23], [2 ** -149, 2 ** 22]]) {
    const hard = compare(5000, () => {
      const [a, b] = nearlyOne(), root = Math.sqrt(unit * (unit < 1 ? 2 : 1));
      return [sign() * a * root, b * unit / root / 2, sign() * (steps + random() % steps) * unit];
    });
    assert.ok(hard > 500);
  }
});

test("a tiny addend breaks a product's tie", () => {
  const odd = () => 4097 + 2 * (random() % 800);
  assert.ok(compare(5000, () => [odd(), sign() * odd(), sign() * 2 ** -60]) > 500);
});
