// Fetching that outlasts an outage.

const PATIENCE_MS = 120_000;
const LONGEST_PAUSE_MS = 5000;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The file as `kind`, "json" or "blob". It tries until it has it. */
export async function download(address, kind) {
  for (let pause = 250; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    try {
      const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
      if (response.ok) return await response[kind]();
    } catch {
      // The network is down, or the file came cut short.
    }
    await sleep(pause);
  }
}
