// Renders a record: its text with the spans marked, its review reasons and its fields.
import { requestApi } from "./api.js";
import { createBadge, createElement, createNote, createRow } from "./elements.js";
import { formatField } from "./formats.js";
import { getLayout } from "./layouts.js";
import { createMark, renderMarkedText } from "./marked-text.js";
import { renderProblemList } from "./problems.js";
import { session } from "./session.js";
import { translate, translateProblem } from "./translations.js";

// The record's review reasons with their spans, or the cause of its failure.
export async function fetchProblems({ record, text }) {
  if (record.status === "error") return [{ code: record.cause, detail: record.detail }];
  if (!record.review?.length) return record.cause ? [{ code: record.cause }] : [];
  const isLocatable = ["command.v1", "incident.v1"].includes(record.schema);
  return requestApi("reasons", {
    body: { text: text ?? "", record: isLocatable ? record : { review: record.review } },
  });
}

export function summarizeReasons(reasons) {
  const [firstCode, ...otherCodes] = new Set(reasons.map((reason) => reason.split(":")[0]));
  return firstCode ? translateProblem(firstCode).text + (otherCodes.length ? ` +${otherCodes.length}` : "") : "";
}

// Returns the text, the problems and the fields.
export function renderRecord({ task, record, text }, problems) {
  const layout = getLayout(record, session.choices.task_info[task]?.columns ?? []);
  return [
    text == null ? createNote(translate("noText")) : renderMarkedText(text, layout.spans, problems),
    renderProblemList(problems, text),
    createElement("div.field-groups", {}, layout.fieldGroups.map(renderFieldList)),
  ];
}

export function renderRecordHeading(record, ...children) {
  const modelInfo = record.model && `${translate("confidence")} ${record.confidence} · ${record.model}`;
  return createRow(
    createGradeBadge(record),
    createBadge(translate(record.reviewed && record.status === "ok" ? "reviewed" : record.status), record.status),
    children,
    createElement("span.muted", {}, modelInfo),
  );
}

export const renderRecordJson = (record) =>
  createElement(
    "details",
    {},
    createElement("summary", {}, translate("fullRecord")),
    createElement("pre", {}, JSON.stringify(record, null, 1)),
  );

export const getGrade = ({ schema, grade }) => (schema === "ungraded.v1" ? "ungraded" : grade);

export function createGradeBadge(record) {
  const grade = getGrade(record);
  return typeof grade === "string" && createElement("span.badge.grade", { dataset: { grade } }, translate(grade));
}

export function renderFieldList(fields) {
  const pairs = fields
    .map(([name, value, hasSpan]) => [name, formatField(name, value), hasSpan])
    .filter(([, text]) => text)
    .map(([name, text, hasSpan]) =>
      createElement(
        "div",
        { dataset: { name } },
        createElement("dt", {}, translate(name)),
        createElement("dd", {}, hasSpan ? createMark(name, text) : text),
      ),
    );
  return pairs.length > 0 && createElement("dl.fields", {}, pairs);
}
