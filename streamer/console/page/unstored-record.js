// The panel of a record that no server has stored: a pasted text, or a record from a worker's feeds.
// Its correction becomes training rows only.
import { ApiError } from "./api.js";
import { buildCorrectionEntries, findCorrectedFields, saveCorrectionEntries } from "./browser-corrections.js";
import { createBadge, createElement, setChildren } from "./elements.js";
import { createRecordPanel } from "./record-panel.js";
import { isServer } from "./session.js";
import { importCorrections } from "./transfer-dialog.js";
import { translate } from "./translations.js";

async function saveOnServer(entries) {
  const rejection = (await importCorrections(entries)).find(({ outcome }) => outcome === "rejected");
  if (rejection) throw new ApiError(rejection.code, rejection.detail);
}

// `item` has `task`, `text`, `record`, `problems`, and `source` if it came from a topic.
export function createUnstoredRecordPanel(item, onSaved) {
  const node = createElement("div");
  let correctedFields = isServer() ? undefined : findCorrectedFields(item);
  function render() {
    const current = {
      ...item,
      key: item.source ?? [item.task, item.text, item.issued_at],
      original: item.record,
      record: { ...item.record, ...correctedFields },
    };
    const panel = createRecordPanel(current, {
      async save(fields) {
        await (isServer() ? saveOnServer : saveCorrectionEntries)(await buildCorrectionEntries(current, fields));
        correctedFields = fields;
      },
      onSaved() {
        render();
        onSaved();
      },
      badges: correctedFields && createBadge(translate(isServer() ? "savedOnServer" : "savedInBrowser"), "ok"),
    });
    setChildren(node, panel);
  }
  render();
  return node;
}
