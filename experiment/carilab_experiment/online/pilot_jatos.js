// What `carilab online pilot` serves in place of JATOS's jatos.js: the calls that the host makes, for one person.

(async () => {
  const batch = {};
  async function post(address, body) {
    if (!(await fetch(address, { method: "POST", body })).ok) throw new Error(`${address} was refused`);
  }
  const run = fetch("run").then(async (response) => Object.assign(window.jatos, await response.json()));
  window.jatos = {
    workerType: "Jatos",
    httpRetryWait: 1000,
    channelSendingTimeoutTime: 10_000,
    onLoad: (callback) => run.finally(callback),
    onBatchSession() {},
    batchSession: {
      getAll: () => batch,
      get: (name) => batch[name],
      set: async (name, value) => (batch[name] = value),
    },
    appendResultData: (text) => post("results", text),
    setStudySessionData: (data) => post("session", JSON.stringify(data)),
    endStudyAjax: () => post("end"),
  };
})();
