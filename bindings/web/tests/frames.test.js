import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { Readable } from "node:stream";
import { test } from "node:test";
import * as dctile from "dctile";
import { all, makeClip, source } from "./support.js";

const clip = makeClip(4);
const frames = await all(dctile.frames(clip));

function* pieces(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

async function concealed(parts) {
  const heard = [], options = { conceal: true, onDamage: (damage) => heard.push(damage.message) };
  const bytes = Buffer.concat(parts), found = await all(dctile.frames(bytes, options));
  const trickled = await all(dctile.frames(Readable.from(pieces(bytes, 61)), { conceal: true }));
  assert.deepEqual(trickled, found);
  return { found, heard };
}

test("any source gives the same frames, however it is cut", async () => {
  assert.equal(frames.length, 4);
  assert.ok(Buffer.concat(frames).equals(clip));
  const streams = [7, 4096].map((size) => Readable.from(pieces(clip, size)));
  for (const from of [clip.buffer, new Blob([clip]), new Response(clip).body, ...streams]) {
    assert.deepEqual(await all(dctile.frames(from)), frames);
  }
});

test("a frame comes without waiting for the next, and leaving cancels the stream", async () => {
  let cancelled = false;
  const live = new ReadableStream({
    start: (controller) => controller.enqueue(frames[0]),
    cancel: () => cancelled = true,
  });
  for await (const frame of dctile.frames(live, { conceal: true })) {
    assert.deepEqual(frame, frames[0]);
    break;
  }
  assert.ok(cancelled);
});

test("damage is an error that says where, after the frames before it", async () => {
  const found = [], cut = clip.subarray(0, frames[0].length + 500);
  await assert.rejects(async () => {
    for await (const frame of dctile.frames(cut)) found.push(frame);
  }, { status: "TRUNCATED", message: new RegExp(`byte ${frames[0].length} has 500 of`) });
  assert.deepEqual(found, [frames[0]]);
});

test("a source without a frame is an error, concealing or not", async () => {
  for (const conceal of [false, true]) {
    const picture = source("data/sample.png");
    await assert.rejects(all(dctile.frames(picture, { conceal })), { status: "NOT_DCTILE" });
    await assert.rejects(all(dctile.frames(new Blob([]), { conceal })), dctile.DctileError);
  }
});

test("concealing passes over a frame whose header is damaged, and says so", async () => {
  const headless = frames[1].slice().fill(0, 0, 8);
  const { found, heard } = await concealed([frames[0], headless, frames[2], frames[3]]);
  assert.deepEqual(found, [frames[0], frames[2], frames[3]]);
  const range = `${frames[0].length} to ${frames[0].length + headless.length}`;
  assert.deepEqual(heard, [`not a dctile frame (bytes ${range} are skipped)`]);
});

test("lost or repeated bytes spoil one slice, and no other frame", async () => {
  const middle = frames[1].length >> 1, head = frames[1].subarray(0, middle);
  for (const resumed of [middle + 300, middle - 300]) {
    const { found } = await concealed([frames[0], head, frames[1].subarray(resumed), frames[2]]);
    assert.equal(found.length, 3);
    assert.deepEqual([found[0], found[2]], [frames[0], frames[2]]);
    assert.equal((await dctile.decode(found[1], { conceal: true })).damage.slices, 1);
  }
});

test("a frame is found among false headers that claim to be long", async () => {
  const claim = frames[0].slice(0, 16);
  claim.set([0, 0, 0xB0, 0xFF, 0xFF, 0xFF, 0, 0, 0], 5);
  const { found } = await concealed([...Array(2000).fill(claim), frames[1]]);
  assert.deepEqual(found, [frames[1]]);
});
