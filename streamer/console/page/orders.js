// Renders active orders, as a table or as the subject of a finding.
import { createBadge, createElement } from "./elements.js";
import { KIND_STYLES } from "./diagram-layout.js";
import { formatField, formatKind, formatLocation, formatTime } from "./formats.js";
import { translate, translateProblem } from "./translations.js";

const DETAIL_FIELDS = [
  "speed_kmh",
  "trains",
  "train_class",
  "excepted",
  "excepted_trains",
  "nth_train",
  "condition",
  "daily",
  "stock",
];

const createKindBadge = (order) =>
  createElement("span.badge", { dataset: { style: KIND_STYLES[order.kind] ?? "other" } }, formatKind(order));

function formatDetails(order) {
  return DETAIL_FIELDS.filter((name) => formatField(name, order[name]))
    .map((name) => (name === "speed_kmh" ? "" : `${translate(name)} `) + formatField(name, order[name]))
    .join(" · ");
}

const formatValidity = ({ valid_from, valid_until }) =>
  `${formatTime(valid_from) || translate("unknownStart")} → ${formatTime(valid_until) || translate("noEnd")}`;

const formatCommand = ({ number, id }) => (number ? translate("commandNumber", { number }) : String(id));

export const renderOrder = (order) =>
  createElement(
    "p.order",
    {},
    createKindBadge(order),
    [formatLocation(order), formatDetails(order), order.revokes && formatCommand({ number: order.revokes })]
      .filter(Boolean)
      .join(" · "),
    createElement("span.muted", {}, `${formatCommand(order.command)} · ${formatValidity(order)}`),
    order.unconfirmed && createBadge(translate("unconfirmed"), "review"),
  );

function renderDoubt({ code, command }) {
  const { text, step } = translateProblem(code);
  return createElement("p.muted", {}, text, command && ` (${formatCommand(command)})`, createElement("br"), step);
}

export function renderOrderTable(orders, selectedId) {
  const columns = {
    kind: createKindBadge,
    location: formatLocation,
    details: formatDetails,
    validity: formatValidity,
    command: (order) => formatCommand(order.command),
    status: (order) => [
      order.unconfirmed ? createBadge(translate("unconfirmed"), "review") : translate("inForce"),
      order.doubts.map(renderDoubt),
    ],
  };
  const renderRow = (order) =>
    createElement(
      "tr",
      { className: order.order_id === selectedId ? "selected" : "" },
      Object.entries(columns).map(([name, render]) =>
        createElement("td", { dataset: { label: translate(name) } }, render(order)),
      ),
    );
  const headings = Object.keys(columns).map((name) => createElement("th", { scope: "col" }, translate(name)));
  return createElement(
    "table",
    {},
    createElement("thead", {}, createElement("tr", {}, headings)),
    createElement("tbody", {}, orders.map(renderRow)),
  );
}
