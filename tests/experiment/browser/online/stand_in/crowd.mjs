// A study on Prolific: every place is taken at about the same time, and a drop-out's place goes to somebody new.

import { setTimeout as sleep } from "node:timers/promises";

import { report, seeded, settings, visit } from "./participant.mjs";

const { link, places, arrivalMs, dropOuts, returners, questions, thinkMs, replacedAfterMs, seed } = settings;
const people = [];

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
      const result = await visit({ address, stored, answers, leaving, thinkMs, seed: Math.floor(random() * 1e6) });
      Object.assign(person, { code: result.code, link: result.link, given: person.given + result.given.length });
      return result;
    };
    const address = `${link}PROLIFIC_PID=${person.id}`;
    const someAnswers = () => Math.floor(random() * questions);
    if (random() < dropOuts) {
      await come(address, someAnswers());
      await sleep(between(replacedAfterMs));
    } else {
      const first = random() < returners ? await come(address, someAnswers()) : null;
      await come(first && random() < 0.5 ? first.page : address);
    }
    if (person.link) return;
  }
}

await Promise.all(Array.from({ length: places }, (_, place) => fill(place)));
report(people);
