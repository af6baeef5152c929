// A text with its values highlighted and its problems underlined. Offsets count code points, not UTF-16 units.
import { createElement } from "./elements.js";
import { translate } from "./translations.js";

export const createMark = (field, text) => createElement("mark", { title: translate(field), dataset: { field } }, text);

// `spans` has [field, start, end] entries. The span of a problem ends with the problem's number in its list.
export function renderMarkedText(text, spans, problems = []) {
  const characters = Array.from(text);
  const fields = new Array(characters.length).fill(null);
  const isFlagged = new Array(characters.length).fill(false);
  // The longest first, so that a span inside another stays visible.
  for (const [field, start, end] of spans.toSorted((a, b) => b[2] - b[1] - (a[2] - a[1])))
    fields.fill(field, start, end);
  const numbersByEnd = new Map();
  problems.forEach((problem, index) => {
    for (const [start, end] of problem.spans ?? []) {
      isFlagged.fill(true, start, end);
      numbersByEnd.set(end, [...(numbersByEnd.get(end) ?? []), index + 1]);
    }
  });
  const nodes = [];
  for (let start = 0, end = 1; start < characters.length; end++) {
    if (fields[end] === fields[start] && isFlagged[end] === isFlagged[start] && !numbersByEnd.has(end)) continue;
    const words = characters.slice(start, end).join("");
    const node = fields[start] ? createMark(fields[start], words) : words;
    const dataset = { numbers: numbersByEnd.get(end)?.join(",") ?? "" };
    nodes.push(isFlagged[start] ? createElement("span.flagged", { dataset }, node) : node);
    start = end;
  }
  return createElement("p.marked", { lang: "zh" }, nodes);
}

// The last selection inside each marked text. A tap on a button clears the browser's own selection.
const selections = new WeakMap();

document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  if (selection.isCollapsed) return;
  const range = selection.getRangeAt(0);
  const ancestor = range.commonAncestorContainer;
  const marked = (ancestor instanceof Element ? ancestor : ancestor.parentElement).closest(".marked");
  if (!marked) return;
  const prefix = new Range();
  prefix.setStart(marked, 0);
  prefix.setEnd(range.startContainer, range.startOffset);
  const start = Array.from(prefix.toString()).length;
  selections.set(marked, [start, start + Array.from(range.toString()).length]);
});

export const getSelectedSpan = (marked) => selections.get(marked);
