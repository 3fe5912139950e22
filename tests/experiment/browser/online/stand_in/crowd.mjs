// A study on Prolific: every place is taken at about the same time, and a drop-out's place goes to somebody new.

import { simulateNetwork } from "./network.mjs";
import { report, seeded, settings, sleep, visit } from "./participant.mjs";

const PATIENCE_MS = 7_200_000;

const { link, places, arrivalMs, dropOuts, returners, questions, thinkMs, replacedAfterMs, seed } = settings;
const { awayMs = [0, 0], consentMs = [0, 0], network } = settings;
const people = [];
if (network) simulateNetwork(network, settings.modules, seeded(seed));

async function fill(place) {
  const random = seeded(seed * 100_000 + place);
  const between = ([least, most]) => least + (most - least) * random();
  for (let warmUp = 0; warmUp < 5; warmUp += 1) random();
  await sleep(between([0, arrivalMs]));
  for (let turn = 0; ; turn += 1) {
    const person = { id: (place * 1000 + turn).toString(16).padStart(24, "a"), given: 0 };
    people.push(person);
    const stored = {};
    const come = async (address, answers) => {
      const leaving = ["closing", "escape", "crash"][Math.floor(random() * 3)];
      const habits = { answers, leaving, thinkMs, seed: Math.floor(random() * 1e6), patienceMs: PATIENCE_MS };
      // A page learns the server's time only to a second or so.
      const drawn = { clockErrorMs: between([-1000, 0]), consentMs: between(consentMs) };
      const result = await visit({ address, stored, ...drawn, ...habits });
      const { code, link, slot, waitedMs, given } = result;
      Object.assign(person, { code, link, slot, given: person.given + given.length });
      person.waitedMs ??= waitedMs;
      return result;
    };
    const address = `${link}PROLIFIC_PID=${person.id}`;
    const someAnswers = () => Math.floor(random() * questions);
    if (random() < dropOuts) {
      await come(address, someAnswers());
      await sleep(between(replacedAfterMs));
    } else {
      const first = random() < returners ? await come(address, someAnswers()) : null;
      if (first) await sleep(between(awayMs));
      await come(first && random() < 0.5 ? first.page : address);
    }
    if (person.link) return;
  }
}

await Promise.all(Array.from({ length: places }, (_, place) => fill(place)));
report(people);
