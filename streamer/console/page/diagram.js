// Draws the line diagram. The down track is above the up track, and each has its labels on its outer side.
import { KIND_STYLES, buildRows } from "./diagram-layout.js";
import { createElement, createNote, createSvgElement } from "./elements.js";
import { formatField, formatKind, formatLocation, formatPost } from "./formats.js";
import { translate } from "./translations.js";

// In pixels.
const MARGIN = 44;
const MIN_SPACING = 58;
const MAX_SPACING = 300;
const INFERRED_SPACING = 180;
const TRACK_OFFSET = 27;
const LANE_HEIGHT = 26;
const MIN_BAR_LENGTH = 14;
const STYLE_ORDER = ["other", "works", "power", "limit", "block"]; // the last is drawn on top

const estimateWidth = (label) => Array.from(label).reduce((sum, each) => sum + (each > "\u2e80" ? 12.5 : 7), 16);

// `onSelect` receives the order of a label that was activated.
export function renderDiagram(lines, orders, width, onSelect) {
  const rows = buildRows(lines, orders);
  const clearLines = rows.filter((row) => !row.bars.length).map((row) => row.name);
  const figures = rows.filter((row) => row.bars.length).map((row) => renderFigure(row, width, onSelect));
  const legend = STYLE_ORDER.toReversed().map((style) =>
    createElement("span", { dataset: { style } }, translate(`legend:${style}`)),
  );
  return [
    figures.length ? createElement("div.figures", {}, figures) : createNote(translate("noRestrictions")),
    clearLines.length > 0 && createNote(translate("otherLines", { lines: clearLines.join(", ") })),
    createElement("p.legend", {}, legend, createElement("span.unconfirmed", {}, translate("unconfirmed"))),
  ];
}

function renderFigure(row, width, onSelect) {
  const svg = renderRow(row, width, onSelect);
  const notes = [row.isInferred && "inferredRow", svg.getAttribute("width") > width + 1 && "scrollNote"].filter(
    Boolean,
  );
  return createElement(
    "figure",
    { className: row.isInferred ? "compact" : "" },
    createElement(
      "figcaption",
      {},
      row.name,
      notes.map((name) => createElement("span.muted", {}, translate(name))),
    ),
    createElement("div.scroller", {}, svg),
  );
}

function renderRow({ stations, bars, isInferred }, availableWidth, onSelect) {
  const sectionCount = Math.max(1, stations.length - 1);
  const minSpacing = Math.max(MIN_SPACING, ...stations.map(({ name }) => estimateWidth(name)));
  const maxSpacing = isInferred ? INFERRED_SPACING : MAX_SPACING;
  const spacing = Math.max(minSpacing, Math.min(maxSpacing, (availableWidth - 2 * MARGIN) / sectionCount));
  const width = 2 * MARGIN + spacing * sectionCount;
  const getX = (position) => MARGIN + spacing * (stations.length > 1 ? position : 0.5);
  // A single line's one track is drawn at the upper track's height.
  const isSingle = (position) =>
    stations[Math.max(0, Math.min(Math.floor(position), stations.length - 2))].track_count === 1;
  const lanes = { [-1]: [], 1: [] }; // for each side, the right end of the last label in each lane
  const segments = [];
  const labels = [];
  for (const { order, range } of bars.toSorted((a, b) => a.range[0] - b.range[0])) {
    const center = (getX(range[0]) + getX(range[1])) / 2;
    const halfLength = Math.max(MIN_BAR_LENGTH, getX(range[1]) - getX(range[0])) / 2;
    const isOnSingle = isSingle(range[0]) && isSingle(range[1] - 1e-6);
    const sides = isOnSingle ? [-1] : ({ down: [-1], up: [1] }[order.direction] ?? [-1, 1]);
    const style = KIND_STYLES[order.kind];
    const className = order.unconfirmed ? "unconfirmed" : "";
    const text = describeOrder(order);
    const labelWidth = estimateWidth(text);
    const left = Math.max(2, Math.min(center - labelWidth / 2, width - labelWidth - 2));
    for (const side of sides) {
      const freeLane = lanes[side].findIndex((right) => right < left);
      const lane = freeLane < 0 ? lanes[side].length : freeLane;
      lanes[side][lane] = left + labelWidth + 4;
      const [trackY, y] = [side * TRACK_OFFSET, side * (TRACK_OFFSET + LANE_HEIGHT * (lane + 1))];
      const bounds = { x1: center - halfLength, x2: center + halfLength, y1: trackY, y2: trackY };
      segments.push(
        createSvgElement("line", { ...bounds, class: `restriction ${className}`, "data-style": style }),
        createSvgElement("line", { x1: center, x2: center, y1: trackY, y2: y, class: "leader" }),
      );
      labels.push(renderLabel(order, text, { left, y, labelWidth, style, className }, onSelect));
    }
  }
  const getExtent = (side) => TRACK_OFFSET + LANE_HEIGHT * lanes[side].length + 16;
  const height = getExtent(-1) + getExtent(1);
  const getLayer = (node) => STYLE_ORDER.indexOf(node.dataset.style);
  return createSvgElement(
    "svg",
    { width, height, viewBox: `0 ${-getExtent(-1)} ${width} ${height}`, role: "group" },
    renderTracks(stations, getX, isSingle, width),
    segments.toSorted((a, b) => getLayer(a) - getLayer(b)),
    stations.map((station, index) => renderStation(station, getX(index))),
    labels,
  );
}

function describeOrder(order) {
  const scope = [
    ...(order.trains?.slice(0, 1) ?? []),
    order.trains?.length > 1 && `+${order.trains.length - 1}`,
    formatField("train_class", order.train_class),
    ...["tracks", "switches"].map((name) => order[name] && `${translate(name)} ${order[name].join(",")}`),
  ];
  const subject =
    order.kind === "speed_limit" && order.speed_kmh ? formatField("speed_kmh", order.speed_kmh) : formatKind(order);
  return [subject, ...scope, order.unconfirmed && "?"].filter(Boolean).join(" ");
}

function renderTracks(stations, getX, isSingle, width) {
  const drawTrack = (x1, x2, side) =>
    createSvgElement("line", { x1, x2, y1: side * TRACK_OFFSET, y2: side * TRACK_OFFSET, class: "track" });
  const bounds = stations.length > 1 ? stations.map((_, index) => getX(index)) : [MARGIN, width - MARGIN];
  const drawName = (name, side) =>
    createSvgElement("text", { x: 0, y: side * TRACK_OFFSET, class: "track-name" }, translate(name));
  return [
    bounds
      .slice(1)
      .map((end, index) => (isSingle(index) ? [-1] : [-1, 1]).map((side) => drawTrack(bounds[index], end, side))),
    !stations.every((_, index) => isSingle(index)) && [drawName("down", -1), drawName("up", 1)],
  ];
}

function renderStation({ name, km_m }, x) {
  const hasPost = km_m != null;
  return [
    createSvgElement("circle", { cx: x, cy: -TRACK_OFFSET, r: 4, class: "station" }),
    createSvgElement("circle", { cx: x, cy: TRACK_OFFSET, r: 4, class: "station" }),
    createSvgElement("text", { x, y: hasPost ? -7 : 0, class: "station-name", lang: "zh" }, name),
    hasPost && createSvgElement("text", { x, y: 9, class: "station-post" }, formatPost(km_m)),
  ];
}

function renderLabel(order, text, { left, y, labelWidth, style, className }, onSelect) {
  const label = createSvgElement(
    "g",
    { class: `label ${className}`, "data-style": style, "data-key": order.order_id, role: "button", tabindex: 0 },
    createSvgElement("title", {}, `${formatKind(order)} ${formatLocation(order)}`),
    createSvgElement("rect", { x: left, y: y - 11, width: labelWidth, height: 22, rx: 4 }),
    createSvgElement("text", { x: left + labelWidth / 2, y }, text),
  );
  label.onclick = () => onSelect(order);
  label.onkeydown = (event) => event.key === "Enter" && onSelect(order);
  return label;
}
