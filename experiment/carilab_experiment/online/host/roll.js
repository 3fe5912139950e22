// The entries in the batch session, as one person reads and writes them. slots.js describes them.

import { sleep } from "../player/download.js";
import { BatchSession } from "./batch.js";
import { loadsOf } from "./slots.js";

/** How many of jatos.js's time-outs a write is tried for: before the channel has ever worked, and after. */
const PATIENCE = 3;
const PATIENCE_IN_OUTAGE = 12;

export class Roll {
  #hasNewCall = false;

  /** `now()` is the server's time, since participants' clocks differ. */
  constructor(person, online, jatos, now) {
    Object.assign(this, { person, online, jatos, now });
    this.prefix = person.source === "pilot" ? "pilot-" : "slot-";
    this.name = this.prefix + person.ticket;
    this.callName = `${this.prefix}call`;
    this.batch = new BatchSession(jatos);
    this.batch.listen((name) => (this.#hasNewCall ||= name === this.callName));
  }

  /** Only the archive can say so, since anybody can write to the batch session. */
  get hasWithdrawn() {
    return this.online.settled[this.person.ticket]?.state === "withdrawn";
  }

  /** This person's entry, if any. `scripts` has the `slots` on offer, and those of earlier archives. */
  get own() {
    const entry = this.online.settled[this.person.ticket] ?? this.batch.read(this.name);
    return this.online.scripts.includes(entry?.slot) && !entry.isBid ? entry : null;
  }

  get hasBegun() {
    const { own } = this;
    return Boolean(own) && own.state !== "claimed";
  }

  get hasFinished() {
    return ["done", "uncounted"].includes(this.own?.state);
  }

  /** The slot in which they have answered, or whose lease they still have. */
  get ownSlot() {
    const { own } = this;
    return this.hasBegun || own?.until > this.now() ? own.slot : null;
  }

  /** Of everybody else. What the researcher had imported by the time of packing overrules the batch session. */
  loads(counts = () => true) {
    const named = this.batch.all();
    for (const [ticket, entry] of Object.entries(this.online.settled)) named[`slot-${ticket}`] = entry;
    const entries = Object.keys(named).map((name) => this.#isOthers(name) && named[name]);
    return loadsOf(entries.filter(Boolean).filter(counts), this.online, this.now());
  }

  /** `listener` gets each entry that somebody else writes, until the function that this gives is called. */
  listen(listener) {
    return this.batch.listen((name) => this.#isOthers(name) && listener(this.batch.read(name) ?? {}));
  }

  /** `listener` is told of each roll call that may be for this person. */
  whenCalled(listener) {
    this.batch.listen(
      (name) => name === this.callName && !(this.own?.until > this.batch.read(name)) && listener(),
    );
  }

  /** An entry with a whole lease before it. */
  fresh(slot, state) {
    return { slot, state, until: this.now() + this.online.lease_ms };
  }

  write(entry, isWanted) {
    return this.batch.write(this.name, entry, isWanted);
  }

  /** Gives the loads as they were when the server told of the bid, or null if it never did. */
  bid({ slot, isShared }) {
    const bid = { ...this.fresh(slot, "claimed"), isBid: true, isShared };
    return this.batch.write(this.name, bid, this.#patience(), () => this.loads());
  }

  /** A holder whose entry the server has lost writes it again. Gives the loads then, without later bids. */
  async awaitObjections() {
    await sleep(this.pauseMs);
    return this.loads((entry) => !entry.isBid);
  }

  /**
   * Calls those whose lease reaches no further than `until`, and waits for their answers. Gives how far
   * the call reached, or null if the server did not answer. Newcomers share their calls, so as not to swamp it.
   */
  async call(until) {
    if (!this.#hasNewCall && !(await this.batch.write(this.callName, until, this.#patience()))) return null;
    const reach = this.batch.read(this.callName);
    this.#hasNewCall = false;
    await sleep(this.pauseMs);
    return Number(reach);
  }

  /** A second, unless jatos.js has been set for a slower or quicker network. */
  get pauseMs() {
    return this.jatos.httpRetryWait;
  }

  #isOthers(name) {
    return name.startsWith(this.prefix) && name !== this.name && name !== this.callName;
  }

  /** A channel that opens late may show that they have a slot already. */
  #patience() {
    const timeOuts = this.batch.hasWorked ? PATIENCE_IN_OUTAGE : PATIENCE;
    const deadline = this.now() + timeOuts * this.jatos.channelSendingTimeoutTime;
    return () => this.now() < deadline && !this.ownSlot;
  }
}
