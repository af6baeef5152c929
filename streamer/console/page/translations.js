// Each translation is [English, Chinese]. A name with no entry is displayed untranslated.
const { labels, problems } = await (await fetch("translations.json")).json();

const LANGUAGE_KEY = "railstream.language";
let isChinese = (localStorage.getItem(LANGUAGE_KEY) ?? navigator.language).startsWith("zh");

export const getLocale = () => (isChinese ? "zh-CN" : "en-GB");

export const hasLabel = (name) => Object.hasOwn(labels, name);

export function translate(name, values = {}) {
  if (!hasLabel(name)) return name;
  return labels[name][Number(isChinese)].replace(/\{(\w+)\}/g, (_, key) => values[key]);
}

export const hasProblemTranslation = (code) => Object.hasOwn(problems, code);

// `code` is that of a review reason, a finding or an error.
export function translateProblem(code) {
  const { text, step } = problems[hasProblemTranslation(code) ? code : "unknown_code"];
  return { text: text[Number(isChinese)], step: step[Number(isChinese)], englishText: text[0] };
}

export function switchLanguage() {
  isChinese = !isChinese;
  localStorage.setItem(LANGUAGE_KEY, getLocale());
}
