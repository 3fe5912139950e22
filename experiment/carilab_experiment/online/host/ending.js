// The last screens, with Prolific's codes, and the end of the run on JATOS.

import { sleep } from "../player/download.js";

export class Ending {
  /** `online` and `page` are the host's. */
  constructor(person, online, page) {
    Object.assign(this, { person, online, page, jatos: page.jatos, text: online.text });
  }

  /** Only for somebody whose every answer the server has acknowledged. `settling` marks their slot as done. */
  async finished(settling) {
    this.page.notice(this.text.waiting);
    // The end of the run closes the batch session's channel for good.
    await this.#briefly(Promise.resolve(settling).then(() => this.#endRun(true, this.person.code)));
    this.#lastWords("finished", this.#filled(this.text.finished));
  }

  async stopped() {
    await this.page.choose(this.#filled(this.text.stopped), this.text.go_on);
    this.page.reload();
  }

  async declined() {
    await this.#endRun(false, "declined");
    this.#lastWords("declined", this.text.declined);
  }

  /** The run stays open, since a larger window and a reload may mend it. */
  unfit(reason) {
    this.#lastWords("unfit", reason);
  }

  async #endRun(successful, message) {
    await this.#briefly(this.jatos.endStudyAjax(successful, message));
    this.leaveRun();
  }

  /**
   * JATOS refuses the page of a run that has ended, so a reload is led to the study's link. Nothing can be
   * sent after this, since jatos.js finds the server by the page's address.
   */
  leaveRun() {
    const { urlBasePath, studyCode, urlQueryParameters } = this.jatos;
    if (this.person.prolificId && studyCode) {
      this.page.setAddress(`${urlBasePath}publix/${studyCode}?${new URLSearchParams(urlQueryParameters)}`);
    }
  }

  /** Bookkeeping must not keep anybody from their code. */
  #briefly(work) {
    const patience = sleep(this.jatos.channelSendingTimeoutTime);
    return Promise.race([Promise.resolve(work).catch(() => {}), patience]);
  }

  #lastWords(outcome, words) {
    const { online, text } = this;
    const code = online.codes[outcome];
    const lines = [words];
    if (online.codes.finished) lines.push(code ? text.code.replaceAll("{code}", code) : text.no_code);
    const link = code ? { href: online.completion_link + code, label: text.to_prolific } : undefined;
    this.page.notice(lines.join("\n\n"), link);
  }

  #filled(text) {
    return text.replaceAll("{participant}", this.person.code);
  }
}
