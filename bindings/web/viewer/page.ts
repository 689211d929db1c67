/** The elements of page.html. Text reaches them only as textContent, never as markup. */

function element<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

export const page = {
  open: element("open"),
  compare: element("compare"),
  clipFile: element<HTMLInputElement>("clip-file"),
  originalFile: element<HTMLInputElement>("original-file"),
  name: element("name"),
  overlay: element<HTMLSelectElement>("overlay"),
  zoomOut: element("zoom-out"),
  zoom: element("zoom"),
  zoomIn: element("zoom-in"),
  showHeader: element("show-header"),
  message: element("message"),
  canvas: element<HTMLCanvasElement>("canvas"),
  welcome: element("welcome"),
  wipe: element("wipe"),
  legend: element("legend"),
  header: element("header"),
  fields: element("fields"),
  play: element<HTMLButtonElement>("play"),
  back: element<HTMLButtonElement>("back"),
  forth: element<HTMLButtonElement>("forth"),
  seek: element<HTMLInputElement>("seek"),
  place: element("place"),
  psnr: element("psnr"),
};

export function withText(tag: string, text: string): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** Shows what is wrong, or with "" that nothing is. */
export function warn(problem: unknown): void {
  page.message.textContent = problem instanceof Error ? problem.message : String(problem);
  page.message.hidden = !page.message.textContent;
}
