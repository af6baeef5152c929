// Checks a draft command against the active orders and the network.
import { MODEL_TIMEOUT_MS, requestApi } from "./api.js";
import { createElement, createLabel, createNote } from "./elements.js";
import { formatTime } from "./formats.js";
import { renderOrder } from "./orders.js";
import { fetchProblems, renderFieldList, renderRecord } from "./record.js";
import { createTextForm } from "./text-form.js";
import { translate } from "./translations.js";

const EXAMPLE = "自接令时起至另有命令时止，京沪线德州站至平原站间下行线K249+000至K253+500处限速80km/h。";

export function createCheckView() {
  const issueTime = createElement("input", { name: "issued_at", type: "datetime-local" });
  const node = createTextForm({
    name: "check",
    controls: createLabel(translate("issueTime"), issueTime),
    getExample: () => EXAMPLE,
    async fetchResult({ text, issued_at }) {
      const body = { text, issued_at: issued_at || undefined };
      const [result, network] = await Promise.all([
        requestApi("orders/check", { body, timeoutMs: MODEL_TIMEOUT_MS }),
        requestApi("orders/network"),
      ]);
      const isStale = document.body.classList.contains("stale");
      return {
        ...result,
        text,
        isStale,
        hasNetwork: network.lines.length > 0,
        reasons: await fetchProblems({ ...result, text }),
      };
    },
    renderResult,
  });
  return { node };
}

function renderResult({ text, record, findings, ends, reasons, isStale, hasNetwork }) {
  // The parser's own reasons replace the findings that only repeat them.
  const contradictions = findings.filter(({ reason }) => !reason);
  const problems = [
    ...contradictions.map(({ code, severity, span, order, fact }) => ({
      code,
      severity,
      spans: span ? [span] : [],
      context: [order && renderOrder(order), fact && renderFieldList(Object.entries(fact).map(renameFactField))],
    })),
    ...reasons,
    ...(contradictions.length < findings.length ? [{ code: "draft_needs_review" }] : []),
    ...(isStale ? [{ code: "feed_stale" }] : []),
  ];
  const verdict = findings.some(({ severity }) => severity === "error") ? "error" : problems.length ? "review" : "ok";
  return [
    createElement(`p.verdict.${verdict}`, {}, translate(`verdict:${verdict}`, { count: problems.length })),
    renderRecord({ task: "commands", record, text }, problems),
    ends.length > 0 && [createElement("h3", {}, translate("endedOrders")), ends.map(renderOrder)],
    createNote(
      translate(hasNetwork ? "checkedWithNetwork" : "checkedWithoutNetwork", { time: formatTime(record.issued_at) }),
    ),
  ];
}

// In a network's fact, the speed is the line's, and no limit.
const renameFactField = ([name, value]) => (name === "speed_kmh" ? ["lineSpeed", `${value} km/h`] : [name, value]);
