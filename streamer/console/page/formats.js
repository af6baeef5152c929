// Formats values for display. The server parses the result of `formatField` back to the same value.
import { getLocale, translate } from "./translations.js";

const DAY_MS = 86_400_000;
const CHINA_OFFSET_MS = 8 * 3_600_000;
const ENUM_FIELDS = ["kind", "of", "direction", "train_class", "starts", "ends", "grade", "max_grade"];

// YYYY-MM-DDTHH:MM:SS in China time, whatever the browser's time zone is.
export const toChinaTime = (time) => new Date(new Date(time).getTime() + CHINA_OFFSET_MS).toISOString().slice(0, 19);

export function formatTime(time) {
  if (time == null) return "";
  return time.length === 10 ? time : toChinaTime(time).slice(0, 16).replace("T", " ");
}

export const formatPost = (meters) => `K${Math.floor(meters / 1000)}+${String(meters % 1000).padStart(3, "0")}`;

function formatDates(days) {
  const runs = [];
  for (const day of days) {
    if (runs.length && new Date(day) - new Date(runs.at(-1).at(-1)) === DAY_MS) runs.at(-1).push(day);
    else runs.push([day]);
  }
  return runs.map((run) => (run.length > 1 ? `${run[0]} ~ ${run.at(-1)}` : run[0])).join(", ");
}

function formatStop({ place, arrive, depart, pass, track }) {
  const times =
    arrive && depart ? `${arrive}/${depart}` : arrive ? `${arrive}到` : depart ? `${depart}开` : `${pass}通过`;
  return `${place}${times}${track ? `(${track}道)` : ""}`;
}

const formatTimetable = ({ trains, stops }) =>
  `${trains.length ? `${trains.join("、")}次：` : ""}${stops.map(formatStop).join("，")}`;

const FORMATTERS = {
  dates: formatDates,
  km_from_m: formatPost,
  km_to_m: formatPost,
  speed_kmh: (speed) => `${speed} km/h`,
  issued_at: formatTime,
  occurred_at: formatTime,
  timetable: (timetables) => timetables.map(formatTimetable).join("\n"),
  consist: (cars) => cars.map(({ type, count, seats }) => `${type}${count}${seats ? `(${seats})` : ""}`).join(", "),
};

function formatValue(value) {
  if (Array.isArray(value)) return value.map(formatValue).join(", ");
  return typeof value === "object"
    ? Object.values(value ?? {})
        .map(formatValue)
        .join(" ")
    : String(value);
}

export function formatField(name, value) {
  if (value == null || value === false) return "";
  if (value === true) return translate("yes");
  if (ENUM_FIELDS.includes(name)) return translate(value);
  return Object.hasOwn(FORMATTERS, name) ? FORMATTERS[name](value) : formatValue(value);
}

// A setting's values are translated under its name, because `none` and `other` also have other meanings.
export const formatFact = (name, value) =>
  typeof value === "string" ? translate(`${name}:${value}`) : value.toLocaleString(getLocale());

export const formatKind = ({ kind, of }) =>
  [kind, of]
    .filter(Boolean)
    .map((name) => translate(name))
    .join(" · ");

export function formatLocation(action) {
  const posts = [action.km_from_m, action.km_to_m].filter((post) => post != null).map(formatPost);
  return [
    action.line,
    [action.from, action.to].filter(Boolean).join("–"),
    formatField("direction", action.direction),
    posts.join("–"),
    ...["tracks", "switches"].map((name) => action[name] && `${translate(name)} ${action[name].join(", ")}`),
  ]
    .filter(Boolean)
    .join(" ");
}
