/** The canvas: zooming, panning and the wipe. Lengths are in the display's own pixels. */
import { draw, type Layer, placing, type Size } from "./layer.js";
import { page } from "./page.js";

export interface Scene {
  picture: Layer;
  /** Upright, with square pixels. */
  size: Size;
  original?: Layer;
  /** Draws over the picture, given the way from its samples to the canvas. */
  overlay?: (pen: CanvasRenderingContext2D, place: DOMMatrix) => void;
}

const LEAST_ZOOM = 1 / 64, MOST_ZOOM = 64;
const CHECK_SIDE = 10;

function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}

/** What shows through a transparent picture. */
function checks(pen: CanvasRenderingContext2D): CanvasPattern {
  const side = 2 * CHECK_SIDE;
  const square = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const own = square.getContext("2d")!;
  own.fillStyle = "#999";
  own.fillRect(0, 0, side, side);
  own.fillStyle = "#666";
  for (const at of [0, CHECK_SIDE]) own.fillRect(at, at, CHECK_SIDE, CHECK_SIDE);
  return pen.createPattern(square, "repeat")!;
}

/** Calls `move` while a pointer drags the element. */
function onDrag(
  element: HTMLElement,
  move: (now: PointerEvent, before: PointerEvent) => void,
): void {
  element.onpointerdown = (before: PointerEvent): void => {
    element.setPointerCapture(before.pointerId);
    element.onpointermove = (now: PointerEvent): void => {
      move(now, before);
      before = now;
    };
  };
  element.onlostpointercapture = (): null => element.onpointermove = null;
}

export class Stage {
  private readonly pen = page.canvas.getContext("2d")!;
  private readonly backdrop = checks(this.pen);
  private scene?: Scene;
  /** Undefined to show the whole picture, enlarged never. */
  private chosenZoom?: number;
  /** From the middle of the canvas to that of the picture. */
  private pan = { x: 0, y: 0 };
  /** The share of the canvas that shows the original. */
  private wipe = 0.5;

  constructor() {
    const { canvas, wipe } = page;
    new ResizeObserver(() => this.paint()).observe(canvas);
    onDrag(canvas, (now, before) => {
      this.pan.x += (now.clientX - before.clientX) * devicePixelRatio;
      this.pan.y += (now.clientY - before.clientY) * devicePixelRatio;
      this.paint();
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomTo(this.zoom * 2 ** clamp(-event.deltaY / 200, -0.5, 0.5), {
        x: event.offsetX * devicePixelRatio - canvas.width / 2,
        y: event.offsetY * devicePixelRatio - canvas.height / 2,
      });
    }, { passive: false });
    onDrag(wipe, ({ clientX }) => {
      const { left, width } = canvas.getBoundingClientRect();
      this.wipeTo((clientX - left) / width);
    });
    wipe.onkeydown = (event: KeyboardEvent): void => {
      const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!way) return;
      event.stopPropagation();
      this.wipeTo(this.wipe + way / 20);
    };
  }

  get zoom(): number {
    const [width, height] = this.scene?.size ?? [1, 1];
    return this.chosenZoom ?? Math.min(page.canvas.width / width, page.canvas.height / height, 1);
  }

  /** Keeps the point that lies so far from the middle where it is. */
  zoomTo(zoom: number | undefined, about = { x: 0, y: 0 }): void {
    const before = this.zoom;
    this.chosenZoom = zoom && clamp(zoom, LEAST_ZOOM, MOST_ZOOM);
    for (const axis of ["x", "y"] as const) {
      this.pan[axis] = about[axis] + (this.pan[axis] - about[axis]) * this.zoom / before;
    }
    this.paint();
  }

  /** To the next power of two, up or down. */
  stepZoom(way: 1 | -1): void {
    this.zoomTo(2 ** (way * (Math.floor(way * Math.log2(this.zoom) + 1e-6) + 1)));
  }

  show(scene: Scene | undefined): void {
    this.scene = scene;
    this.paint();
  }

  private wipeTo(share: number): void {
    this.wipe = clamp(share, 0, 1);
    this.paint();
  }

  /** Stops the panning where an edge of the picture would leave that of the canvas. */
  private corner(axis: "x" | "y", picture: number, canvas: number): number {
    const slack = Math.max(picture - canvas, 0) / 2;
    this.pan[axis] = clamp(this.pan[axis], -slack, slack);
    return Math.round((canvas - picture) / 2 + this.pan[axis]);
  }

  private paint(): void {
    const { pen, scene } = this, { canvas, wipe } = page;
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
    }
    pen.resetTransform();
    pen.clearRect(0, 0, width, height);
    wipe.hidden = !scene?.original;
    wipe.style.left = `${100 * this.wipe}%`;
    wipe.setAttribute("aria-valuenow", (100 * this.wipe).toFixed());
    page.zoom.textContent = `${Math.round(100 * this.zoom)}%`;
    if (!scene) return;

    const size = scene.size.map((side) => side * this.zoom) as Size;
    const x = this.corner("x", size[0], width), y = this.corner("y", size[1], height);
    const split = scene.original ? Math.round(this.wipe * width) : 0;
    pen.imageSmoothingEnabled = this.zoom < 1;
    pen.imageSmoothingQuality = "medium";
    pen.fillStyle = this.backdrop;
    pen.fillRect(x, y, ...size);
    for (
      const [layer, left, right] of [[scene.original, 0, split], [
        scene.picture,
        split,
        width,
      ]] as const
    ) {
      if (!layer) continue;
      const place = new DOMMatrix().translate(x, y).multiply(placing(layer, size));
      pen.save();
      pen.beginPath();
      pen.rect(left, 0, right - left, height);
      pen.clip();
      draw(pen, layer, place);
      if (layer === scene.picture) scene.overlay?.(pen, place);
      pen.restore();
    }
  }
}
