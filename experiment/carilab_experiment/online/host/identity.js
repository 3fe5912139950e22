// Who is at the page, under names that tell nobody else who they are.

const PROLIFIC_ID = /^[a-z0-9_-]{1,64}$/;

const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

export const randomId = () => hex(crypto.getRandomValues(new Uint8Array(8)));

async function shortHash(...words) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(words.join(" ")));
  return hex(new Uint8Array(digest)).slice(0, 12);
}

/** Without a Prolific ID a person is their browser or, if that keeps nothing, this run. */
function browserKey(uuid, jatos, storage) {
  const name = `carilab ${uuid}`;
  try {
    if (!storage().getItem(name)) storage().setItem(name, jatos.studyResultUuid);
    return storage().getItem(name);
  } catch {
    return jatos.studyResultUuid;
  }
}

/**
 * Null if the study is for Prolific and the link does not say who this is.
 *
 * Answers go under `code`. The batch session, which every participant can read, has only `ticket`, so
 * nobody learns there under which code to send answers in another's name.
 */
export async function identify(online, jatos, storage) {
  const query = jatos.urlQueryParameters ?? {};
  const isPilot = jatos.workerType === "Jatos" || "pilot" in query;
  const given = String(query.PROLIFIC_PID ?? "")
    .trim()
    .toLowerCase();
  const prolificId = !isPilot && PROLIFIC_ID.test(given) ? given : null;
  if (online.codes.finished && !isPilot && !prolificId) return null;
  const key = isPilot ? jatos.studyResultUuid : (prolificId ?? browserKey(online.uuid, jatos, storage));
  const code = `web-${await shortHash(online.uuid, key)}`;
  return {
    code,
    ticket: await shortHash("ticket", code),
    prolificId,
    source: isPilot ? "pilot" : "participant",
    isPreview: "pilot" in query && "PROLIFIC_PID" in query,
    wantedSlot: isPilot ? Number(query.slot) : NaN,
  };
}
