// Slots, on lease in JATOS's batch session.
//
// The session has an entry for each ticket: {slot, until, state}. The state is "claimed", "begun" after the
// first answer, and "done"; for somebody who has begun again, and will not count, "repeating" and "uncounted".
// Anybody may have changed or cleared the session, so it only ever decides the balance: whatever it holds,
// everybody gets a slot and keeps their answers.

import { sleep } from "../player/download.js";

/** A lease is renewed this many times in its length, and so many renewals may be missed by chance. */
const RENEWALS = 10;
const MISSED = 2.5;
const AT_WORK = ["claimed", "begun"];
/** A roll call goes to the holders of this many slots, who count as gone if they miss so many. */
const CALLED = 20;
const CALLS = 4;
const MOST_CALLS = 30;
const LEAST_TRIES = 8;

/** For each slot, how many have finished in it or were lately at work, and the time `until` which it is held. */
function loadsOf(entries, { slots, lease_ms }, now) {
  const loads = new Map(slots.map((slot) => [slot, { slot, done: 0, busy: 0, until: 0 }]));
  for (const { slot, until, state } of entries) {
    const load = loads.get(slot);
    if (load && state === "done") load.done += 1;
    else if (load && AT_WORK.includes(state) && until > now && until < now + 2 * lease_ms) {
      load.until = Math.max(load.until, until);
      if (until > now + lease_ms * (1 - MISSED / RENEWALS)) load.busy += 1;
    }
  }
  return [...loads.values()];
}

/**
 * The slots that a newcomer could take, the best first. A lease past `fresh` has been renewed since they came.
 *
 * Best is the lowest that nobody has finished or holds. If there is none, the newcomer has been given the
 * place of somebody who left, most likely whoever has been silent the longest. If nobody has left, the study
 * has more people than it planned for, and they go round the slots again.
 */
function rankSlots(loads, fresh) {
  const people = (load) => load.done + load.busy;
  // A roll call of everybody, by every newcomer, would swamp the server.
  const isOverrun = loads.reduce((sum, load) => sum + people(load), 0) > loads.length + CALLED;
  const open = loads.filter((load) => !load.done && load.until < fresh && !(isOverrun && load.busy));
  if (open.length) return open.sort((one, other) => one.until - other.until);
  return [{ slot: loads.sort((one, other) => people(one) - people(other))[0].slot, until: 0 }];
}

export class Lease {
  /** What a renewal would write; null while no slot is held. */
  #entry = null;
  #written = { state: null, time: -Infinity };

  /** `now()` is the server's time, since participants' clocks differ. */
  constructor(person, online, jatos, now, isWatched) {
    Object.assign(this, { person, online, jatos, now, isWatched });
    this.prefix = person.source === "pilot" ? "pilot-" : "slot-";
    this.name = this.prefix + person.ticket;
    this.rollCall = `${this.prefix}call`;
    jatos.onBatchSession((path) => path === `/${this.rollCall}` && this.#answerCall());
  }

  /** What the researcher had imported by the time of packing overrules the batch session. */
  #entries() {
    const entries = { ...this.jatos.batchSession.getAll() };
    for (const [ticket, entry] of Object.entries(this.online.settled)) entries[`slot-${ticket}`] = entry;
    const isEntry = ([name, entry]) => name.startsWith(this.prefix) && Number.isInteger(entry?.slot);
    return Object.entries(entries)
      .filter(isEntry)
      .map(([, entry]) => entry);
  }

  /** This person's entry, if they have been here before. */
  get earlier() {
    const entry = this.online.settled[this.person.ticket] ?? this.#read(this.name);
    return this.online.scripts.includes(entry?.slot) ? entry : null;
  }

  /**
   * A write succeeds only if the session was as it had been read, so no two people get one free slot, and
   * a session that reads as empty because the channel is down gives none. A write that timed out may have
   * been made: the next round then finds it.
   */
  async claim() {
    const { jatos, online } = this;
    let deadline = this.now() + 3 * jatos.channelSendingTimeoutTime;
    const fresh = this.now() + online.lease_ms;
    const calls = new Map();
    const missed = (load) => calls.get(`${load.slot} ${load.until}`) ?? 0;
    for (let tries = 0, made = 0; tries < LEAST_TRIES || this.now() < deadline;) {
      const { earlier } = this;
      if (earlier && (earlier.state !== "claimed" || earlier.until > this.now())) return earlier.slot;
      const ranked = rankSlots(loadsOf(this.#entries(), online, this.now()), fresh);
      const [{ slot, until }] = ranked;
      // Renewals are too rare to tell who has just left, so those who seem to have are asked.
      if (until && missed(ranked[0]) < CALLS && made++ < MOST_CALLS) {
        const [called, began] = [ranked.slice(0, CALLED), this.now()];
        // Only a call that has gone out can be missed.
        if (
          await Promise.race([this.#write(this.rollCall, called.at(-1).until), sleep(jatos.httpRetryWait)])
        ) {
          for (const load of called) calls.set(`${load.slot} ${load.until}`, missed(load) + 1);
        }
        await sleep(jatos.httpRetryWait);
        // Calls and claims have their own allowances, so that lost claims never cut the roll call short.
        deadline += this.now() - began;
      } else if (await this.#write(this.name, this.#lasting(slot, "claimed"), { ifUnchanged: true })) {
        return slot;
      } else {
        await sleep(Math.random() * Math.min(50 * 2 ** tries++, jatos.httpRetryWait));
      }
    }
    // Some networks pass no WebSocket. A slot drawn by lot is better than a participant turned away.
    return online.slots[parseInt(this.person.ticket, 16) % online.slots.length];
  }

  /** Whoever has the page before them is still there, even if they are only reading. */
  #answerCall() {
    const entry = this.#entry;
    if (!entry || entry.until < this.now() || this.earlier?.until > this.#read(this.rollCall)) return;
    this.#hold(this.isWatched() ? this.#lasting(entry.slot, entry.state) : entry);
  }

  /** Called with each answer. Every write goes to every participant, so few of them are made. */
  async renew(slot, state) {
    this.#entry = this.#lasting(slot, state);
    const isDue = this.now() - this.#written.time > this.online.lease_ms / RENEWALS;
    if (!isDue && state === this.#written.state) return;
    this.#written = { state, time: this.now() };
    if (!(await this.#hold(this.#entry))) this.#written.state = null;
  }

  /** The slot is kept just long enough for a reload. */
  giveUp() {
    if (this.#entry) this.#hold({ ...this.#entry, until: this.now() + this.online.lease_ms / RENEWALS });
    this.forget();
  }

  forget() {
    this.#entry = null;
  }

  /** The participant is about to leave, so this waits for no time-out before it tries again. */
  async settle(slot, state) {
    this.forget();
    while (![state, "done"].includes(this.#read(this.name)?.state)) {
      const next = sleep(this.jatos.httpRetryWait);
      if (await Promise.race([next, this.#write(this.name, { slot, state })])) return;
      await next;
    }
  }

  #lasting(slot, state) {
    return { slot, state, until: this.now() + this.online.lease_ms };
  }

  async #hold(entry) {
    return this.earlier?.state === "done" || this.#write(this.name, entry);
  }

  #read(name) {
    try {
      return this.jatos.batchSession.get(name);
    } catch {
      return undefined; // Somebody has made the session something other than an object.
    }
  }

  async #write(name, value, { ifUnchanged = false } = {}) {
    this.jatos.batchSessionVersioning = ifUnchanged;
    try {
      await this.jatos.batchSession.set(name, value);
      return true;
    } catch {
      return false;
    }
  }
}
