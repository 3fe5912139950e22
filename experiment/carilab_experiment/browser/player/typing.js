// What may be typed, and when it is right. Python decides both again for the log.

const DIGIT = /\p{Nd}/u;

/** Unicode keeps each script's ten digits together, in order. */
function latinDigit(digit) {
  let first = digit.codePointAt(0);
  while (DIGIT.test(String.fromCodePoint(first - 1))) first -= 1;
  return (digit.codePointAt(0) - first) % 10;
}

/** The text to send for what was typed, or null if it cannot be given. */
export function accepted({ limits, optional }, typed) {
  const text = typed
    .replace(/\p{Cs}/gu, "")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  if (!text) return optional ? "" : null;
  if (!limits) return text;
  const plain = text
    .normalize("NFKC")
    .replace(/\p{Nd}/gu, latinDigit)
    .replace(/[,٫]/g, ".")
    .replace("−", "-");
  const fits =
    /^-?\d{1,9}(\.\d{1,6})?$/.test(plain) && limits[0] <= Number(plain) && Number(plain) <= limits[1];
  return fits ? plain : null;
}

function letters(text) {
  const folded = text.normalize("NFKD").toLowerCase().replaceAll("ß", "ss").replaceAll("ς", "σ");
  return folded.replace(/[\u0300-\u036f\p{P}\p{Z}]/gu, "");
}

/** Typed words count whatever their case, accents, spaces and punctuation. */
export function sameWords({ limits }, typed, right) {
  if (!typed) return false;
  if (limits) return Number(typed) === Number(right);
  return letters(typed) ? letters(typed) === letters(right) : typed === right;
}
