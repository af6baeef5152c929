// Assigns each restriction to a row of stations. A position is a fractional index into the row's stations.
import { formatPost } from "./formats.js";

// The kinds that restrict a location, with the style in which each is drawn.
export const KIND_STYLES = {
  block: "block",
  speed_limit: "limit",
  power_off: "power",
  lower_pantograph: "power",
  works: "works",
  ...Object.fromEntries(
    [
      "telephone_block",
      "single_line",
      "reverse_running",
      "bad_weather",
      "station_control",
      "rescue",
      "enter_blocked",
    ].map((kind) => [kind, "other"]),
  ),
};

const listPosts = (order) => [order.km_from_m, order.km_to_m].filter((post) => post != null);
const listStationNames = (order) => order.stations ?? [...new Set([order.from, order.to].filter(Boolean))];

// Returns rows of {name, stations, bars, isInferred}. Orders that the network does not cover get inferred rows.
export function buildRows(lines, orders) {
  const rows = lines.map((line) => ({ ...line, bars: [] }));
  const placements = [];
  for (const order of orders.filter((each) => Object.hasOwn(KIND_STYLES, each.kind))) {
    const names = listStationNames(order);
    const candidates = rows.filter((row) => !row.isInferred && locateOrder(row, order, names));
    const matches = candidates.filter((row) => !order.line || row.name === order.line);
    // An order inside a junction is drawn on each of its lines.
    for (const row of matches) placements.push([row, order, names]);
    if (matches.length) continue;
    const labels = names.length ? names : listPosts(order).map(formatPost);
    if (labels.length) placements.push([extendInferredRows(rows, order.line, labels), order, labels]);
  }
  for (const [row, order, names] of placements) row.bars.push({ order, range: locateOrder(row, order, names) });
  return rows;
}

// Sections that share an end station form one row.
function extendInferredRows(rows, lineName, names) {
  for (const row of rows.filter((each) => each.isInferred && (!lineName || !each.name || each.name === lineName))) {
    const rowNames = row.stations.map((station) => station.name);
    const sharedNames = names.filter((name) => rowNames.includes(name));
    if (sharedNames.length < names.length) {
      const [shared] = sharedNames;
      const isJoinedAtEnds = [rowNames, names].every((list) => [list[0], list.at(-1)].includes(shared));
      if (sharedNames.length !== 1 || !isJoinedAtEnds) continue;
      const added = (shared === names[0] ? names : names.toReversed()).slice(1).map((name) => ({ name }));
      row.stations =
        shared === rowNames.at(-1) ? [...row.stations, ...added] : [...added.toReversed(), ...row.stations];
    }
    row.name ??= lineName;
    return row;
  }
  rows.push({ name: lineName, stations: names.map((name) => ({ name })), bars: [], isInferred: true });
  return rows.at(-1);
}

function locateOrder(row, order, names) {
  const indices = names.map((name) => row.stations.findIndex((station) => station.name === name));
  if (indices.includes(-1)) return null;
  const positions = listPosts(order).map((post) => locatePost(row.stations, post));
  const section = indices.length ? [Math.min(...indices), Math.max(...indices)] : null;
  // Posts that contradict the named stations must not move the restriction away from them.
  const isUsable = (position) =>
    position != null && (section ? position >= section[0] && position <= section[1] : order.line === row.name);
  return positions.length && positions.every(isUsable) ? [Math.min(...positions), Math.max(...positions)] : section;
}

function locatePost(stations, post) {
  for (let index = 0; index + 1 < stations.length; index++) {
    const [start, end] = [stations[index].km_m, stations[index + 1].km_m];
    if (start != null && end != null && start !== end && (post - start) * (post - end) <= 0)
      return index + (post - start) / (end - start);
  }
  return null;
}
