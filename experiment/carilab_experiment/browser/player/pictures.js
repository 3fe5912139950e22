// A slot's pictures. All are fetched before the first is shown, so that no trial waits for the network.

import { download, sleep } from "./download.js";
import { written } from "./elements.js";
import { picturesAtOnce } from "./view.js";

const AT_ONCE = 4;

/** Every picture that is named anywhere in `part`. */
function namesIn(part) {
  if (typeof part !== "object" || part === null) return [];
  return Object.entries(part).flatMap(([key, value]) => (key === "pictures" ? value : namesIn(value)));
}

export class Pictures {
  #study;
  #addresses = new Map();
  #wanted = 0;
  #fetched = Promise.resolve();

  constructor(study) {
    this.#study = study;
  }

  /** It goes on while the participant reads. */
  fetchAll(script) {
    const names = [...new Set([...namesIn(script), this.#study.mask].filter(Boolean))];
    this.#wanted = names.length;
    const work = async () => {
      for (let name; (name = names.shift());) {
        this.#addresses.set(name, URL.createObjectURL(await download(`pictures/${name}`, "blob")));
      }
    };
    this.#fetched = Promise.all(Array.from({ length: AT_ONCE }, work));
  }

  /** If `screen` has pictures, wait until all of the slot's are here, and say so meanwhile. */
  async beReadyFor(screen) {
    if (!namesIn(screen).length || this.#addresses.size === this.#wanted) return;
    const shown = document.body.appendChild(written("p", "loading", this.#study.text.loading));
    while (this.#addresses.size < this.#wanted) {
      shown.textContent = `${this.#study.text.loading} ${Math.floor((100 * this.#addresses.size) / this.#wanted)}%`;
      await Promise.race([this.#fetched, sleep(250)]);
    }
    shown.remove();
  }

  /** A function that hands out an element, already decoded, for each place of a picture in `screen`. */
  async decode(screen) {
    const masks = screen.mask_ms ? Array(picturesAtOnce(screen)).fill(this.#study.mask) : [];
    const images = [...namesIn(screen), ...masks].map((name) => {
      const settings = { src: this.#addresses.get(name), className: "picture", alt: "", draggable: false };
      return { name, image: Object.assign(new Image(), { decoding: "sync", ...settings }) };
    });
    await Promise.all(images.map(({ image }) => image.decode()));
    return (name) =>
      images.splice(
        images.findIndex((one) => one.name === name),
        1,
      )[0].image;
  }
}
