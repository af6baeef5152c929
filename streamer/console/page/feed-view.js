// A worker's latest alerts or records to review, read from Kafka. Nothing can be acknowledged or decided.
import { requestApi } from "./api.js";
import { loadCorrections, showCorrections } from "./browser-corrections.js";
import { createBadge, createElement, createNote, createRow } from "./elements.js";
import { formatKind, formatTime } from "./formats.js";
import { createGradeBadge, fetchProblems, getGrade, summarizeReasons } from "./record.js";
import { session } from "./session.js";
import { SplitView } from "./split-view.js";
import { translate } from "./translations.js";
import { createUnstoredRecordPanel } from "./unstored-record.js";

// The result has the counts of a server's status.
export async function fetchFeedStatus() {
  if (document.hidden) return null;
  const feeds = await requestApi("feeds");
  const alerts = Object.fromEntries(
    [...Map.groupBy(feeds.alerts, getGrade)].map(([grade, { length }]) => [grade, length]),
  );
  return { feeds, counts: { alerts, reviews: { all: { open: feeds.review.length } } } };
}

function listEntries(name) {
  const correctedSources = new Set(loadCorrections().map((entry) => entry.source));
  const entries = (session.status?.feeds[name] ?? []).map((entry) => ({
    ...entry,
    recordId: entry.id,
    id: [entry.topic, entry.partition, entry.offset].join("/"),
    isCorrected: correctedSources.has(entry.source),
  }));
  const levels = session.choices.alert_levels;
  const getRank = (entry) => (levels.includes(getGrade(entry)) ? levels.indexOf(getGrade(entry)) : levels.length);
  return name === "alerts" ? entries.toSorted((a, b) => getRank(a) - getRank(b)) : entries;
}

export function createFeedView(name) {
  const corrections = createElement("section.panel", { id: "corrections" });
  const showCorrectedEntries = () => {
    showCorrections(corrections);
    view.refreshList();
  };
  const view = new SplitView({
    name,
    fetchEntries: async () => ({
      items: listEntries(name),
      isLoading: !session.status,
      note: translate("workerFeedNote"),
    }),
    renderEntry: (entry) => ({ grade: getGrade(entry), content: renderSummary(entry) }),
    async fetchDetail(id) {
      const item = await requestApi(`records/${id.split("/").map(encodeURIComponent).join("/")}`);
      return {
        ...item,
        source: Object.values(item.record.source ?? {}).join(":"),
        problems: await fetchProblems(item),
      };
    },
    renderDetail: (item) => createUnstoredRecordPanel(item, showCorrectedEntries),
    isDetailPinned: (detail) => detail.querySelector(".record") !== null, // a Kafka message never changes
  });
  view.node.append(corrections);
  view.showStatus = () => showCorrections(corrections);
  return view;
}

function renderSummary(entry) {
  const actions = entry.rows.filter((row) => row.kind).map((row) => [formatKind(row), ...(row.trains ?? [])].join(" "));
  const description = [entry.item, entry.rule, entry.label, actions.join("; ")].filter(Boolean).join(" ");
  return [
    createRow(
      createGradeBadge(entry),
      entry.isCorrected
        ? createBadge(translate("decided:correct"), "ok")
        : entry.status === "review" && createBadge(translate("review"), "review"),
    ),
    createElement("p.title", {}, description || summarizeReasons(entry.review)),
    createNote(`${formatTime(entry.time)} · ${entry.recordId}`),
  ];
}
