// The controls of an editor's fields. The server describes each form, and parses what is written in it.
import { createElement, createSelect } from "./elements.js";
import { formatFact, formatField } from "./formats.js";
import { session } from "./session.js";
import { translate } from "./translations.js";

const getFieldValue = (draft, name) => draft.written[name] ?? draft.base[name];

export const listOptions = (field, draft) =>
  field.parent ? (field.options_by_parent[getFieldValue(draft, field.parent)] ?? []) : field.options;

export const hasStaleChoice = (field, draft) =>
  field.type === "choice" && !listOptions(field, draft).includes(getFieldValue(draft, field.name));

function describeOption(field, draft, option) {
  if (field.type === "figure") return formatFact(getFieldValue(draft, field.parent), option);
  const rule = field.name === "item" && session.choices.items.find((each) => each.item === option);
  return rule ? `${option} ${rule.text}` : translate(option);
}

export function createControl(field, draft) {
  const options = listOptions(field, draft);
  if (field.type === "flag") {
    const choices = [
      ["", translate("no")],
      ["true", translate("yes")],
    ];
    return createSelect(choices, String(getFieldValue(draft, field.name)));
  }
  if (options.length) {
    const choices = options.map((option) => [option, describeOption(field, draft, option)]);
    return createSelect([["", "—"], ...choices], getFieldValue(draft, field.name));
  }
  return createElement(["paragraph", "timetable"].includes(field.type) ? "textarea" : "input", {
    value: draft.written[field.name] ?? formatField(field.name, draft.base[field.name]),
    placeholder: field.example && translate("forExample", { example: field.example }),
    autocomplete: "off",
    lang: "zh",
  });
}

export function createSuggestionList(field, control) {
  if (!field.suggestions?.length) return null;
  control.setAttribute("list", `${control.id}-suggestions`);
  return createElement(
    "datalist",
    { id: `${control.id}-suggestions` },
    field.suggestions.map((each) => new Option(each)),
  );
}
