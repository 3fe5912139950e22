// A newcomer's search for a slot. Of those who bid for one, it goes to the first that the server tells of. The
// others bid for the next ones, in their order.

import { arrivals, CALLED_AT_ONCE, rankSlots } from "./slots.js";

const MISSED_IF_GONE = 4;
const MOST_CALLS = 30;
const MOST_BIDS = 100;

/** Renewals are too rare to tell who has just left, so those who seem to have are called. */
class RollCall {
  #made = 0;
  #missed = new Map();
  /** The slots whose holders have been heard from since the latest newcomer came. */
  #present = new Set();

  hear({ slot, isBid, isShared, isAway }) {
    // They may take the slot that was meant for this person, and leave one whose holder was there until now.
    if (isBid && !isShared) this.#present.clear();
    if (!isAway) this.#present.add(slot);
  }

  /** An answer changes the load's `until`, and so starts the count again. */
  count(called) {
    this.#made += 1;
    for (const load of called) this.#missed.set(RollCall.#key(load), this.#missedBy(load) + 1);
  }

  /** Once the calls have run out, having missed one decides it. */
  isPresent = (load) => this.#present.has(load.slot) || (this.#made >= MOST_CALLS && !this.isGone(load));
  isGone = (load) => this.#missedBy(load) >= (this.#made < MOST_CALLS ? MISSED_IF_GONE : 1);
  #missedBy = (load) => this.#missed.get(RollCall.#key(load)) ?? 0;
  static #key = (load) => `${load.slot} ${load.until}`;
}

/** The slot that was won, or null if the server did not answer. `roll` is the `Roll` of this person. */
export async function claimSlot(roll) {
  const rollCall = new RollCall();
  const stopListening = roll.listen((entry) => rollCall.hear(entry));
  const mayBeTaken = (load) => load && (!load.isDoubted || rollCall.isGone(load));
  // `loads` is null once the server is silent. `ahead` counts those who lost the last bid before this person.
  let [loads, won, ahead] = [roll.loads(), null, 0];
  for (let bids = 0; loads && !won && bids < MOST_BIDS;) {
    const ranked = rankSlots(loads, rollCall.isPresent);
    const best = [ranked[ahead], ranked[0]].find(mayBeTaken);
    ahead = 0;
    if (!best) {
      const reach = await roll.call(ranked.slice(0, CALLED_AT_ONCE).at(-1).until);
      if (reach === null) break;
      rollCall.count(ranked.filter((load) => load.until <= reach));
      loads = roll.loads();
      continue;
    }
    bids += 1;
    loads = await roll.bid(best);
    const rivals = loads && arrivals(best, loads);
    if (rivals) ahead = rivals - 1;
    else if (loads && (best.isShared || !arrivals(best, await roll.awaitObjections()))) won = best.slot;
    else loads &&= roll.loads();
  }
  stopListening();
  return won;
}
