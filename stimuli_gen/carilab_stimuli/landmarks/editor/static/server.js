// Requests to carilab.

const KINDS = { 400: "refused", 409: "conflict", 413: "refused", 422: "refused" };
const STOPPED = "carilab is no longer running. Start the editor again.";

const failure = (kind, message) => Object.assign(new Error(message), { kind });

/** JSON or a picture. An error's `kind` is "refused", "conflict", "stopped" or "failed". */
export async function request(method, path, body) {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, answer;
  try {
    response = await fetch(path, options);
    const isJson = response.headers.get("Content-Type").includes("json");
    answer = await (isJson ? response.json() : response.blob());
  } catch {
    throw failure("stopped", STOPPED);
  }
  if (response.ok) return answer;
  // An editor that was started later on the same port has another address.
  if (response.status === 404) throw failure("stopped", STOPPED);
  throw failure(KINDS[response.status] ?? "failed", answer.error ?? `${response.statusText}.`);
}
