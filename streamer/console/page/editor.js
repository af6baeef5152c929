// The editor of one record. Paths such as "actions.0.trains" join its controls to the server's errors.
import { requestApi } from "./api.js";
import { buildDraft, buildRecordDraft, hasDraft, loadDraft, removeDraft, storeDraft } from "./drafts.js";
import { createControl, createSuggestionList, hasStaleChoice, listOptions } from "./editor-fields.js";
import { createButton, createElement, createRow, createSelect, setChildren } from "./elements.js";
import { formatField } from "./formats.js";
import { getSelectedSpan } from "./marked-text.js";
import { createErrorBox, reportErrors } from "./problems.js";
import { session } from "./session.js";
import { hasLabel, translate, translateProblem } from "./translations.js";

let editorCount = 0;

// A notice of an ungraded report can be corrected to an incident record.
export const hasEditor = ({ task, record }) =>
  Object.hasOwn(session.choices.forms, task) &&
  [session.choices.task_info[task].schema, "ungraded.v1"].includes(record.schema);

export const getIssueDate = ({ issued_at, record, received_on }) =>
  issued_at ?? record.header?.date ?? received_on ?? null;

export class Editor {
  node = createElement("div.editor");
  #id = `editor-${++editorCount}`;
  #errorBox = createErrorBox();
  #fieldViews = new Map(); // by path
  #latestRequestId = 0;
  #localErrors = {}; // by path; they last until the next edit
  #item;
  #marked;
  #form;
  #draft;

  // `item` has `key`, `task`, `text`, `record` and `version`. `marked` is the element that displays the text.
  constructor(item, marked) {
    this.#item = { ...item, text: item.text ?? "" };
    this.#marked = marked;
    this.#form = session.choices.forms[item.task];
    this.#draft = loadDraft(item.key) ?? { ...buildRecordDraft(this.#form, item.record), version: item.version };
    this.#render();
    if (hasDraft(item.key)) this.#validate();
  }

  // The version of the record that the edits started from.
  get version() {
    return this.#draft.version;
  }

  setVersion(version) {
    this.#draft.version = version;
    storeDraft(this.#item.key, this.#draft);
  }

  discard() {
    removeDraft(this.#item.key);
  }

  // Resolves to the record's fields, or to null after it has focused the first invalid field.
  async parseFields() {
    const { fields, errors } = await this.#requestFields({ isSaving: true });
    if (!Object.keys(errors).length) return fields;
    this.node.querySelector("[aria-invalid=true]")?.focus();
    return null;
  }

  // Displays a rejection of the whole record beside the field that it names.
  showRejection({ field, code }) {
    if (this.#fieldViews.has(field)) this.#showMessage(field, code);
  }

  async #requestFields({ isSaving }) {
    const requestId = ++this.#latestRequestId;
    const body = { text: this.#item.text, issued_at: getIssueDate(this.#item), draft: this.#draft };
    const result = await requestApi(`parse/${this.#item.task}`, { body });
    if (isSaving || requestId === this.#latestRequestId) this.#showResult(result, isSaving);
    return result;
  }

  #validate() {
    reportErrors(this.#errorBox, () => this.#requestFields({ isSaving: false }));
  }

  #showResult({ fields, errors: serverErrors }, isSaving) {
    const errors = { ...serverErrors, ...this.#localErrors };
    for (const [path, { field, draft, control }] of this.#fieldViews) {
      const isEdited = field.name in draft.written;
      const isUnfilled = errors[path] === "required" && !isSaving && control.ariaInvalid !== "true";
      const value = path.split(".").reduce((object, key) => object?.[key], fields);
      const preview = isEdited && !errors[path] && control.tagName !== "SELECT" ? formatField(field.name, value) : "";
      this.#showMessage(path, !isUnfilled && errors[path], preview !== control.value.trim() && preview);
    }
  }

  #showMessage(path, errorCode, preview) {
    const { field, control, message } = this.#fieldViews.get(path);
    const problem = errorCode && translateProblem(errorCode);
    const example = field.example && translate("forExample", { example: field.example });
    control.ariaInvalid = String(Boolean(errorCode));
    message.className = errorCode ? "field-error" : "field-preview";
    message.textContent = problem ? `${problem.text} — ${example || problem.step}` : preview ? `→ ${preview}` : "";
  }

  #applyEdit(edit, { isStructural = true } = {}) {
    edit();
    this.#localErrors = {};
    this.#latestRequestId++;
    storeDraft(this.#item.key, this.#draft);
    if (!isStructural) return;
    this.#render();
    this.#validate();
  }

  #render() {
    this.#fieldViews.clear();
    setChildren(this.node, this.#renderObject(this.#form, this.#draft, ""), this.#errorBox);
  }

  #renderObject(form, draft, path, removeButton) {
    const fields = form.fields.filter((field) => field.type !== "choice" || listOptions(field, draft).length);
    const isVisible = ({ name, is_common }) =>
      is_common || name in draft.written || formatField(name, draft.base[name]);
    const hiddenFields = fields.filter((field) => !isVisible(field));
    const inputs = createElement(
      "div.inputs",
      {},
      fields.filter(isVisible).map((field) => this.#renderField(form, field, draft, path)),
      form.has_quote && this.#renderQuote(form, draft, path),
    );
    const addButtons = form.children
      .filter((child) => child.is_list)
      .map((child) =>
        createButton(
          translate(`add:${child.name}`),
          () => this.#applyEdit(() => draft.children[child.name].push(buildDraft(child))),
          "quiet",
        ),
      );
    return [
      inputs,
      form.children.map((child) => this.#renderChildren(child, draft.children[child.name], `${path}${child.name}.`)),
      createRow(
        addButtons,
        hiddenFields.length > 0 && this.#renderFieldPicker(hiddenFields, draft, path),
        removeButton,
      ),
    ];
  }

  #renderChildren(form, drafts, path) {
    return drafts.map((draft, index) => {
      const title = translate(`one:${form.name}`);
      if (!form.is_list) {
        const open = Object.keys(draft.written).length > 0;
        const summary = createElement("summary", {}, title);
        return createElement("details", { open }, summary, this.#renderObject(form, draft, path));
      }
      const remove = () => this.#applyEdit(() => drafts.splice(index, 1));
      return createElement(
        "fieldset",
        { name: form.name },
        createElement("legend", {}, `${title} ${index + 1}`),
        this.#renderObject(
          form,
          draft,
          `${path}${index}.`,
          createButton(translate("remove"), remove, "quiet trailing"),
        ),
      );
    });
  }

  #renderFieldPicker(fields, draft, path) {
    const options = [["", translate("addField")], ...fields.map(({ name }) => [name, translate(name)])];
    const picker = createSelect(options, "", { className: "field-picker", ariaLabel: translate("addField") });
    picker.onchange = () => {
      this.#applyEdit(() => (draft.written[picker.value] = ""));
      this.#fieldViews.get(path + picker.value).control.focus();
    };
    return picker;
  }

  #renderField(form, field, draft, path) {
    const control = createControl(field, draft);
    const dependents = form.fields.filter((each) => each.parent === field.name);
    control.oninput = () =>
      this.#applyEdit(
        () => {
          draft.written[field.name] = control.value;
          for (const { name } of dependents.filter((each) => hasStaleChoice(each, draft))) draft.written[name] = "";
        },
        { isStructural: dependents.length > 0 },
      );
    const qualifiedName = `${form.name}.${field.name}`; // a name can have another meaning in one form
    const label = translate(hasLabel(qualifiedName) ? qualifiedName : field.name);
    return this.#wrapControl({ ...field, label }, draft, path, control);
  }

  #renderQuote(form, draft, path) {
    const sliceText = (span) =>
      Array.from(this.#item.text)
        .slice(...span)
        .join("");
    const { span, start = 0, end = 0 } = draft.base;
    const control = createElement("input", {
      value: draft.written.quote ?? sliceText(span ?? [start, end]),
      lang: "zh",
    });
    control.oninput = () => this.#applyEdit(() => (draft.written.quote = control.value), { isStructural: false });
    const applySelection = () => {
      const selection = getSelectedSpan(this.#marked);
      if (!selection) {
        this.#localErrors = { [`${path}quote`]: "nothing_selected" };
        return this.#validate();
      }
      this.#applyEdit(() =>
        Object.assign(draft, { selection, written: { ...draft.written, quote: sliceText(selection) } }),
      );
    };
    return this.#wrapControl(
      { name: "quote", label: translate("quote") },
      draft,
      path,
      control,
      createButton(translate("useSelection"), applySelection),
    );
  }

  #wrapControl(field, draft, path, control, button) {
    const name = path + field.name;
    const message = createElement("p", { id: `${this.#id}-${name}-message`, ariaLive: "polite" });
    Object.assign(control, { id: `${this.#id}-${name}`, name, onchange: () => this.#validate() });
    control.dataset.key = name;
    control.setAttribute("aria-describedby", message.id);
    this.#fieldViews.set(name, { field, draft, control, message });
    const isWide = control.tagName === "TEXTAREA";
    return createElement(
      isWide ? "div.field.full" : button || field.type === "dates" ? "div.field.wide" : "div.field",
      {},
      createElement("label", { htmlFor: control.id }, field.label),
      createElement("div.control", {}, control, button),
      createSuggestionList(field, control),
      message,
    );
  }
}
