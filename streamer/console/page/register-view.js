// The orders in force at one moment: a line diagram, the open conflicts and a table.
import { fetchPages, requestApi } from "./api.js";
import { renderDiagram } from "./diagram.js";
import { createButton, createElement, createNote, createRow, createSelect, setChildren } from "./elements.js";
import { formatTime } from "./formats.js";
import { Loader } from "./loader.js";
import { renderOrder, renderOrderTable } from "./orders.js";
import { renderProblemList } from "./problems.js";
import { session } from "./session.js";
import { createTimeControl } from "./time-control.js";
import { translate } from "./translations.js";

const PAGE_SIZE = 500;
const PANEL_PADDING_PX = 36;
const INPUT_DELAY_MS = 150; // a dragged slider sends one request for each pause

export function createRegisterView() {
  const filter = { at: null, train: "", station: "", kind: "" };
  const [notice, diagram, conflicts, table] = [
    "div",
    "section.panel.diagram",
    "section.panel.conflicts",
    "section.panel",
  ].map((selector) => createElement(selector));
  let [pageCount, selectedId, inputTimer, network] = [1, null, undefined, undefined];
  let displayed = null;
  let drawnWidth;

  async function fetchRegister() {
    const parameters = { ...filter, limit: PAGE_SIZE };
    const [orders, openConflicts] = await Promise.all([
      fetchPages("orders", parameters, pageCount),
      fetchPages("orders/conflicts", { state: "open", at: filter.at }, pageCount),
    ]);
    network ??= await requestApi("orders/network");
    return {
      parameters,
      at: orders.pages[0].at,
      orders: orders.items,
      conflicts: openConflicts.items,
      hasMoreOrders: orders.hasMore,
      hasMoreConflicts: openConflicts.hasMore,
    };
  }
  const loader = new Loader(render);
  const refresh = () => loader.load(fetchRegister);
  const createMoreButton = () => createButton(translate("loadMore"), () => (pageCount++, refresh()));
  function setFilter(change) {
    Object.assign(filter, change);
    pageCount = 1;
    loader.reset();
    clearTimeout(inputTimer);
    inputTimer = setTimeout(refresh, INPUT_DELAY_MS);
  }
  const timeControl = createTimeControl((at) => setFilter({ at }));

  function selectOrder(order) {
    selectedId = order.order_id;
    render(displayed);
    table.querySelector(".selected").scrollIntoView({ block: "center", behavior: "smooth" });
  }

  function drawDiagram() {
    drawnWidth = node.clientWidth;
    const scrollOffsets = Array.from(diagram.querySelectorAll(".scroller"), (each) => each.scrollLeft);
    setChildren(diagram, renderDiagram(network.lines, displayed.orders, drawnWidth - PANEL_PADDING_PX, selectOrder));
    diagram.querySelectorAll(".scroller").forEach((scroller, index) => {
      const firstLabel = scroller.querySelector(".label rect");
      scroller.scrollLeft = scrollOffsets[index] ?? firstLabel.x.baseVal.value - scroller.clientWidth / 3;
    });
  }

  function render(data) {
    displayed = data;
    const { at, train, station, kind } = data.parameters;
    timeControl.showTime(data.at, at === null);
    setChildren(
      notice,
      at !== null && createElement("p.notice", {}, translate("notNow", { time: formatTime(data.at) })),
      (train || station || kind) && createElement("p.notice", {}, translate("filtered")),
      data.hasMoreOrders &&
        createElement("p.notice", {}, translate("partialRegister", { count: data.orders.length }), createMoreButton()),
    );
    drawDiagram();
    const problems = data.conflicts.map(({ code, orders }) => ({ code, context: orders.map(renderOrder) }));
    setChildren(
      conflicts,
      problems.length > 0 && [
        createElement("h2", {}, translate("openConflicts")),
        renderProblemList(problems),
        data.hasMoreConflicts && createMoreButton(),
      ],
    );
    setChildren(
      table,
      createElement("h2", {}, translate("activeOrders", { count: data.orders.length })),
      data.orders.length ? renderOrderTable(data.orders, selectedId) : createNote(translate("nothing")),
    );
  }

  const createFilterInput = (name) => {
    const label = translate(`filter:${name}`);
    const oninput = (event) => setFilter({ [name]: event.target.value.trim() });
    return createElement("input", { name, type: "search", placeholder: label, ariaLabel: label, oninput });
  };
  const kinds = [["", translate("allKinds")], ...session.choices.action_kinds.map((kind) => [kind, translate(kind)])];
  const kindSelect = createSelect(kinds, "", { name: "kind", ariaLabel: translate("kind") });
  kindSelect.onchange = () => setFilter({ kind: kindSelect.value });
  const filters = createRow(createFilterInput("train"), createFilterInput("station"), kindSelect);
  const node = createElement(
    "div",
    { id: "register" },
    createElement("section.panel.register-controls", {}, timeControl.node, filters),
    loader.errorBox,
    notice,
    diagram,
    conflicts,
    table,
  );
  new ResizeObserver(() => displayed && node.clientWidth && node.clientWidth !== drawnWidth && drawDiagram()).observe(
    node,
  );
  return { node, refresh };
}
