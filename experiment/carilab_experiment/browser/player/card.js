// Measures the screen against a bank card, whose size ISO/IEC 7810 fixes.

import { element } from "./elements.js";

const LONG_SIDE_CM = 8.56;
/** The long side in the page's pixels: from a television to a phone. */
const [SHORTEST, LONGEST, STEP, USUAL] = [120, 760, 2, 324];

/** The screen's own pixels in a centimetre. */
export async function measureByCard(study, presenter) {
  const card = element("div", "bank-card");
  const length = (point) => SHORTEST + point * STEP;
  const points = Array((LONGEST - SHORTEST) / STEP + 1).fill("");
  const { option } = await presenter.show({
    kind: "card",
    message: study.text.card,
    answer: "slider",
    scale: { points, labels: ["−", "+"], start: (USUAL - SHORTEST) / STEP },
    buttons: [["space", study.text.go_on]],
    early_ms: study.early_ms,
    exhibit: element("div", "exhibit", card),
    onSlide: (point) => card.style.setProperty("--long-side", `${length(point)}px`),
  });
  return (length(option) * devicePixelRatio) / LONG_SIDE_CM;
}
