// JATOS's batch session: one document that all participants share. Every open page is told of each write.
//
// JATOS stores it whole, and since 3.10 without a lock. Of two writes within a few milliseconds, one can
// therefore be missing for pages that open later, although it was told and acknowledged.

import { sleep } from "../player/download.js";

/** The pauses between tries grow, so that a slow server is not swamped. */
const PAUSE_GROWTH = 1.15;
const LONGEST_PAUSE = 15;

const isSame = (one, other) =>
  typeof one === "object" ? Object.keys(one).every((key) => one[key] === other?.[key]) : one === other;

export class BatchSession {
  #listeners = new Set();

  constructor(jatos) {
    this.jatos = jatos;
    // A versioned write fails if anybody wrote anything while it travelled. In a crowd, nearly all do.
    jatos.batchSessionVersioning = false;
    this.hasWorked = Object.keys(this.all()).length > 0;
    this.listen(() => (this.hasWorked = true));
    jatos.onBatchSession((path) => this.#listeners.forEach((listener) => listener(path.slice(1))));
  }

  /** `listener` gets the name of each thing once it is written. Gives a function that ends this. */
  listen(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** It is empty while the channel is down. */
  all() {
    return { ...this.jatos.batchSession.getAll() };
  }

  read(name) {
    try {
      return this.jatos.batchSession.get(name);
    } catch {
      return undefined; // Somebody has made the session something other than an object.
    }
  }

  /**
   * Write again and again while `isWanted()`, until the server tells of it. Gives what `look()` saw at that
   * moment, before any later write, or null if it never came.
   */
  async write(name, value, isWanted, look = () => true) {
    let [seen, listener] = [null, null];
    const told = new Promise((resolve) => {
      listener = (written) => {
        if (written === name && isSame(value, this.read(name))) resolve((seen ??= look()));
      };
    });
    const stopListening = this.listen(listener);
    for (let tries = 0; !seen && isWanted(); tries += 1) {
      // JATOS tells everybody before it acknowledges, and either can be lost.
      this.jatos.batchSession.set(name, value).then(
        () => listener(name),
        () => {},
      );
      const pause = this.jatos.httpRetryWait * Math.min(PAUSE_GROWTH ** tries, LONGEST_PAUSE);
      await Promise.race([told, sleep(pause)]);
    }
    stopListening();
    return seen;
  }
}
