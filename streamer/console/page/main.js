// Sign-in, navigation, and the delivery of each status to the current view.
import { createAlertsView, listAlertLevels } from "./alerts-view.js";
import { hasToken, removeToken, requestApi, storeToken } from "./api.js";
import { createCheckView } from "./check-view.js";
import { createButton, createElement, createLabel, createNote, getElement, setChildren } from "./elements.js";
import { createFeedView, fetchFeedStatus } from "./feed-view.js";
import { Monitor } from "./monitor.js";
import { createErrorBox, showError } from "./problems.js";
import { createRegisterView } from "./register-view.js";
import { countReviews, createReviewView } from "./review-view.js";
import { isServer, session } from "./session.js";
import { getLocale, switchLanguage, translate } from "./translations.js";
import { createTrialView } from "./trial-view.js";

const MAX_REFRESH_INTERVAL_MS = 10_000; // orders start and end with no change in the database
const RETRY_INTERVAL_MS = 3000;
// A view has a `node`, and optionally `select(id)`, `showStatus(status)` and `refresh()`.
const VIEW_FACTORIES = {
  server: {
    alerts: createAlertsView,
    review: createReviewView,
    register: createRegisterView,
    check: createCheckView,
    try: createTrialView,
  },
  worker: { try: createTrialView, alerts: () => createFeedView("alerts"), review: () => createFeedView("review") },
};

let views = {};
let viewName;
let lastRefresh = null; // {changeCount, timeMs}
let isRefreshing = false;

const monitor = new Monitor({
  fetchStatus: () => (isServer() ? requestApi("status") : fetchFeedStatus()),
  onStatus: applyStatus,
  onUnauthorized: showSignIn,
});
session.pollStatus = () => monitor.poll();

function applyStatus(status) {
  session.status = status;
  renderNavigation();
  views[viewName].showStatus?.(status);
  const isCurrent =
    lastRefresh?.changeCount === status.change_count && Date.now() - lastRefresh?.timeMs < MAX_REFRESH_INTERVAL_MS;
  if (!isRefreshing && !(isServer() && isCurrent)) refreshView();
}

async function refreshView() {
  isRefreshing = true;
  lastRefresh = { changeCount: session.status?.change_count, timeMs: Date.now() };
  try {
    if ((await views[viewName].refresh?.()) === false) lastRefresh = null;
  } finally {
    isRefreshing = false;
  }
}

function renderNavigation() {
  const { alerts = {}, conflicts } = session.status?.counts ?? {};
  const counts = {
    alerts: Object.values(alerts).reduce((sum, count) => sum + count, 0),
    review: countReviews("open"),
    register: conflicts?.open,
  };
  const highestLevel = listAlertLevels().find((level) => alerts[level]);
  const links = Object.keys(VIEW_FACTORIES[session.choices.mode]).map((name) =>
    createElement(
      "a",
      { href: `#/${name}`, ariaCurrent: String(name === viewName), dataset: { key: name } },
      translate(`view:${name}`),
      counts[name] > 0 &&
        createElement(
          "span.count",
          { title: translate(`count:${name}`), dataset: name === "alerts" ? { grade: highestLevel } : {} },
          counts[name],
        ),
    ),
  );
  // Replacing a link between a press and its release would lose the click.
  const content = createElement("div", {}, links);
  if (content.innerHTML !== getElement("navigation").innerHTML) setChildren(getElement("navigation"), links);
  document.title =
    isServer() && counts.alerts ? `(${counts.alerts}) ${translate(highestLevel)} · railstream` : "railstream";
}

function renderAccount() {
  document.documentElement.lang = getLocale();
  const changeLanguage = () => {
    switchLanguage();
    views = {};
    renderAccount();
    if (!session.choices) return showSignIn();
    showRoute();
    monitor.poll();
  };
  const signOut = () => {
    removeToken();
    showSignIn();
  };
  setChildren(
    getElement("account"),
    session.user && createElement("span", {}, session.user.name, session.user.role === "read" && translate("readOnly")),
    session.choices && hasToken() && createButton(translate("signOut"), signOut),
    Object.assign(createButton(translate("otherLanguage"), changeLanguage), { id: "language" }),
  );
}

function showRoute() {
  if (!session.choices) return;
  const factories = VIEW_FACTORIES[session.choices.mode];
  const [, name, id] = location.hash.split("/");
  viewName = Object.hasOwn(factories, name) ? name : Object.keys(factories)[0];
  const view = (views[viewName] ??= factories[viewName]());
  if (!view.node.isConnected) setChildren(getElement("view"), view.node);
  view.select?.(id ? decodeURIComponent(id) : null);
  if (session.status) view.showStatus?.(session.status);
  renderNavigation();
  refreshView();
}

// Drafts stay in the browser, so an expired token loses no edits.
function showSignIn(error) {
  monitor.stop();
  Object.assign(session, { choices: null, user: null, status: null });
  views = {};
  document.title = "railstream";
  const errorBox = createErrorBox();
  if (error && hasToken()) showError(errorBox, error);
  const input = createElement("input", {
    id: "token",
    type: "password",
    autocomplete: "current-password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    storeToken(input.value.trim());
    startConsole();
  };
  setChildren(getElement("navigation"));
  renderAccount();
  setChildren(
    getElement("view"),
    createElement(
      "form.panel",
      { id: "sign-in", onsubmit },
      createLabel(translate("token"), input),
      errorBox,
      createElement("button.primary", {}, translate("signIn")),
      createNote(translate("tokenNote")),
    ),
  );
  input.focus();
}

async function startConsole() {
  try {
    const choices = await requestApi("choices");
    const status = choices.mode === "server" ? await requestApi("status") : null;
    Object.assign(session, { choices, status, user: status?.reviewer });
  } catch (error) {
    if (error.status === 401) return showSignIn(error);
    const errorBox = createErrorBox();
    showError(errorBox, error);
    setChildren(getElement("view"), errorBox);
    return void setTimeout(startConsole, RETRY_INTERVAL_MS);
  }
  renderAccount();
  showRoute();
  monitor.start();
}

addEventListener("hashchange", showRoute);
document.addEventListener("visibilitychange", () => session.choices && !document.hidden && monitor.poll());
renderAccount();
startConsole();
