/** What browsers have and TypeScript 4.8, which Debian 12 has, does not know of yet. */
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: "gzip");
}

declare class VideoFrame {
  constructor(data: BufferSource, init: {
    format: "RGBA";
    codedWidth: number;
    codedHeight: number;
    displayWidth: number;
    displayHeight: number;
    timestamp: number;
    duration: number;
    colorSpace: VideoColorSpaceInit;
  });
  readonly displayWidth: number;
  readonly displayHeight: number;
  readonly timestamp: number;
  close(): void;
}

interface CanvasDrawImage {
  drawImage(
    image: VideoFrame | ImageBitmap,
    x: number,
    y: number,
    width: number,
    height: number,
  ): void;
}
