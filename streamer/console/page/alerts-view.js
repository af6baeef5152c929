// The server's alerts, one for each incident. An alert stays until a reviewer acknowledges it.
import { fetchPages, requestApi } from "./api.js";
import { createBadge, createButton, createElement, createNote, createRow, setChildren } from "./elements.js";
import { formatFact, formatTime } from "./formats.js";
import { createErrorBox, reportErrors } from "./problems.js";
import { createGradeBadge, fetchProblems, renderFieldList } from "./record.js";
import { canDecide, session } from "./session.js";
import { SplitView, renderTabs } from "./split-view.js";
import { formatToll, renderTimeline, sortToll } from "./timeline.js";
import { translate } from "./translations.js";

// Highest first, as the server orders them.
export const listAlertLevels = () => session.choices.alert_levels;

const getDisplayedGrade = ({ alert, grade }) => (alert && !alert.acknowledged ? alert.level : grade);

export function createAlertsView() {
  const filter = { state: "unacknowledged", level: null };
  const overview = createElement("div.tiles", { role: "group" });
  const toolbar = createElement("div.toolbar");
  const errorBox = createErrorBox();
  let renderedCounts;

  const acknowledge = (incident) =>
    reportErrors(errorBox, async () => {
      const body = { version: incident.alert.version };
      await requestApi(`alerts/${incident.id}/acknowledge`, { body }).finally(() =>
        Promise.all([view.refresh(), session.pollStatus()]),
      );
    });
  const createAcknowledgeButton = (incident, className) =>
    incident.alert &&
    !incident.alert.acknowledged &&
    canDecide() &&
    createButton(translate("acknowledge"), () => acknowledge(incident), className);
  const setFilter = (change) => {
    Object.assign(filter, change);
    renderFilters();
    view.applyFilter();
  };

  function renderFilters() {
    const counts = session.status.counts.alerts ?? {};
    renderedCounts = JSON.stringify(counts);
    const tiles = listAlertLevels().map((level) => {
      const tile = createButton(
        [createElement("strong", {}, counts[level] ?? 0), translate(level)],
        () => setFilter({ state: "unacknowledged", level: filter.level === level ? null : level }),
        counts[level] ? "tile" : "tile zero",
      );
      Object.assign(tile.dataset, { grade: level, key: level });
      return Object.assign(tile, { ariaPressed: String(filter.level === level) });
    });
    const tabs = ["unacknowledged", "acknowledged", "allIncidents"].map((state) => [state, translate(state)]);
    setChildren(overview, tiles);
    setChildren(
      toolbar,
      renderTabs(tabs, filter.state, (state) => setFilter({ state, level: null })),
    );
  }

  const view = new SplitView({
    name: "alerts",
    previewsFirstEntry: true,
    overview: [overview, errorBox],
    toolbar,
    async fetchEntries(pageCount) {
      const request = filter.state === "allIncidents" ? ["incidents", {}] : ["alerts", filter];
      const { items, hasMore } = await fetchPages(...request, pageCount);
      return { items, hasMore, note: filter.level && translate("filteredByGrade", { grade: translate(filter.level) }) };
    },
    renderEntry: (incident) => ({
      grade: getDisplayedGrade(incident),
      content: renderSummary(incident),
      button: createAcknowledgeButton(incident),
    }),
    fetchDetail: fetchIncident,
    renderDetail: ({ incident, reports }) => [
      renderHeading(incident, createAcknowledgeButton(incident, "primary trailing")),
      renderTimeline(reports),
    ],
  });
  view.showStatus = ({ counts }) => JSON.stringify(counts.alerts ?? {}) !== renderedCounts && renderFilters();
  return view;
}

async function fetchIncident(id) {
  const path = `incidents/${encodeURIComponent(id)}`;
  const [incident, { items }] = await Promise.all([requestApi(path), fetchPages(`${path}/reports`, { limit: 200 })]);
  const reports = await Promise.all(
    items.map(async (report) => ({ ...report, problems: await fetchProblems(report) })),
  );
  return { incident, reports };
}

// The alert's level is the highest grade since it was raised, so the current grade can differ from it.
function renderBadges(incident) {
  const { grade, max_grade, state, status } = incident;
  const displayedGrade = getDisplayedGrade(incident);
  const isWithdrawn = state === "withdrawn";
  const isLowered = !isWithdrawn && ![grade, "ungraded"].includes(displayedGrade);
  return [
    createGradeBadge({ grade: displayedGrade }),
    isWithdrawn && createBadge(translate("change:withdrawn")),
    isLowered && createBadge(translate("currentGrade", { grade: translate(grade) })),
    max_grade !== grade && createBadge(translate("possibleGrade", { grade: translate(max_grade) }), "review"),
    status === "review" && createBadge(translate("review"), "review"),
  ];
}

const formatTitle = ({ location, trains = [] }) => [location, trains.join(" ")].filter(Boolean).join(" · ");

function renderSummary(incident) {
  const { toll, report_count, last_reported_at, excerpt, key } = incident;
  return [
    createRow(renderBadges(incident)),
    createElement("p.title", { lang: "zh" }, formatTitle(incident) || excerpt || key || translate("unreadableReport")),
    createElement("p", {}, formatToll(toll, 3) || incident.rule),
    createNote(`${formatTime(last_reported_at)} · ${translate("reportCount", { count: report_count })}`),
  ];
}

function renderHeading(incident, button) {
  const { alert, toll, item, rule } = incident;
  const figures = sortToll(toll).map(([name, value]) =>
    createElement(
      "div",
      { dataset: { name } },
      createElement("dt", {}, translate(name)),
      createElement("dd", {}, formatFact(name, value)),
    ),
  );
  return [
    createRow(renderBadges(incident), button),
    createElement("h2", { lang: "zh" }, formatTitle(incident) || incident.key || translate("incidents")),
    alert?.acknowledged &&
      createNote(translate("acknowledgedBy", { name: alert.acknowledged.by, time: formatTime(alert.acknowledged.at) })),
    figures.length > 0 && createElement("dl.toll", {}, figures),
    renderFieldList([
      ["rule", [item, rule].filter(Boolean).join(" ")],
      ...["occurred_at", "dangerous_goods", "key"].map((name) => [name, incident[name]]),
    ]),
  ];
}
