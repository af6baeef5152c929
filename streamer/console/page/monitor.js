// Polls the status, and displays whether the page can be trusted to be current.
import { createElement, getElement, setChildren } from "./elements.js";
import { toChinaTime } from "./formats.js";
import { renderProblem } from "./problems.js";
import { translate } from "./translations.js";

const POLL_INTERVAL_MS = 2000;
// Independent of the request's timeout, so that a hung server is reported while the request is still pending.
const STALE_AFTER_MS = 7000;

function findFeedProblem({ feed, is_rebuilding }) {
  if (feed?.is_stale) return "feed_stale";
  if (is_rebuilding) return "rebuilding";
  if (feed?.is_worker_stalled) return "workers_stalled";
  return null;
}

export class Monitor {
  #pollTimer;
  #staleTimer;
  #generation = 0; // a response to a request of an earlier generation is ignored
  #lastSuccessTime = null;
  #fetchStatus;
  #onStatus;
  #onUnauthorized;

  constructor({ fetchStatus, onStatus, onUnauthorized }) {
    this.#fetchStatus = fetchStatus;
    this.#onStatus = onStatus;
    this.#onUnauthorized = onUnauthorized;
  }

  start() {
    this.#restartStaleTimer();
    return this.poll();
  }

  stop() {
    this.#generation++;
    clearTimeout(this.#pollTimer);
    clearTimeout(this.#staleTimer);
    document.body.classList.remove("stale");
    for (const id of ["outage", "connection"]) setChildren(getElement(id));
  }

  async poll() {
    const generation = ++this.#generation;
    clearTimeout(this.#pollTimer);
    const [{ value: status, reason: error }] = await Promise.allSettled([this.#fetchStatus()]);
    if (generation !== this.#generation) return;
    if (error?.status === 401) return this.#onUnauthorized(error);
    this.#pollTimer = setTimeout(() => this.poll(), POLL_INTERVAL_MS);
    if (error) return this.#showState({ code: error.code, detail: error.message });
    this.#restartStaleTimer();
    if (!status) return; // a worker's feeds are not read while the page is hidden
    const code = findFeedProblem(status);
    if (!code) this.#lastSuccessTime = status.time ?? Date.now();
    this.#showState(code && { code }, (status.feed?.lag ?? 0) + (status.feed?.worker_lag ?? 0));
    this.#onStatus(status);
  }

  #restartStaleTimer() {
    clearTimeout(this.#staleTimer);
    this.#staleTimer = setTimeout(() => this.#showState({ code: "server_not_responding" }), STALE_AFTER_MS);
  }

  #showState(problem, backlogCount = 0) {
    const time = this.#lastSuccessTime && toChinaTime(this.#lastSuccessTime).slice(11);
    const outage = getElement("outage");
    const content = createElement("div", {}, problem && renderProblem(problem));
    if (problem && time) content.append(createElement("p", {}, translate("lastUpdate", { time })));
    // A screen reader would announce the same alert again.
    if (outage.textContent !== content.textContent) setChildren(outage, problem && content);
    document.body.classList.toggle("stale", Boolean(problem));
    setChildren(
      getElement("connection"),
      translate(problem ? "notLive" : "live"),
      time && createElement("time", { title: translate("chinaTime") }, time),
      backlogCount > 0 && createElement("span", {}, translate("backlog", { count: backlogCount })),
    );
  }
}
