// Puts the page together.

import "./keys.js";
import "./pointer.js";
import "./rescue.js";
import { renderCanvas } from "./canvas.js";
import { renderCaricature } from "./caricature.js";
import * as commands from "./commands.js";
import { watch } from "./disk.js";
import { byId } from "./dom.js";
import { renderList } from "./list.js";
import { firstWaiting, onChange, render } from "./state.js";
import { renderStatus } from "./status.js";

const BUTTONS = {
  previous: commands.previous,
  next: commands.next,
  accept: (click) => click.detail < 2 && commands.accept(), // The rest of a double click counts for nothing.
  undo: commands.undo,
  redo: commands.redo,
  eyes: commands.askForEyes,
  "zoom-in": commands.zoomIn,
  "zoom-out": commands.zoomOut,
  whole: commands.whole,
  retry: commands.retry,
  discard: commands.discard,
  finish: commands.finish,
};

for (const [id, command] of Object.entries(BUTTONS)) byId(id).onclick = command;
onChange(renderStatus, renderList, renderCanvas, renderCaricature);
new ResizeObserver(render).observe(byId("canvas"));
await watch();
commands.open(Math.max(0, firstWaiting()));
