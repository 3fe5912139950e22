// Shows screens on frame boundaries, and times the answers from the painted frame.

import { nextFrame } from "./frames.js";
import { listen } from "./input.js";
import { isCovered, whenUncovered } from "./notice.js";
import { drawScreen } from "./view.js";

/** The participant has pressed Esc. */
export class Stopped extends Error {}

export class Presenter {
  frameMs = 1000 / 60;
  #study;
  #pictures;
  #cleared = 0;
  #stopped = false;
  #wake = () => {};
  #answer = null;
  #late = 0;

  constructor(study, pictures) {
    [this.#study, this.#pictures] = [study, pictures];
    addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || event.isComposing || isCovered()) return;
      this.#stopped = true;
      this.#wake();
    });
  }

  /** The answer with its `rt_s` and `input`, or without them if the time ran out; and any `dropped_frames`. */
  async show(screen) {
    const imageOf = await this.#pictures.decode(screen);
    await whenUncovered();
    const view = drawScreen(screen, this.#study, imageOf, [innerWidth, innerHeight]);
    const listening = new AbortController();
    [this.#answer, this.#late] = [null, 0];
    document.body.prepend(view.root);
    try {
      await this.#present(screen, view, listening.signal);
    } finally {
      listening.abort();
      view.root.remove();
      delete document.body.dataset.awaiting;
      this.#cleared = performance.now();
    }
    return { ...this.#answer, ...(screen.timed && { dropped_frames: this.#late }) };
  }

  async #present(screen, view, signal) {
    const { before = [], pause_ms = 0, exposure_ms, mask_ms, timeout_ms } = screen;
    // These two frames let the browser draw the layers before the trial's clock starts.
    await this.#frame();
    let now = await this.#frame();
    while (now < this.#cleared + pause_ms - 1.5 * this.frameMs) now = await this.#frame();
    view.root.classList.add("shown");
    view.show(view.before[0] ?? view.face);
    let onset = await this.#frame();
    for (const [index, stage] of before.entries()) {
      onset = await this.#changeAfter(onset, stage.ms, () => view.show(view.before[index + 1] ?? view.face));
    }
    if (screen.answer === "none") {
      await this.#changeAfter(onset, timeout_ms, () => view.root.remove());
      return;
    }
    this.#listen(screen, view, onset, signal);
    let since = onset;
    if (exposure_ms)
      since = await this.#changeAfter(since, exposure_ms, () => view.show(view.mask ?? view.empty));
    if (mask_ms) await this.#changeAfter(since, mask_ms, () => view.show(view.empty));
    const deadline = onset + (timeout_ms ?? Infinity);
    while (!this.#answer && now < deadline) {
      if (!timeout_ms && !this.#stopped) await new Promise((resolve) => (this.#wake = resolve));
      if (!this.#answer) now = await this.#frame();
    }
  }

  #listen(screen, view, onset, signal) {
    const { early_ms = 0, timeout_ms = Infinity } = screen;
    const secondsTo = (stamp) => (stamp - onset) / 1000;
    const isOpenAt = (stamp) =>
      !isCovered() && secondsTo(stamp) >= early_ms / 1000 && secondsTo(stamp) <= timeout_ms / 1000;
    const give = (answer, stamp, input) => {
      this.#answer ??= { ...answer, rt_s: secondsTo(stamp), input };
      this.#wake();
    };
    listen(screen, view, { isOpenAt, give, signal });
    const open = () => {
      if (signal.aborted) return;
      view.control.open?.();
      document.body.dataset.awaiting = screen.kind;
    };
    if (early_ms) setTimeout(open, onset + early_ms + 2 - performance.now());
    else open();
  }

  /** Make `change` so that it is painted `ms` after `onset`, in whole frames, and return when it was. */
  async #changeAfter(onset, ms, change) {
    const frames = Math.max(Math.round(ms / this.frameMs), 1);
    for (let now = onset; now < onset + (frames - 1.5) * this.frameMs && !this.#answer;)
      now = await this.#frame();
    if (this.#answer) return onset;
    change();
    const painted = await this.#frame();
    this.#late += Math.max(Math.round((painted - onset) / this.frameMs) - frames, 0);
    return painted;
  }

  async #frame() {
    const now = await nextFrame();
    if (this.#stopped && !this.#answer) throw new Stopped();
    return now;
  }
}
