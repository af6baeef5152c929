// How each schema's fields are displayed. A schema that is not listed gets a plain list of its task's columns.
// `spans` has [field, start, end] entries, and each of `fieldGroups` has [name, value, hasSpan] entries.
import { formatFact } from "./formats.js";
import { translate } from "./translations.js";

const LAYOUT_BUILDERS = {
  "command.v1": buildCommandLayout,
  "incident.v1": buildIncidentLayout,
  "hazard.v1": buildHazardLayout,
  "report.v1": buildReportLayout,
};

export function getLayout(record, columns) {
  if (Object.hasOwn(LAYOUT_BUILDERS, record.schema)) return LAYOUT_BUILDERS[record.schema](record);
  return { spans: [], fieldGroups: [columns.filter((name) => name in record).map((name) => [name, record[name]])] };
}

function buildCommandLayout({ actions = [], remarks = [], header, issued_at }) {
  return {
    spans: actions.flatMap(({ spans: { review, ...spans } = {} }) =>
      Object.entries(spans).flatMap(([field, fieldSpans]) => fieldSpans.map((span) => [field, ...span])),
    ),
    fieldGroups: [
      ...actions.map(({ spans = {}, status, review, ...action }) =>
        Object.entries(action).map((pair) => [...pair, pair[0] in spans]),
      ),
      header
        ? [
            ["number", header.number],
            ["issuer", header.issuer],
            ["issued_at", issued_at],
          ]
        : [],
      [["remarks", remarks.map((remark) => remark.text)]],
    ],
  };
}

const listFactFields = (facts = []) =>
  facts.map(({ name, value, relation }) => [
    name,
    (relation === "addition" ? "+" : "") + formatFact(name, value),
    true,
  ]);

// A reduced alert can lack `facts` and `basis`.
function buildIncidentLayout(record) {
  const names = ["occurred_at", "location", "trains", "dangerous_goods", "follow_up", "retraction"];
  return {
    spans: (record.facts ?? []).map((fact) => [fact.name, ...fact.span]),
    fieldGroups: [
      listFactFields(record.facts),
      [
        ["rule", [record.item, record.basis?.rule].filter(Boolean).join(" ")],
        ["max_grade", record.max_grade !== record.grade && record.max_grade],
        ...names.map((name) => [name, record[name]]),
      ],
    ],
  };
}

function buildHazardLayout({ label, department, role, alternatives = [] }) {
  const otherLabels = alternatives.map((each) => `${each.label} ${each.probability}`);
  return {
    spans: [],
    fieldGroups: [
      [
        ["label", label ?? translate("noLabel")],
        ["department", department],
        ["role", role],
        ["alternatives", otherLabels],
      ],
    ],
  };
}

function buildReportLayout({ summary, toll, sections = {}, sentences = [], entities = [] }) {
  return {
    spans: [...sentences, ...entities].map((each) => [each.type ?? "summary", each.start, each.end]),
    fieldGroups: [
      [["summary", summary]],
      [["toll", toll?.text]],
      ...Object.entries(sections).map(([name, quoted]) => [[name, quoted.map((each) => each.text).join("")]]),
    ],
  };
}
