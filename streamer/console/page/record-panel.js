// A record that can be switched between its fields and its editor.
import { hasDraft } from "./drafts.js";
import { Editor, hasEditor } from "./editor.js";
import { createButton, createElement, createRow, setChildren } from "./elements.js";
import { createErrorBox, reportErrors } from "./problems.js";
import { renderRecord, renderRecordHeading, renderRecordJson } from "./record.js";
import { canDecide, isServer } from "./session.js";
import { translate } from "./translations.js";

export const isEditing = (node) => node.querySelector(".editor") !== null;

// `item` is as for Editor, with `problems`. `save(fields, version)` stores a correction, and then `onSaved()` runs.
// `controls` are displayed only while the editor is closed, and `commentField` always.
export function createRecordPanel(
  item,
  { save, onSaved, badges, controls, commentField, errorBox = createErrorBox() },
) {
  const [marked, problemList, fields] = renderRecord(item, item.problems);
  const [body, footer] = [createElement("div"), createElement("div.record-footer")];
  const node = createElement(
    "div.record",
    {},
    renderRecordHeading(item.record, badges),
    marked,
    problemList,
    body,
    footer,
    renderRecordJson(item.record),
  );
  const isEditable = hasEditor(item) && canDecide() && (isServer() || item.text != null); // training needs the text

  function showFields() {
    setChildren(body, fields);
    const editButton = isEditable && createButton(translate("correct"), showEditor);
    setChildren(footer, errorBox, createRow(controls, editButton, commentField));
  }

  function showEditor() {
    const editor = new Editor(item, marked);
    const close = () => {
      editor.discard();
      showFields();
    };
    const submit = () =>
      reportErrors(errorBox, async () => {
        const fields = await editor.parseFields();
        if (!fields) return;
        await save(fields, editor.version).catch((error) => {
          editor.showRejection(error);
          throw error;
        });
        close();
        await onSaved();
      });
    const acceptVersion = () => {
      editor.setVersion(item.version);
      showEditor();
    };
    const isOutdated = editor.version !== item.version;
    setChildren(
      body,
      isOutdated && [
        createElement(
          "div.notice",
          {},
          translate("draftOutdated"),
          createButton(translate("keepMyEdits"), acceptVersion),
        ),
        fields,
      ],
      editor.node,
    );
    const saveButton = Object.assign(createButton(translate("save"), submit, "primary"), { disabled: isOutdated });
    setChildren(footer, errorBox, createRow(saveButton, createButton(translate("discard"), close), commentField));
  }

  (isEditable && hasDraft(item.key) ? showEditor : showFields)();
  return node;
}
