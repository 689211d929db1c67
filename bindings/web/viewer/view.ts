/** Puts a frame on the page, with its header and whatever else has been asked for. */
import { tiles } from "../src/index.js";
import { headerRows } from "./header.js";
import { type Layer, upright } from "./layer.js";
import { MAPS, type TileMap } from "./maps.js";
import { exactLayer, type Original, psnr } from "./original.js";
import { page, warn, withText } from "./page.js";
import type { Shown } from "./player.js";
import { Stage } from "./stage.js";

async function mapOf({ bytes, info }: Shown): Promise<TileMap | undefined> {
  return MAPS[page.overlay.value]?.(await tiles(bytes, { conceal: true }), info);
}

function showLegend(map: TileMap | undefined): void {
  page.legend.hidden = !map;
  page.legend.replaceChildren(...(map?.legend ?? []).map(([words, colour]) => {
    const entry = withText("span", words);
    entry.style.borderColor = colour;
    return entry;
  }));
}

async function comparison({ bytes, info }: Shown, original: Layer): Promise<string> {
  const picture = await exactLayer(bytes);
  try {
    const decibels = psnr(picture, original);
    const plain = info.depth === 8 && !info.alpha && ["rgb", "gray"].includes(info.sampling);
    const figure = decibels === Infinity ? "Identical" : `PSNR ${decibels.toFixed(2)} dB`;
    return plain ? figure : `${figure} as 8-bit RGB`;
  } finally {
    picture.image.close();
  }
}

export class View {
  readonly stage = new Stage();
  original?: Original;
  /** The PSNR takes a second decoding, so it waits for a pause. */
  measures = true;
  private wanted?: Shown;
  private onStage?: Shown;
  private beside?: Layer;
  private busy = false;
  private stale = false;

  /** Takes over the frame. Without one, it empties the page. */
  show(shown: Shown | undefined): void {
    const passed = this.wanted;
    this.wanted = shown;
    if (passed !== this.onStage) passed?.frame.close();
    this.refresh();
  }

  /** One drawing runs at a time, and is followed by another if anything has changed meanwhile. */
  async refresh(): Promise<void> {
    this.stale = true;
    if (this.busy) return;
    this.busy = true;
    while (this.stale) {
      this.stale = false;
      await this.present(this.wanted).catch(warn);
    }
    this.busy = false;
  }

  private async present(shown: Shown | undefined): Promise<void> {
    const { onStage: before, beside } = this, fail = (error: Error): undefined => void warn(error);
    this.onStage = shown;
    const map = shown && await mapOf(shown).catch(fail);
    const original = this.beside = shown && await this.original?.(shown.number).catch(fail);
    if (shown) {
      const { frame, info: { width, height, orientation } } = shown;
      const picture = { image: frame, width, height, orientation };
      const size = upright(picture, [frame.displayWidth, frame.displayHeight]);
      this.stage.show({ picture, size, original, overlay: map?.overlay });
    } else {
      this.stage.show(undefined);
    }
    if (before !== shown) before?.frame.close();
    beside?.image.close();

    showLegend(map);
    const rows = shown ? headerRows(shown.info) : [];
    page.fields.replaceChildren(
      ...rows.flatMap(([name, value]) => [withText("dt", name), withText("dd", value)]),
    );
    page.psnr.textContent = "";
    if (shown && original && this.measures) {
      page.psnr.textContent = await comparison(shown, original);
    }
  }
}
