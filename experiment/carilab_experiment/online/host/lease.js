// One person's hold on a slot: taking it, keeping it and giving it up.

import { sleep } from "../player/download.js";
import { claimSlot } from "./claim.js";
import { RENEWALS } from "./slots.js";

/** Nobody is there later to write a finisher's entry again, so it is written this often. */
const LAST_WRITES = 8;

export class Lease {
  /** What a renewal would write; null while no slot is held. */
  #entry = null;
  /** The entry that was written last, or is on its way. */
  #sent = null;
  #answeredAt = 0;

  constructor(roll, isWatched) {
    Object.assign(this, { roll, isWatched });
    roll.whenCalled(() => this.#answer());
    roll.listen(
      ({ slot, isBid, isShared }) => isBid && !isShared && slot === this.#entry?.slot && this.#object(),
    );
  }

  async claim() {
    const { roll } = this;
    const { slots } = roll.online;
    const slot = roll.ownSlot ?? (await claimSlot(roll)) ?? roll.ownSlot;
    // Some networks pass no WebSocket. A slot drawn by lot is better than a participant turned away.
    return slot ?? slots[parseInt(roll.person.ticket, 16) % slots.length];
  }

  /** Called with each answer. Every write goes to every participant, so few of them are made. */
  renew(slot, state) {
    const entry = (this.#entry = this.roll.fresh(slot, state));
    const isRecent = entry.until - this.#sent?.until <= this.roll.online.lease_ms / RENEWALS;
    if (!isRecent || state !== this.#sent.state || this.#sent.isAway) this.#hold(entry);
  }

  /** They may come back, so only a newcomer who finds no free slot takes theirs. */
  giveUp() {
    const entry = this.#entry;
    this.#entry = null;
    if (entry) this.#hold({ ...this.roll.fresh(entry.slot, entry.state), isAway: true });
  }

  /** Another tab has taken over. */
  forget() {
    this.#entry = this.#sent = null;
  }

  async settle(slot, state) {
    this.forget();
    const isWanted = () => state === "done" || this.roll.own?.state !== "done";
    for (let left = LAST_WRITES; left; left -= 1) {
      await this.roll.write({ slot, state }, isWanted);
      await sleep((Math.random() * this.roll.pauseMs) / 4);
    }
  }

  /**
   * A bidder does not know of this lease if the server has lost its entry. They wait for only one pause, so
   * an ordinary second try would come too late.
   */
  async #object() {
    this.#answer();
    await sleep(this.roll.pauseMs / 2);
    this.#answer();
  }

  /** Whoever has the page before them is still there, even if they are only reading. */
  #answer() {
    const [entry, now] = [this.#entry, this.roll.now()];
    // Calls that cross each other need only one answer. The two of an objection are further apart.
    if (!entry || entry.until < now || now - this.#answeredAt < this.roll.pauseMs / 3) return;
    this.#answeredAt = now;
    this.#hold(this.isWatched() ? this.roll.fresh(entry.slot, entry.state) : { ...entry, isAway: true });
  }

  #hold(entry) {
    this.#sent = entry;
    this.roll.write(entry, () => this.#sent === entry && !this.roll.hasFinished);
  }
}
