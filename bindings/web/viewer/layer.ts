/** A picture that can be drawn upright at any size. */

export interface Layer {
  image: VideoFrame | ImageBitmap;
  /** Of its samples, before it is turned. */
  width: number;
  height: number;
  /** As in Exif. */
  orientation?: number;
}

export type Size = [width: number, height: number];

/** For each orientation from 1, the matrix that takes the unit square upright onto itself. */
const TURNS = [
  [1, 0, 0, 1, 0, 0],
  [-1, 0, 0, 1, 1, 0],
  [-1, 0, 0, -1, 1, 1],
  [1, 0, 0, -1, 0, 1],
  [0, 1, 1, 0, 0, 0],
  [0, 1, -1, 0, 1, 0],
  [0, -1, -1, 0, 1, 1],
  [0, -1, 1, 0, 0, 1],
];

export function upright({ orientation = 1 }: Layer, [width, height]: Size): Size {
  return orientation > 4 ? [height, width] : [width, height];
}

/** From the layer's samples to an upright rectangle of this size. */
export function placing(layer: Layer, size: Size): DOMMatrix {
  return new DOMMatrix().scale(...size).multiply(new DOMMatrix(TURNS[(layer.orientation ?? 1) - 1]))
    .scale(1 / layer.width, 1 / layer.height);
}

export function draw(pen: CanvasRenderingContext2D, layer: Layer, place: DOMMatrix): void {
  pen.setTransform(place);
  pen.drawImage(layer.image, 0, 0, layer.width, layer.height);
}
