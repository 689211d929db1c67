/** A frame's header as rows of a name and a value. */
import type { Info, Ratio } from "../src/index.js";

type Row = [string, string | undefined];

const SAMPLINGS = {
  gray: "grey",
  rgb: "RGB",
  444: "Y′CbCr 4:4:4",
  422: "Y′CbCr 4:2:2",
  420: "Y′CbCr 4:2:0",
};
/** The common code points of H.273. */
const MATRICES = { 0: "identity", 1: "BT.709", 5: "BT.601", 6: "BT.601", 9: "BT.2020" };
const PRIMARIES = { 1: "BT.709", 5: "BT.601 625", 6: "BT.601 525", 9: "BT.2020", 12: "Display P3" };
const TRANSFERS = { 1: "BT.709", 6: "BT.601", 8: "linear", 13: "sRGB", 16: "PQ", 18: "HLG" };
const MOST_CHUNKS = 50, MOST_CHARACTERS = 2000;

function named(code: number | undefined, names: Record<number, string>): string | undefined {
  return code === undefined ? code : code in names ? `${names[code]} (${code})` : `${code}`;
}

function bytes(count: number): string {
  return count === 1 ? "1 byte" : `${count.toLocaleString("en")} bytes`;
}

function rate([frames, seconds]: Ratio): string {
  return `${Number((frames / seconds).toFixed(3))} a second`;
}

function text(body: Uint8Array, encoding: string): string {
  const shown = new TextDecoder(encoding).decode(body.subarray(0, MOST_CHARACTERS));
  return body.length > MOST_CHARACTERS ? `${shown}…` : shown;
}

function chunkRow(type: string, body: Uint8Array): Row {
  const end = body.indexOf(0), keyword = text(body.subarray(0, end), "latin1");
  if (type === "tEXt" && end > 0) return [keyword, text(body.subarray(end + 1), "latin1")];
  // Two bytes say whether it is compressed, and a language and a translated keyword follow.
  const start = body.indexOf(0, body.indexOf(0, end + 3) + 1) + 1;
  if (type === "iTXt" && end > 0 && body[end + 1] === 0 && start > end) {
    return [keyword, text(body.subarray(start), "utf-8")];
  }
  return [`PNG ${type}`, bytes(body.length)];
}

function chunkRows(chunks: Uint8Array): Row[] {
  const rows: Row[] = [], numbers = new DataView(chunks.buffer, chunks.byteOffset);
  for (let at = 0; at + 8 <= chunks.length; at += 8 + numbers.getUint32(at)) {
    if (rows.length === MOST_CHUNKS) return [...rows, ["More chunks", bytes(chunks.length - at)]];
    const body = chunks.subarray(at + 8, at + 8 + numbers.getUint32(at));
    rows.push(chunkRow(text(chunks.subarray(at + 4, at + 8), "latin1"), body));
  }
  return rows;
}

function coding({ lossless, maxError, step, filtered }: Info): string {
  if (maxError) return `errors of at most ${maxError}`;
  if (lossless) return "lossless";
  return `lossy${step ? `, step ${step.toPrecision(3)}` : ""}${filtered ? ", filtered" : ""}`;
}

export function headerRows(info: Info): [string, string][] {
  const { timestamp, timeBase } = info;
  const rows: Row[] = [
    ["Size", `${info.width} × ${info.height}`],
    ["Samples", `${SAMPLINGS[info.sampling]}${info.alpha ? " and alpha" : ""}`],
    ["Depth", `${info.depth} bits${info.signed ? ", signed" : ""}`],
    ["Coding", coding(info)],
    ["Frame", bytes(info.size)],
    ["Bits a pixel", (8 * info.size / (info.width * info.height)).toFixed(3)],
    ["Slices", `${info.slices}, of up to ${info.sliceRows} rows`],
    ["Format", `version ${info.version}`],
    ["Range", info.range],
    ["Matrix", named(info.matrix, MATRICES)],
    ["Primaries", named(info.primaries, PRIMARIES)],
    ["Transfer", named(info.transfer, TRANSFERS)],
    ["Chroma siting", info.siting],
    ["Interlacing", info.interlacing],
    ["Frame rate", info.frameRate && rate(info.frameRate)],
    ["Pixel aspect", info.aspect?.join(":")],
    ["Timestamp", timestamp?.toString().concat(timeBase ? ` × ${timeBase.join("/")} s` : "")],
    ["Orientation", info.orientation?.toString()],
    ["ICC profile", info.icc && `${bytes(info.icc.length)}, not applied`],
    ["Exif", info.exif && bytes(info.exif.length)],
    ...info.pngChunks ? chunkRows(info.pngChunks) : [],
  ];
  return rows.filter((row): row is [string, string] => row[1] !== undefined);
}
