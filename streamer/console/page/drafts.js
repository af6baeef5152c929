// A draft is the state of an editor. It is stored after each edit, so that navigation or a reload loses nothing.
import { session } from "./session.js";

const getStorageKey = (key) => `railstream.draft.v1:${JSON.stringify([session.user?.name, key])}`;

export const loadDraft = (key) => JSON.parse(localStorage.getItem(getStorageKey(key)));
export const hasDraft = (key) => localStorage.getItem(getStorageKey(key)) !== null;
export const storeDraft = (key, draft) => localStorage.setItem(getStorageKey(key), JSON.stringify(draft));
export const removeDraft = (key) => localStorage.removeItem(getStorageKey(key));

export function buildDraft(form, object = {}) {
  const buildChildren = ({ name, is_list }) => (is_list ? (object[name] ?? []) : [object[name] ?? {}]);
  const children = form.children.map((child) => [
    child.name,
    buildChildren(child).map((each) => buildDraft(child, each)),
  ]);
  return { base: object, written: {}, children: Object.fromEntries(children) };
}

// The record's envelope is not editable.
export function buildRecordDraft(form, record) {
  const base = Object.entries(record).filter(([name]) => form.fields.some((field) => field.name === name));
  return { ...buildDraft(form, record), base: Object.fromEntries(base) };
}
