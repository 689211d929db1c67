// The package's types, as a program meets them.
import { DctileError, decode, decodePlanes, frames, info, type Status, tiles } from "dctile";
import { StreamDecoder } from "dctile/stream";

export async function use(bytes: Uint8Array, file: File): Promise<Status | undefined> {
  const { width, height, data } = await decode(bytes, { scale: 1 / 2 });
  await decode(bytes.buffer, { into: new ImageData(data, width, height).data });
  const depth: number = (await decodePlanes(bytes, { rgb: true })).depth;
  for await (const frame of frames(file)) (await tiles(frame)).at(depth)?.blocks.join();
  for await (const frame of new StreamDecoder({ workers: 2 }).frames(file.stream())) frame.close();
  // @ts-expect-error: a path is not bytes
  await info("photo.dcti");
  // @ts-expect-error: there is no such option
  await decode(bytes, { quality: 90 });
  return decode(bytes).then(() => undefined, (error) => (error as DctileError).status);
}
