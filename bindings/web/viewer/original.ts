/** What a frame is compared with: a picture that the browser reads, or another dctile file. */
import { decode, info } from "../src/index.js";
import { Clip } from "./clip.js";
import { draw, type Layer, placing, type Size, upright } from "./layer.js";

/** The samples count as they are, as they do for `dctile psnr`. */
const UNCHANGED = { colorSpaceConversion: "none" } as const;

export function isPicture(file: File): boolean {
  return /^image\/(png|jpeg|webp|avif|jxl|gif|bmp)$/.test(file.type);
}

/** Unlike a VideoFrame, this is never converted for the display. The caller closes the image. */
export async function exactLayer(bytes: Uint8Array): Promise<Layer> {
  const { width, height, data } = await decode(bytes, { conceal: true });
  const image = await createImageBitmap(new ImageData(data, width, height), UNCHANGED);
  return { image, width, height, orientation: (await info(bytes)).orientation };
}

/** Gives the layer to compare a frame with, which the caller closes. */
export type Original = (number: number) => Promise<Layer>;

export async function openOriginal(file: File): Promise<Original> {
  if (isPicture(file)) {
    const image = await createImageBitmap(file, UNCHANGED);
    const { width, height } = image;
    return async () => ({ image: await createImageBitmap(image, UNCHANGED), width, height });
  }
  const clip = new Clip(file);
  await clip.index(() => {}, (damage) => {
    throw damage;
  });
  return async (number) => {
    if (clip.count > 1 && number >= clip.count) {
      throw new Error(`${file.name} has no frame ${number}`);
    }
    return await exactLayer(await clip.read(clip.count > 1 ? number : 0));
  };
}

/** Upright and over black, so that colour counts for as much as it shows. */
function samples(layer: Layer, size: Size): Uint8ClampedArray {
  const canvas = Object.assign(document.createElement("canvas"), {
    width: size[0],
    height: size[1],
  });
  const pen = canvas.getContext("2d", { alpha: false, willReadFrequently: true })!;
  pen.imageSmoothingEnabled = false;
  draw(pen, layer, placing(layer, size));
  return pen.getImageData(0, 0, ...size).data;
}

/** Of the R, G and B of all pixels at 8 bits, in dB. */
export function psnr(picture: Layer, original: Layer): number {
  const [size, other] = [picture, original].map((own) => upright(own, [own.width, own.height]));
  if (size.join() !== other.join()) {
    throw new Error(`No PSNR: the original is ${other.join("×")}, not ${size.join("×")}`);
  }
  const ours = samples(picture, size), theirs = samples(original, size);
  let squares = 0;
  for (let i = 0; i < ours.length; i++) squares += (ours[i] - theirs[i]) ** 2;
  return 10 * Math.log10(255 ** 2 * 3 * size[0] * size[1] / squares);
}
