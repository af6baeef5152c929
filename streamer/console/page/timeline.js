// An incident's reports in the order of their times, each with the grade and the toll after it.
import { createBadge, createElement, createNote, createRow } from "./elements.js";
import { formatFact, formatTime } from "./formats.js";
import { renderMarkedText } from "./marked-text.js";
import { renderProblemList } from "./problems.js";
import { createGradeBadge } from "./record.js";
import { session } from "./session.js";
import { translate } from "./translations.js";

// Casualties come first, whatever order the reports gave the figures in.
export function sortToll(toll) {
  const names = session.choices.fact_names;
  return Object.entries(toll).toSorted(([a], [b]) => names.indexOf(a) - names.indexOf(b));
}

// With `maxCount`, the figures that are zero are omitted, and an ellipsis stands for those past the count.
export function formatToll(toll, maxCount = Infinity) {
  const figures = sortToll(toll)
    .filter(([, value]) => value || maxCount === Infinity)
    .map(([name, value]) => `${translate(name)}\u00a0${formatFact(name, value)}`);
  return [...figures.slice(0, maxCount), ...(figures.length > maxCount ? ["…"] : [])].join(" · ");
}

export function renderTimeline(reports) {
  const items = reports.map((report, index) => {
    const { record_id, reported_at, text, record, grade, toll, change, ignored } = report;
    const problems = ignored ? [] : report.problems;
    const spans = (record.facts ?? []).map((fact) => [fact.name, ...fact.span]);
    const isTollChanged = formatToll(toll) !== formatToll(reports[index - 1]?.toll ?? {});
    return createElement(
      "li",
      { className: ignored ? "ignored" : "", dataset: { grade } },
      createRow(
        createElement("time", {}, formatTime(reported_at)),
        change && [
          createElement("strong", {}, translate(`change:${change}`)),
          change !== "withdrawn" && createGradeBadge({ grade }),
        ],
        ignored && createBadge(translate(`ignored:${ignored}`)),
        record.reviewed && createBadge(translate("reviewed"), "ok"),
        createElement("a.trailing", { href: `#/review/${record_id}` }, translate("openRecord")),
      ),
      text == null ? createNote(translate("noText")) : renderMarkedText(text, spans, problems),
      isTollChanged && createNote(translate("runningToll"), formatToll(toll)),
      renderProblemList(problems, text),
    );
  });
  return [createElement("h3", {}, translate("timeline")), createElement("ol.timeline", {}, items)];
}
