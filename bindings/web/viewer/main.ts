/** The viewer's controls. With `?live` in its address, it shows what its server streams. */
import { StreamDecoder } from "../src/stream.js";
import { Clip } from "./clip.js";
import { LivePlayer } from "./live.js";
import { isPicture, openOriginal } from "./original.js";
import { page, warn } from "./page.js";
import { FilePlayer, type Player, type Shown } from "./player.js";
import { View } from "./view.js";

/** What is wrong with the file as a whole, and with frames that are decoded but not yet shown. */
let fileDamage = "";
const frameDamage = new Map<number, string>();

const view = new View();
const decoder = new StreamDecoder({
  conceal: true,
  onDamage: ({ message }, number): void => void frameDamage.set(number ?? 0, message),
});
let player: Player | undefined;

function showControls(): void {
  const count = player?.count ?? 0, playing = player?.playing ?? false;
  page.play.disabled = count < 2 && !(player instanceof LivePlayer);
  page.back.disabled = page.forth.disabled = page.seek.disabled = count < 2;
  page.play.textContent = playing ? "Pause" : "Play";
  page.seek.max = `${Math.max(count - 1, 0)}`;
  page.seek.value = `${player?.number ?? 0}`;
  page.place.textContent = player?.place ?? "";
  view.measures = !playing;
}

function screen(shown: Shown | Error): void {
  showControls();
  if (shown instanceof Error) {
    warn(shown);
    view.show(undefined);
    return;
  }
  warn(frameDamage.get(shown.number) ?? fileDamage);
  frameDamage.delete(shown.number);
  view.show(shown);
}

function begin(name: string, next: Player): void {
  player?.close();
  player = next;
  fileDamage = "";
  frameDamage.clear();
  page.name.textContent = name;
  page.welcome.hidden = true;
  document.title = `${name} – dctile viewer`;
  view.original = undefined;
  view.stage.zoomTo(undefined);
  view.show(undefined);
  warn("");
  showControls();
}

async function openClip(file: File): Promise<void> {
  const clip = new Clip(file), own = new FilePlayer(clip, decoder, screen);
  const complain = ({ message }: Error): void => {
    if (player === own) warn(fileDamage = `${file.name}: ${message}`);
  };
  begin(file.name, own);
  await clip.index(() => {
    if (clip.count === 1) own.seek(0);
    showControls();
  }, complain).catch(complain);
  showControls();
}

async function compareWith(file: File): Promise<void> {
  try {
    view.original = await openOriginal(file);
    warn(fileDamage);
    view.refresh();
  } catch (error) {
    warn(`${file.name}: ${(error as Error).message}`);
  }
}

/** An ordinary picture is the original, if there is anything to compare it with. */
function take(files: File[]): void {
  const original = files.find(isPicture);
  const clip = files.find((file) => !isPicture(file)) ?? (player ? undefined : original);
  if (clip) openClip(clip);
  if (original && original !== clip) compareWith(original);
}

function togglePlaying(): void {
  if (player) player.playing = !player.playing;
  showControls();
  view.refresh();
}

function step(frames: number): void {
  player?.seek(player.number + frames);
  showControls();
}

function toggleHeader(): void {
  page.header.hidden = !page.header.hidden;
  page.showHeader.setAttribute("aria-pressed", `${!page.header.hidden}`);
}

function nextOverlay(): void {
  page.overlay.selectedIndex = (page.overlay.selectedIndex + 1) % page.overlay.length;
  view.refresh();
}

function onChoice(button: HTMLElement, input: HTMLInputElement, use: (file: File) => void): void {
  button.onclick = (): void => input.click();
  input.onchange = (): void => {
    if (input.files?.length) use(input.files[0]);
    input.value = "";
  };
}

const KEYS: Record<string, (() => void) | undefined> = {
  " ": togglePlaying,
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  "+": () => view.stage.stepZoom(1),
  "=": () => view.stage.stepZoom(1),
  "-": () => view.stage.stepZoom(-1),
  0: () => view.stage.zoomTo(undefined),
  1: () => view.stage.zoomTo(1),
  b: nextOverlay,
  h: toggleHeader,
};

onChoice(page.open, page.clipFile, openClip);
onChoice(page.compare, page.originalFile, compareWith);
page.play.onclick = togglePlaying;
page.back.onclick = (): void => step(-1);
page.forth.onclick = (): void => step(1);
page.seek.oninput = (): void => step(page.seek.valueAsNumber - (player?.number ?? 0));
page.overlay.onchange = (): Promise<void> => view.refresh();
page.zoomIn.onclick = (): void => view.stage.stepZoom(1);
page.zoomOut.onclick = (): void => view.stage.stepZoom(-1);
page.zoom.onclick = (): void => view.stage.zoomTo(view.stage.zoom === 1 ? undefined : 1);
page.showHeader.onclick = toggleHeader;

// A button that the mouse has pressed would otherwise keep the space bar for itself.
document.onclick = ({ target, detail }: MouseEvent): void => {
  if (detail && target instanceof HTMLButtonElement) target.blur();
};
document.onkeydown = (event: KeyboardEvent): void => {
  const action = KEYS[event.key], focused = event.target;
  const taken = focused === page.overlay ||
    (event.key === " " && focused instanceof HTMLButtonElement);
  if (!action || taken || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
document.ondragover = (event: DragEvent): void => event.preventDefault();
document.ondrop = (event: DragEvent): void => {
  event.preventDefault();
  take([...event.dataTransfer?.files ?? []]);
};

if (new URLSearchParams(location.search).has("live") && location.protocol.startsWith("http")) {
  const address = new URL("frames", location.href.replace(/^http/, "ws"));
  begin(location.host, new LivePlayer(address, decoder, screen));
}
