// Renders review reasons, findings and errors: what is wrong, the words concerned, and the next step.
import { createElement, setChildren } from "./elements.js";
import { translate, translateProblem } from "./translations.js";

// `characters` is the text as an array of code points. `detail` is the server's English explanation.
export function renderProblem({ code, detail, item, spans = [], context }, characters = []) {
  const { text, step, englishText } = translateProblem(code);
  const quotes = new Set(spans.map(([start, end]) => characters.slice(start, end).join("")).filter(Boolean));
  return [
    createElement(
      "p",
      {},
      createElement("strong", {}, text),
      item != null && createElement("span.muted", {}, translate("itemNumber", { item })),
      [...quotes].map((quote) => createElement("q", { lang: "zh" }, quote)),
    ),
    context,
    createElement("p.next-step", {}, step),
    detail && englishText.toLowerCase() !== detail.toLowerCase() && createElement("p.detail", { lang: "en" }, detail),
  ];
}

export function renderProblemList(problems, text) {
  const characters = Array.from(text ?? "");
  const items = problems.map((problem) =>
    createElement(
      "li",
      { className: problem.severity ?? "", dataset: { code: problem.code } },
      renderProblem(problem, characters),
    ),
  );
  return items.length > 0 && createElement("ol.problems", {}, items);
}

export const createErrorBox = () => createElement("div.error-message", { role: "alert" });
export const showError = (box, error) => setChildren(box, renderProblem({ code: error.code, detail: error.message }));

// Runs `action`, and displays its failure in `box`.
export async function reportErrors(box, action) {
  setChildren(box);
  try {
    await action();
  } catch (error) {
    showError(box, error);
    box.scrollIntoView({ block: "nearest" });
    if (!error.code) throw error;
  }
}
