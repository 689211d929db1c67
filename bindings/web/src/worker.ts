/** A worker of a StreamDecoder: frames in, VideoFrames out. */
import { type Codec, CodecKeeper, Form, rgbaOf } from "./codec.js";
import type { DctileError } from "./errors.js";
import { type Info, timing } from "./info.js";
import type { Answer, Job } from "./messages.js";

/** WebCodecs' names for code points of H.273. The rest is shown as sRGB, as players do. */
const PRIMARIES: Record<number, string> = { 9: "bt2020", 12: "smpte432" };
const TRANSFERS: Record<number, string> = { 8: "linear", 16: "pq", 18: "hlg" };
/** Pixels that claim to be further from square are shown as square. */
const MOST_ASPECT = 16;

function colourSpace({ primaries = 0, transfer = 0 }: Info): VideoColorSpaceInit {
  return {
    primaries: PRIMARIES[primaries] ?? "bt709",
    transfer: TRANSFERS[transfer] ?? "iec61966-2-1",
    matrix: "rgb",
    fullRange: true,
  } as VideoColorSpaceInit;
}

function decode(codec: Codec, { bytes, options, number }: Job): Answer {
  const info = codec.info(bytes), decoded = codec.decode(bytes, Form.Rgba, options);
  const { width, height } = decoded.planes[0], { time, duration } = timing(info, number);
  const claimed = info.aspect ? info.aspect[0] / info.aspect[1] : 1;
  const aspect = Math.max(claimed, 1 / claimed) <= MOST_ASPECT ? claimed : 1;
  const frame = new VideoFrame(rgbaOf(decoded), {
    format: "RGBA", // also when opaque, since WebKit cannot copy from RGBX
    codedWidth: width,
    codedHeight: height,
    displayWidth: Math.round(width * Math.max(aspect, 1)),
    displayHeight: Math.round(height / Math.min(aspect, 1)),
    timestamp: microseconds(time),
    duration: microseconds(duration),
    colorSpace: colourSpace(info),
  });
  return { frame, damage: decoded.damage };
}

/** A VideoFrame refuses a time that is not a safe integer. */
function microseconds(seconds: number): number {
  const most = Number.MAX_SAFE_INTEGER;
  return Math.min(Math.max(Math.round(seconds * 1e6), -most), most);
}

self.onmessage = ({ data: module }: MessageEvent<WebAssembly.Module>): void => {
  const keeper = new CodecKeeper(() => Promise.resolve(module));
  self.onmessage = async ({ data: job }: MessageEvent<Job>): Promise<void> => {
    const answer = await keeper.run((codec) => decode(codec, job))
      .catch(({ message, status }: DctileError): Answer => ({ message, status }));
    const transfer = "frame" in answer ? [answer.frame] : [];
    self.postMessage(answer, { transfer: transfer as unknown[] as Transferable[] });
  };
};
