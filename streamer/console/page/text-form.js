// The form of a text that is sent for parsing. Its input survives a reload and a change of language.
import { createButton, createElement, createLabel, createNote, createRow, setChildren } from "./elements.js";
import { Loader } from "./loader.js";
import { translate } from "./translations.js";

// `controls` are further named inputs. `fetchResult(values)` resolves to the argument of `renderResult`.
export function createTextForm({ name, controls, getExample, fetchResult, renderResult }) {
  const storageKey = `railstream.form.${name}`;
  const text = createElement("textarea", { name: "text", rows: 4, required: true, lang: "zh" });
  const result = createElement("section.panel.result", { ariaLive: "polite" });
  const loader = new Loader((data) => setChildren(result, renderResult(data)));
  const fillExample = () => {
    text.value = getExample();
    form.oninput();
    form.requestSubmit();
  };
  const form = createElement(
    "form.panel",
    {},
    createLabel(translate(`text:${name}`), text),
    createRow(
      controls,
      createButton(translate("example"), fillExample, "trailing"),
      createElement("button.primary", {}, translate(`submit:${name}`)),
    ),
    createNote(translate("nothingPublished")),
  );
  const getValues = () => Object.fromEntries(new FormData(form));
  for (const [key, value] of Object.entries(JSON.parse(sessionStorage.getItem(storageKey) ?? "{}")))
    form.elements[key].value = value;
  // A result must never stand beside a text that it is not about.
  form.oninput = () => {
    sessionStorage.setItem(storageKey, JSON.stringify(getValues()));
    loader.reset();
    setChildren(result);
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    loader.reset();
    setChildren(result, createNote(translate("loading")));
    if (!(await loader.load(() => fetchResult(getValues())))) setChildren(result);
  };
  return createElement("div.single", { id: name }, form, loader.errorBox, result);
}
