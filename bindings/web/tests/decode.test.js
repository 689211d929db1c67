import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readdirSync } from "node:fs";
import process from "node:process";
import { test } from "node:test";
import * as dctile from "dctile";
import { command, generator, makeClip, source } from "./support.js";
import { crc32, runVectors } from "./vectors.js";

const photo = command("encode -q 85 - -", source("data/sample.png"));

test("the vectors conform", async () => {
  const { expected, found } = await runVectors(dctile, (name) => source(`data/vectors/${name}`));
  assert.ok(expected.length > 300);
  assert.deepEqual(found, expected);
});

test("every good vector gives the command's RGBA", async () => {
  let compared = 0;
  for (const name of readdirSync(`${process.env.DCTILE_SOURCE}/data/vectors/good`)) {
    const file = source(`data/vectors/good/${name}`);
    let theirs;
    try {
      theirs = command("decode --frames 0:1 --format raw --pix-fmt rgba - -", file);
    } catch {
      await assert.rejects(dctile.decode(file), { status: "LAYOUT" }, name);
      continue;
    }
    assert.equal(crc32((await dctile.decode(file)).data), crc32(theirs), name);
    compared++;
  }
  assert.ok(compared > 50);
});

test("whole pictures give the command's pixels, however they were coded", async () => {
  const ways = ["--effort 1", "--effort 3", "--lossless", "--max-error 2", "--sampling 420"];
  for (const picture of ["sample", "screenshot"]) {
    for (const way of [...ways, "--pack zlib"]) {
      const file = command(`encode ${way} - -`, source(`data/${picture}.png`));
      const theirs = command("decode --format raw --pix-fmt rgba - -", file);
      assert.equal(crc32((await dctile.decode(file)).data), crc32(theirs), `${picture} ${way}`);
    }
  }
});

test("a picture is only its size and its pixels", async () => {
  const { width, height } = await dctile.info(photo), picture = await dctile.decode(photo);
  assert.deepEqual(picture, { width, height, data: picture.data });
  assert.ok(picture.data instanceof Uint8ClampedArray);
  assert.equal(picture.data.buffer.byteLength, 4 * width * height);
});

test("bytes may be a buffer or any view of one", async () => {
  const padded = new Uint8Array(photo.length + 3), { data } = await dctile.decode(photo);
  padded.set(photo, 3);
  for (const bytes of [padded.buffer.slice(3), new DataView(padded.buffer, 3)]) {
    assert.deepEqual((await dctile.decode(bytes)).data, data);
  }
});

test("calls at once do not disturb each other", async () => {
  const files = [photo, makeClip(1), photo, makeClip(2)], alone = [];
  for (const file of files) alone.push(await dctile.decode(file));
  assert.deepEqual(await Promise.all(files.map((file) => dctile.decode(file))), alone);
});

test("into takes the pixels, if it has their size", async () => {
  const { data } = await dctile.decode(photo), into = new Uint8ClampedArray(data.length);
  assert.equal((await dctile.decode(photo, { into })).data, into);
  assert.deepEqual(into, data);
  await assert.rejects(dctile.decode(photo, { into: into.subarray(4) }), /into must be the/);
});

test("wrong arguments are named", async () => {
  for (const bytes of [undefined, null, "photo.dcti", 5, [1, 2], new Blob([photo])]) {
    await assert.rejects(dctile.decode(bytes), TypeError);
  }
  const region = { x: 0, y: 0, width: 8, height: 8 };
  const wrong = [
    [{ scale: 2 }, /scale must be/],
    [{ region: { ...region, x: 2 ** 32 } }, /region.x must be/],
    [{ region: { ...region, width: 0, height: 0 } }, /region.width must be/],
    [{ region: { ...region, y: 0.5 } }, /region.y must be/],
    [{ region: { ...region, x: 60000 } }, /the region leaves the frame/],
    [{ maxPixels: 2 ** 32 }, /maxPixels must be/],
    [{ maxPixels: 100 }, /exceeds the limit/],
  ];
  for (const [options, words] of wrong) await assert.rejects(dctile.decode(photo, options), words);
});

test("bad files get the library's words", async () => {
  const flipped = Buffer.from(photo);
  flipped[flipped.length - 100] ^= 1;
  const cases = [
    [source("data/sample.png"), "NOT_DCTILE", "not a dctile frame"],
    [photo.subarray(0, 2000), "TRUNCATED", "the frame is truncated"],
    [flipped, "CHECKSUM", "the frame is damaged: a checksum does not match"],
  ];
  for (const [file, status, message] of cases) {
    await assert.rejects(dctile.decode(file), { name: "DctileError", status, message });
  }
});

test("concealment says which rows it filled", async () => {
  const file = makeClip(1), whole = await dctile.decode(file), bytes = 4 * whole.width * 192;
  file[file.length - 10] ^= 1;
  const { data, damage } = await dctile.decode(file, { conceal: true });
  assert.deepEqual(damage, { slices: 1, top: 192, bottom: 200 });
  assert.deepEqual(data.subarray(0, bytes), whole.data.subarray(0, bytes));
  assert.deepEqual([...data.subarray(-4)], [128, 128, 128, 255]);
});

test("damage anywhere gives an error of ours, and spoils no later call", async () => {
  const file = makeClip(1), { data } = await dctile.decode(file), random = generator(1);
  for (let round = 0; round < 500; round++) {
    const damaged = file.slice();
    damaged[random() % (round % 2 ? 100 : file.length)] ^= 1 << random() % 8;
    await assert.rejects(dctile.decode(damaged), dctile.DctileError);
  }
  assert.deepEqual((await dctile.decode(file)).data, data);
});

test("the header is as the command gives it, and is all that need be there", async () => {
  const file = makeClip(1, "--frame-rate 30000/1001 --max-error 3");
  const info = await dctile.info(file.subarray(0, 200));
  const stated = Object.fromEntries(
    Object.entries(info).filter(([, value]) => value !== undefined),
  );
  assert.deepEqual(stated, {
    version: 2,
    size: file.length,
    width: 96,
    height: 200,
    depth: 8,
    sampling: "rgb",
    alpha: false,
    signed: false,
    slices: 4,
    sliceRows: 64,
    lossless: false,
    maxError: 3,
    filtered: false,
    frameRate: [30000, 1001],
  });
});

test("tiles cover each plane, and hold most of the bits", async () => {
  const { width, height, size } = await dctile.info(photo), tiles = await dctile.tiles(photo);
  const sum = (of) => tiles.reduce((total, tile) => total + of(tile), 0);
  assert.equal(sum((tile) => tile.width * tile.height), 3 * width * height);
  assert.ok(sum((tile) => tile.bits) > 7 * size && sum((tile) => tile.bits) < 8 * size);
  const small = await dctile.tiles(command("encode --block 8 - -", source("data/sample.png")));
  assert.deepEqual(small.find((tile) => tile.blocks[0]).blocks, [8, 8, 8, 8]);
});

test("the package has the library's version", () => {
  const { version } = JSON.parse(source("bindings/web/package.json"));
  assert.equal(String(command("--version")).split(/[\s,]/)[1], version);
});
