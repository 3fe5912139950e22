// What the participant sits at, in no more detail than a methods paragraph needs.

const BROWSERS = [
  ["Edge", /Edg\w*\/(\d+)/],
  ["Opera", /OPR\/(\d+)/],
  ["Samsung Internet", /SamsungBrowser\/(\d+)/],
  ["Firefox", /(?:Firefox|FxiOS)\/(\d+)/],
  ["Chrome", /(?:Chrome|CriOS)\/(\d+)/],
  ["Safari", /Version\/(\d+).*Safari/],
];
const SYSTEMS = [
  ["Android", /Android/],
  ["iOS", /iPhone|iPad/],
  ["Windows", /Windows/],
  ["ChromeOS", /CrOS/],
  ["macOS", /Macintosh/],
  ["Linux", /Linux/],
];

export const isTouchOnly = () => !matchMedia("(any-pointer: fine)").matches && navigator.maxTouchPoints > 0;

export function software(agent = navigator.userAgent) {
  const [browser, pattern] = BROWSERS.find(([, one]) => one.test(agent)) ?? [];
  const [system = "another system"] = SYSTEMS.find(([, one]) => one.test(agent)) ?? [];
  return {
    browser: browser ? `${browser} ${pattern.exec(agent)[1].slice(0, 4)}` : "unknown",
    // An iPad calls itself a Macintosh.
    system: system === "macOS" && navigator.maxTouchPoints > 1 ? "iOS" : system,
  };
}
