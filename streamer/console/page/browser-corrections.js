// On a worker, corrections stay in the browser, so the worker keeps no state and any replica can serve the page.
// An entry has `task`, `source` and `row`, and may have `fields`, which are the corrected fields of its record.
import { MODEL_TIMEOUT_MS, requestApi } from "./api.js";
import { getIssueDate } from "./editor.js";
import { createButton, createElement, createNote, createRow, downloadFile, setChildren } from "./elements.js";
import { session } from "./session.js";
import { translate } from "./translations.js";

const STORAGE_KEY = "railstream.corrections.v1";

const getFileName = (task) => `${task}-corrections.jsonl`;
const formatJsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
export const downloadTrainingRows = (task, rows) => downloadFile(getFileName(task), formatJsonLines(rows));

export function renderTrainCommand(task) {
  // Without a starter model there is no built-in corpus, so the corrections join the user's training file.
  const command = session.choices.task_info[task]?.has_starter_model
    ? `railstream train ${task} ${getFileName(task)}${task === "hazards" ? " --with-starter" : ""}`
    : `cat ${getFileName(task)} >> ${task}.jsonl && railstream train ${task} ${task}.jsonl`;
  return createElement("p", {}, createElement("code", {}, command));
}

// Not cached, because another tab can modify the storage.
export const loadCorrections = () => JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]");
const storeCorrections = (entries) => localStorage.setItem(STORAGE_KEY, JSON.stringify(entries));

// Entries of release 0.1.0 have no `fields`. Their row has the corrected labels, under the record's names.
export function findCorrectedFields({ task, source, text }) {
  const entry = loadCorrections().findLast(
    (each) => each.task === task && (source ? each.source === source : (each.text ?? each.row.text) === text),
  );
  if (!entry || entry.fields) return entry?.fields;
  const { schema, text: rowText, issued_at, ...labels } = entry.row;
  return rowText === text ? labels : undefined;
}

// A whole command gives one row for each item whose actions differ from `item.original`.
export async function buildCorrectionEntries(item, fields) {
  const body = { ...fields, text: item.text, issued_at: getIssueDate(item) };
  if (item.task === "commands") {
    const extractLabels = (actions) => actions.map(({ spans, status, review, ...labels }) => labels);
    const [before, after] = [item.original.actions, fields.actions].map(extractLabels);
    const serializeItem = (actions, number) => JSON.stringify(actions.filter((action) => action.item === number));
    const numbers = [...new Set([...before, ...after].map((action) => action.item))];
    body.actions = after;
    body.changed = numbers.filter((number) => serializeItem(before, number) !== serializeItem(after, number));
  }
  // Unedited facts are the model's own output, which must not become its labels.
  if (JSON.stringify(fields.facts) === JSON.stringify(item.original.facts)) delete body.facts;
  const rows = await requestApi(`correct/${item.task}`, { body, timeoutMs: MODEL_TIMEOUT_MS });
  const entries = rows.map((row) => ({ task: item.task, source: item.source, row }));
  Object.assign(entries.at(-1), { text: item.text, fields });
  return entries;
}

// A second correction of the same text replaces the first.
export function saveCorrectionEntries(entries) {
  const isReplaced = (stored) =>
    entries.some(
      ({ task, source, row }) =>
        stored.task === task &&
        ((source && stored.source === source) ||
          (stored.row.text === row.text && stored.row.issued_at === row.issued_at)),
    );
  storeCorrections([...loadCorrections().filter((stored) => !isReplaced(stored)), ...entries]);
}

export function showCorrections(node) {
  const entries = loadCorrections();
  const tasks = entries.map((entry) => entry.task).join();
  if (node.dataset.tasks === tasks) return; // rendering again would lose the keyboard focus
  node.dataset.tasks = tasks;
  const groups = [...Map.groupBy(entries, (entry) => entry.task)].map(([task, { length }]) => {
    const download = () =>
      downloadTrainingRows(
        task,
        loadCorrections().flatMap((entry) => (entry.task === task ? [entry.row] : [])),
      );
    const clear = () => {
      if (confirm(translate("clearAll"))) storeCorrections(loadCorrections().filter((entry) => entry.task !== task));
      showCorrections(node);
    };
    return createElement(
      "div",
      { id: `corrections-${task}` },
      createRow(
        createElement("span.grow", {}, `${translate(task)}: ${length}`),
        createButton(translate("download"), download),
        createButton(translate("clear"), clear),
      ),
      renderTrainCommand(task),
    );
  });
  const downloadAll = () => downloadFile("browser-corrections.jsonl", formatJsonLines(loadCorrections()));
  setChildren(
    node,
    createElement("h2", {}, translate("corrections")),
    groups,
    createNote(translate(entries.length ? "storageNote" : "nothing")),
    entries.length > 0 && createButton(translate("downloadForServer"), downloadAll),
  );
}
