// Runs the conformance vectors through the package, on whatever engine imports this.
// data/vectors/README.md defines the manifest.

const CRC_TABLE = Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xEDB88320 ^ crc >>> 1 : crc >>> 1;
  return crc;
});

export function crc32(view, crc = 0) {
  crc = ~crc;
  for (const byte of new Uint8Array(view.buffer, view.byteOffset, view.byteLength)) {
    crc = CRC_TABLE[(crc ^ byte) & 255] ^ crc >>> 8;
  }
  return ~crc >>> 0;
}

function optionsOf(words) {
  const options = {};
  for (const [name, value] of words.split(",").map((word) => word.split("="))) {
    if (name === "scale") {
      options.scale = 1 / value;
    } else if (name === "region") {
      const [width, height, x, y] = value.split(/[x+]/).map(Number);
      options.region = { x, y, width, height };
    } else if (name !== "-") {
      options[name] = true;
    }
  }
  return options;
}

async function outcome(dctile, file, options) {
  let status = "OK", crc = 0, at = 0;
  try {
    do {
      const { planes, damage } = await dctile.decodePlanes(file.subarray(at), options);
      for (const plane of planes) crc = crc32(plane.data, crc);
      if (damage) status = "CONCEALED";
      at += (await dctile.info(file.subarray(at))).size;
    } while (at < file.length);
  } catch (error) {
    if (!(error instanceof dctile.DctileError)) throw error;
    return `${error.status} -`;
  }
  return `${status} ${crc.toString(16).padStart(8, "0")}`;
}

// Gives the manifest's lines as they should be, and as this engine would write them.
export async function runVectors(dctile, read) {
  const manifest = new TextDecoder().decode(await read("manifest.txt"));
  const expected = manifest.split("\n").filter((line) => line && !line.startsWith("#")), found = [];
  for (const [name, words] of expected.map((line) => line.split(" "))) {
    found.push(`${name} ${words} ${await outcome(dctile, await read(name), optionsOf(words))}`);
  }
  return { expected, found };
}
