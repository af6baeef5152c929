// The server's shared review queue, and the decisions on any stored record.
import { MODEL_TIMEOUT_MS, fetchPages, requestApi } from "./api.js";
import { hasDraft } from "./drafts.js";
import {
  createBadge,
  createButton,
  createElement,
  createNote,
  createRow,
  createSelect,
  setChildren,
} from "./elements.js";
import { formatTime } from "./formats.js";
import { createErrorBox, reportErrors } from "./problems.js";
import { createRecordPanel, isEditing } from "./record-panel.js";
import { fetchProblems, summarizeReasons } from "./record.js";
import { canDecide, session } from "./session.js";
import { SplitView, renderTabs } from "./split-view.js";
import { openTransferDialog } from "./transfer-dialog.js";
import { translate } from "./translations.js";

export function countReviews(state, task) {
  const counts = Object.entries(session.status?.counts?.reviews ?? {});
  return counts.reduce((sum, [name, each]) => sum + (!task || name === task ? (each[state] ?? 0) : 0), 0);
}

export function createReviewView() {
  const filter = { state: "open", task: "" };
  const tabs = createElement("div");
  const taskOptions = Object.keys(session.choices.task_info).map((task) => [task, translate(task)]);
  const taskSelect = createSelect([["", translate("allTasks")], ...taskOptions], "", { ariaLabel: translate("task") });
  const errorBox = createErrorBox(); // outlives the panel, which is rebuilt after a version conflict
  let displayedId;

  function renderCounts() {
    const options = ["open", "done"].map((state) => [
      state,
      `${translate(`state:${state}`)} ${countReviews(state, filter.task)}`,
    ]);
    const content = renderTabs(options, filter.state, (state) => setFilter({ state }));
    if (content.outerHTML !== tabs.innerHTML) setChildren(tabs, content);
  }
  function setFilter(change) {
    Object.assign(filter, change);
    renderCounts();
    view.applyFilter();
  }
  taskSelect.onchange = () => setFilter({ task: taskSelect.value });

  const view = new SplitView({
    name: "review",
    toolbar: createElement(
      "div.toolbar",
      {},
      tabs,
      taskSelect,
      createButton(translate("transfer"), openTransferDialog),
    ),
    async fetchEntries(pageCount) {
      const { items, hasMore } = await fetchPages("reviews", filter, pageCount);
      return { items: items.map((entry) => ({ ...entry, hasDraft: hasDraft(entry.id) })), hasMore };
    },
    renderEntry: (entry) => ({ content: renderSummary(entry) }),
    async fetchDetail(id) {
      const item = await requestApi(`records/${encodeURIComponent(id)}`);
      return { ...item, key: item.id, problems: await fetchProblems(item) };
    },
    renderDetail(item) {
      if (item.id !== displayedId) setChildren(errorBox);
      displayedId = item.id;
      return renderItem(item, view, errorBox);
    },
    isDetailPinned: isEditing,
  });
  view.showStatus = renderCounts;
  return view;
}

function renderSummary({ task, reported_at, review, excerpt, last_decision, hasDraft }) {
  return [
    createRow(
      createElement("strong", {}, summarizeReasons(review) || translate(task)),
      hasDraft && createBadge(translate("unsavedEdits"), "review"),
    ),
    createElement("p.excerpt", { lang: "zh" }, excerpt),
    createNote(
      `${translate(task)} · ${formatTime(reported_at)}`,
      last_decision && ` · ${translate(`decided:${last_decision.decision}`)} · ${last_decision.reviewer}`,
    ),
  ];
}

function listDecisions({ state, decisions, is_dismissed, record }) {
  const decisionInForce = decisions.findLast(({ decision }) => !["reopen", "acknowledge"].includes(decision))?.decision;
  const isDecided = decisionInForce !== undefined && decisionInForce !== "withdraw";
  return [
    state !== "done" && record.schema !== "ungraded.v1" && "confirm",
    (state !== "done" || !is_dismissed) && "dismiss",
    state === "done" && "reopen",
    isDecided && "withdraw",
  ].filter(Boolean);
}

function renderItem(item, view, errorBox) {
  const comment = createElement("input.grow", {
    name: "comment",
    placeholder: translate("comment"),
    ariaLabel: translate("comment"),
  });
  const refresh = () => Promise.all([view.refreshList(), view.refreshDetail(), session.pollStatus()]);
  async function postDecision(decision, version, fields) {
    const body = { decision, version, fields, comment: comment.value.trim() || undefined };
    await requestApi(`records/${item.id}/decisions`, { body, timeoutMs: MODEL_TIMEOUT_MS }).catch(async (error) => {
      if (error.status === 409) await refresh();
      throw error;
    });
  }
  // Only the changed fields are sent, because the server regrades a report whose grade was left as it is.
  function saveCorrection(fields, version) {
    const changes = Object.entries(fields).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(item.record[name]),
    );
    return changes.length
      ? postDecision("correct", version, Object.fromEntries(changes))
      : postDecision("confirm", version);
  }
  const createDecisionButton = (decision) =>
    createButton(
      translate(`decide:${decision}`),
      () => reportErrors(errorBox, () => postDecision(decision, item.version).then(refresh)),
      decision === "confirm" ? "primary" : "",
    );
  const nextEntry =
    item.state === "done" && view.entries.find((entry) => entry.state === "open" && entry.id !== item.id);
  return [
    createRecordPanel(item, {
      save: saveCorrection,
      onSaved: refresh,
      badges: [
        item.is_dismissed && createBadge(translate("decided:dismiss"), "error"),
        item.incident_id && createElement("a", { href: `#/alerts/${item.incident_id}` }, translate("openIncident")),
      ],
      controls: [
        nextEntry && createElement("a.button.primary", { href: `#/review/${nextEntry.id}` }, translate("nextRecord")),
        canDecide() && listDecisions(item).map(createDecisionButton),
      ],
      commentField: canDecide() && comment,
      errorBox,
    }),
    item.decisions.length > 0 && [
      createElement("h3", {}, translate("history")),
      createElement("ol.history", {}, item.decisions.map(renderDecision)),
    ],
  ];
}

const renderDecision = ({ decision, reviewer, decided_at, comment }) =>
  createElement(
    "li",
    {},
    createElement("strong", {}, translate(`decided:${decision}`)),
    ` · ${reviewer} · ${formatTime(decided_at)}`,
    comment && createElement("q", {}, comment),
  );
