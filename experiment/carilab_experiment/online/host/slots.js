// Slots, on lease in JATOS's batch session.
//
// The session has an entry for each ticket: {slot, until, state}. The state is "claimed", "begun" after the
// first answer, and "done"; for somebody who has begun again, and will not count, "repeating" and "uncounted".
// Anybody may have changed or cleared the session, so it only ever decides the balance: whatever it holds,
// everybody gets a slot and keeps their answers.

import { pause } from "./outbox.js";

/** A lease is renewed this many times in its length, and so many renewals may be missed by chance. */
const RENEWALS = 10;
const MISSED = 2.5;
const AT_WORK = ["claimed", "begun"];

/**
 * The slot for a newcomer.
 *
 * It is the lowest that nobody has finished or holds. If there is none, the newcomer has been given the
 * place of somebody who left, most likely whoever has been silent the longest. Past that the study has
 * more people than it planned for, and they go round the slots again.
 */
export function chooseSlot(entries, { slots, block, lease_ms }, now) {
  const loads = new Map(slots.map((slot) => [slot, { slot, done: 0, busy: 0, until: 0 }]));
  for (const { slot, until, state } of entries) {
    const load = loads.get(slot);
    if (load && state === "done") load.done += 1;
    else if (load && AT_WORK.includes(state) && until > now && until < now + 2 * lease_ms) {
      load.until = Math.max(load.until, until);
      if (until > now + lease_ms * (1 - MISSED / RENEWALS)) load.busy += 1;
    }
  }
  const open = [...loads.values()].filter((load) => !load.done && load.busy < 2);
  if (open.length) return least(open, (load) => load.until).slot;
  const people = (load) => load.done + load.busy;
  const cells = new Array(block).fill(0);
  for (const load of loads.values()) cells[load.slot % block] += people(load);
  const fewest = people(least([...loads.values()], people));
  const emptiest = [...loads.values()].filter((load) => people(load) === fewest);
  return least(emptiest, (load) => cells[load.slot % block]).slot;
}

/** The first of those with the lowest score. */
const least = (items, score) => items.reduce((best, item) => (score(item) < score(best) ? item : best));

export class Lease {
  #entry = null;
  #written = { state: null, time: -Infinity };

  /** `now()` is the server's time, since participants' clocks differ. */
  constructor(person, online, jatos, now) {
    Object.assign(this, { person, online, jatos, now });
    this.prefix = person.source === "pilot" ? "pilot-" : "slot-";
    this.name = this.prefix + person.ticket;
  }

  /** What the researcher had imported by the time of packing overrules the batch session. */
  #entries() {
    const entries = { ...this.jatos.batchSession.getAll() };
    for (const [ticket, entry] of Object.entries(this.online.settled)) entries[`slot-${ticket}`] = entry;
    const isEntry = ([name, entry]) => name.startsWith(this.prefix) && Number.isInteger(entry?.slot);
    return new Map(Object.entries(entries).filter(isEntry));
  }

  /** This person's entry, if they have been here before. */
  get earlier() {
    const entry = this.#entries().get(this.name);
    return this.online.scripts.includes(entry?.slot) ? entry : null;
  }

  /**
   * A write succeeds only if the session was as it had been read, so no two people get one free slot, and
   * a session that reads as empty because the channel is down gives none. A write that timed out may have
   * been made: the next round then finds it.
   */
  async claim() {
    const deadline = this.now() + 3 * this.jatos.channelSendingTimeoutTime;
    for (let wait = 50; this.now() < deadline; wait = Math.min(wait * 2, 1000)) {
      const { earlier } = this;
      if (earlier && (earlier.state !== "claimed" || earlier.until > this.now())) return earlier.slot;
      const slot = chooseSlot(this.#entries().values(), this.online, this.now());
      const entry = { slot, state: "claimed", until: this.now() + this.online.lease_ms };
      if (await this.#write(entry, { ifUnchanged: true })) return slot;
      await pause(wait * Math.random());
    }
    // Some networks pass no WebSocket. A slot drawn by lot is better than a participant turned away.
    return this.online.slots[parseInt(this.person.ticket, 16) % this.online.slots.length];
  }

  /** Called with each sign of life. Every write goes to every participant, so few of them are made. */
  async renew(slot, state) {
    this.#entry = { slot, state, until: this.now() + this.online.lease_ms };
    const isDue = this.now() - this.#written.time > this.online.lease_ms / RENEWALS;
    if (!isDue && state === this.#written.state) return;
    this.#written = { state, time: this.now() };
    if (!(await this.#write(this.#entry))) this.#written.state = null;
  }

  /** The slot is kept just long enough for a reload. */
  giveUp() {
    if (this.#entry) this.#write({ ...this.#entry, until: this.now() + this.online.lease_ms / RENEWALS });
    this.forget();
  }

  forget() {
    this.#entry = null;
  }

  /** Goes on trying for as long as the page is open. */
  async settle(slot, state) {
    this.forget();
    while (!(await this.#write({ slot, state }))) await pause(this.jatos.httpRetryWait);
  }

  async #write(entry, { ifUnchanged = false } = {}) {
    if (this.earlier?.state === "done" && entry.state !== "done") return true;
    this.jatos.batchSessionVersioning = ifUnchanged;
    try {
      await this.jatos.batchSession.set(this.name, entry);
      return true;
    } catch {
      return false;
    }
  }
}
