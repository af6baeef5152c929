// Exports the server's decisions as training rows, and imports corrections that were saved in a browser.
import { ApiError, MODEL_TIMEOUT_MS, fetchPages, requestApi } from "./api.js";
import { downloadTrainingRows, loadCorrections, renderTrainCommand } from "./browser-corrections.js";
import {
  createButton,
  createElement,
  createLabel,
  createNote,
  createRow,
  createSelect,
  setChildren,
} from "./elements.js";
import { createErrorBox, renderProblemList, reportErrors } from "./problems.js";
import { canDecide, session } from "./session.js";
import { translate } from "./translations.js";

const IMPORT_BATCH_SIZE = 100;
const MAX_BATCH_CHARACTERS = 500_000; // at 3 bytes each, within the server's limit on a request

function* splitBatches(entries) {
  let [batch, characterCount] = [[], 0];
  for (const entry of entries) {
    const size = JSON.stringify(entry).length;
    if (batch.length && (batch.length === IMPORT_BATCH_SIZE || characterCount + size > MAX_BATCH_CHARACTERS)) {
      yield batch;
      [batch, characterCount] = [[], 0];
    }
    batch.push(entry);
    characterCount += size;
  }
  if (batch.length) yield batch;
}

export async function importCorrections(entries) {
  const results = [];
  for (const batch of splitBatches(entries.map(({ task, source = null, row }) => ({ task, source, row }))))
    results.push(
      ...(await requestApi("corrections/import", { body: { entries: batch }, timeoutMs: MODEL_TIMEOUT_MS })).results,
    );
  return results;
}

// A line is a browser's entry, or a bare training row whose task is in the file's name or else `defaultTask`.
async function readEntries(file, defaultTask) {
  const task = Object.keys(session.choices.task_info).find((name) => file.name.startsWith(`${name}-`)) ?? defaultTask;
  return (await file.text()).split("\n").flatMap((line, index) => {
    if (!line.trim()) return [];
    try {
      const value = JSON.parse(line);
      return ["row" in value ? value : { task, row: value }];
    } catch {
      throw new ApiError("invalid_import_file", `${file.name}:${index + 1}`);
    }
  });
}

export function openTransferDialog() {
  const tasks = Object.entries(session.choices.task_info).filter(([, info]) => info.accepts_corrections);
  const taskSelect = createSelect(
    tasks.map(([task]) => [task, translate(task)]),
    "",
    { name: "task" },
  );
  const [errorBox, result] = [createErrorBox(), createElement("div", { role: "status" })];
  const showResult = (render) =>
    reportErrors(errorBox, async () => {
      setChildren(result, createNote(translate("loading")));
      setChildren(result, await render().finally(() => setChildren(result)));
    });

  async function exportRows() {
    const task = taskSelect.value;
    const { pages, items } = await fetchPages(`training-rows/${task}`, { limit: 200 }, Infinity, MODEL_TIMEOUT_MS);
    const skipped = pages.flatMap((page) => page.skipped ?? []);
    if (items.length) downloadTrainingRows(task, items);
    const createLink = (id) =>
      createElement("a", { href: `#/review/${id}`, onclick: () => dialog.close() }, translate("openRecord"));
    return [
      createElement("p", {}, translate("exportResult", { count: items.length, skippedCount: skipped.length })),
      items.length > 0 && renderTrainCommand(task),
      renderProblemList(
        skipped.map(({ record_id, detail }) => ({ code: "not_trainable", detail, context: createLink(record_id) })),
      ),
    ];
  }

  async function importEntries(entries) {
    const results = await importCorrections(entries);
    const counts = { imported: 0, unchanged: 0, rejected: 0 };
    for (const { outcome } of results) counts[outcome]++;
    const problems = results
      .map((each, index) => ({ ...each, context: createElement("p.excerpt", {}, entries[index].row?.text) }))
      .filter(({ outcome }) => outcome === "rejected");
    session.pollStatus();
    return [createElement("p", {}, translate("importResult", counts)), renderProblemList(problems)];
  }

  const fileInput = createElement("input", { type: "file", accept: ".jsonl" });
  fileInput.onchange = () =>
    showResult(async () => importEntries(await readEntries(fileInput.files[0], taskSelect.value))).then(
      () => (fileInput.value = ""),
    );
  const stored = loadCorrections();
  const dialog = createElement(
    "dialog.panel",
    { onclose: () => dialog.remove() },
    createRow(
      createElement("h2", {}, translate("transfer")),
      createButton(translate("close"), () => dialog.close(), "trailing"),
    ),
    createRow(
      createLabel(translate("task"), taskSelect),
      createButton(translate("exportRows"), () => showResult(exportRows), "primary"),
    ),
    canDecide() && [
      createElement("h3", {}, translate("importTitle")),
      createNote(translate("importNote")),
      createRow(
        createLabel(translate("importFile"), fileInput),
        stored.length > 0 &&
          createButton(translate("importStored", { count: stored.length }), () =>
            showResult(() => importEntries(stored)),
          ),
      ),
    ],
    errorBox,
    result,
  );
  document.body.append(dialog);
  dialog.showModal();
}
