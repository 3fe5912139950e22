// One person's hold on a slot: claiming it, keeping it and giving it up. slots.js describes the entries.

import { sleep } from "../player/download.js";
import { BatchSession } from "./batch.js";
import { arrivals, CALLED, loadsOf, rankSlots, RENEWALS } from "./slots.js";

/** A holder who misses this many roll calls is gone. */
const CALLS = 4;
const MOST_CALLS = 30;
const MOST_BIDS = 100;
/** In time-outs of jatos.js, how long a write is tried: if the channel was never seen to work, and if it was. */
const PATIENCE = 3;
const PATIENCE_IN_OUTAGE = 12;

export class Lease {
  /** What a renewal would write; null while no slot is held. */
  #entry = null;
  /** The entry that was written last, or is on its way. */
  #sent = null;
  /** While claiming: the slots whose holders have been heard from since the latest newcomer came. */
  #present = new Set();

  /** `now()` is the server's time, since participants' clocks differ. */
  constructor(person, online, jatos, now, isWatched) {
    Object.assign(this, { person, online, jatos, now, isWatched });
    this.prefix = person.source === "pilot" ? "pilot-" : "slot-";
    this.name = this.prefix + person.ticket;
    this.rollCall = `${this.prefix}call`;
    this.batch = new BatchSession(jatos);
    this.hadChannel = Object.keys(this.batch.all()).length > 0;
    this.batch.listen((name) => this.#hear(name));
  }

  /** This person's entry, if they have been here before. */
  get earlier() {
    const entry = this.online.settled[this.person.ticket] ?? this.batch.read(this.name);
    return this.online.scripts.includes(entry?.slot) && !entry.isBid ? entry : null;
  }

  /** The slot in which they have answered, or whose lease they still have. */
  get #ownSlot() {
    const { earlier } = this;
    return earlier && (earlier.state !== "claimed" || earlier.until > this.now()) ? earlier.slot : null;
  }

  /** Everybody else's. What the researcher had imported by the time of packing overrules the batch session. */
  #loads() {
    const named = this.batch.all();
    for (const [ticket, entry] of Object.entries(this.online.settled)) named[`slot-${ticket}`] = entry;
    const names = Object.keys(named).filter((name) => name.startsWith(this.prefix) && name !== this.name);
    return loadsOf(names.map((name) => named[name]).filter(Boolean), this.online, this.now());
  }

  /**
   * Of those who bid for one slot, it goes to the first that the server hears. The others bid for the next
   * ones, in their order. A session that read as empty, because the channel was down, is found out likewise.
   */
  async claim() {
    const { online } = this;
    const calls = new Map();
    const key = (load) => `${load.slot} ${load.until}`;
    const missed = (load) => calls.get(key(load)) ?? 0;
    let [callsLeft, bidsLeft, ahead] = [MOST_CALLS, MOST_BIDS, 0];
    const isFree = (load) => load && (!load.isDoubted || missed(load) >= CALLS || !callsLeft);
    this.#present.clear();
    for (let loads = this.#loads(); loads && bidsLeft && !this.#ownSlot;) {
      const ranked = rankSlots(loads, this.#present);
      const best = [ranked[ahead], ranked[0]].find(isFree);
      if (best) {
        loads = await this.#bid(best.slot);
        const rivals = loads && arrivals(best, loads);
        if (rivals === 0) return best.slot;
        [ahead, bidsLeft] = [rivals - 1, bidsLeft - 1];
      } else {
        // Renewals are too rare to tell who has just left, so those who seem to have are asked.
        const called = ranked.slice(0, CALLED);
        loads = await this.#call(called.at(-1).until);
        for (const load of called) calls.set(key(load), missed(load) + 1);
        [ahead, callsLeft] = [0, callsLeft - 1];
      }
    }
    // Some networks pass no WebSocket. A slot drawn by lot is better than a participant turned away.
    return this.#ownSlot ?? online.slots[parseInt(this.person.ticket, 16) % online.slots.length];
  }

  /** Gives the loads as they were when the server heard the bid, or null if it never did. */
  #bid(slot) {
    const bid = { ...this.#lasting(slot, "claimed"), isBid: true };
    return this.batch.write(this.name, bid, this.#patience(), () => this.#loads());
  }

  /** Calls those whose lease reaches no further than `until`. Gives the loads after their answers, or null. */
  async #call(until) {
    if (!(await this.batch.write(this.rollCall, until, this.#patience()))) return null;
    await sleep(this.jatos.httpRetryWait);
    return this.#loads();
  }

  /** A channel that opens late may show that they have a slot already. */
  #patience() {
    const timeOuts = this.hadChannel ? PATIENCE_IN_OUTAGE : PATIENCE;
    const deadline = this.now() + timeOuts * this.jatos.channelSendingTimeoutTime;
    return () => this.now() < deadline && !this.#ownSlot;
  }

  #hear(name) {
    if (name === this.rollCall) return this.#answerCall();
    if (this.#entry || name === this.name || !name.startsWith(this.prefix)) return;
    const { slot, isBid, isAway } = this.batch.read(name) ?? {};
    // They may take the slot that was meant for this person, and leave one whose holder was there until now.
    if (isBid) this.#present.clear();
    if (!isAway) this.#present.add(slot);
  }

  /** Whoever has the page before them is still there, even if they are only reading. */
  #answerCall() {
    const entry = this.#entry;
    if (!entry || entry.until < this.now() || this.earlier?.until > this.batch.read(this.rollCall)) return;
    this.#hold(this.isWatched() ? this.#lasting(entry.slot, entry.state) : { ...entry, isAway: true });
  }

  /** Called with each answer. Every write goes to every participant, so few of them are made. */
  renew(slot, state) {
    const entry = (this.#entry = this.#lasting(slot, state));
    const isRecent = entry.until - this.#sent?.until <= this.online.lease_ms / RENEWALS;
    if (!isRecent || state !== this.#sent.state || this.#sent.isAway) this.#hold(entry);
  }

  /** They may come back, so only a newcomer who finds no free slot takes theirs. */
  giveUp() {
    const entry = this.#entry;
    this.#entry = null;
    if (entry) this.#hold({ ...this.#lasting(entry.slot, entry.state), isAway: true });
  }

  /** Another tab has taken over. */
  forget() {
    this.#entry = this.#sent = null;
  }

  async settle(slot, state) {
    this.forget();
    const isWanted = () => ![state, "done"].includes(this.batch.read(this.name)?.state);
    await this.batch.write(this.name, { slot, state }, isWanted);
  }

  #lasting(slot, state) {
    return { slot, state, until: this.now() + this.online.lease_ms };
  }

  #hold(entry) {
    this.#sent = entry;
    this.batch.write(this.name, entry, () => this.#sent === entry && this.earlier?.state !== "done");
  }
}
