// What this browser knows of a person: their slot, and every event until all are on the server.

export class Memory {
  /** `storage()` gives localStorage, and throws where that is blocked. */
  constructor(code, jatos, storage) {
    this.name = `carilab ${code}`;
    this.jatos = jatos;
    this.storage = storage;
    this.isLocal = true;
    const copies = [this.#local(), jatos.studySessionData?.[this.name]];
    const reach = (copy) => (copy.isDone ? Number.MAX_SAFE_INTEGER : copy.entries.length);
    const [fullest] = copies
      .filter((copy) => Array.isArray(copy?.entries))
      .sort((one, other) => reach(other) - reach(one));
    this.state = fullest ?? { entries: [], slot: null, isRepeat: false, isDone: false, sendFrom: 0 };
  }

  #local() {
    try {
      return JSON.parse(this.storage().getItem(this.name));
    } catch {
      this.isLocal = false;
      return null;
    }
  }

  get answers() {
    return this.state.entries.filter((entry) => entry.event.type === "answer");
  }

  change(changes) {
    Object.assign(this.state, changes);
    try {
      this.storage().setItem(this.name, JSON.stringify(this.state));
      this.isLocal = true;
    } catch {
      this.isLocal = false;
    }
  }

  /** Where the browser keeps nothing, the run's own session on the server carries it over a reload. */
  async backUp() {
    if (!this.isLocal) await this.jatos.setStudySessionData({ [this.name]: this.state });
  }
}
