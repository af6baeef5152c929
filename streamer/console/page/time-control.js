// Selects the moment that the register shows. A null time follows the server's clock.
import { createButton, createElement, createRow } from "./elements.js";
import { toChinaTime } from "./formats.js";
import { translate } from "./translations.js";

const MINUTE_MS = 60_000;
const SLIDER_MINUTES = 12 * 60; // on each side of the slider's centre

export function createTimeControl(onChange) {
  let displayedMs = Date.now();
  let centerMs = displayedMs;
  const input = createElement("input", { type: "datetime-local", name: "at", ariaLabel: translate("moment") });
  const slider = createElement("input.grow", {
    type: "range",
    min: -SLIDER_MINUTES,
    max: SLIDER_MINUTES,
    step: 5,
    value: 0,
    ariaLabel: translate("moment"),
  });
  const nowButton = createButton(translate("now"), () => onChange(null));
  const display = (timeMs) => {
    displayedMs = timeMs;
    if (document.activeElement !== input) input.value = toChinaTime(timeMs).slice(0, 16);
    if (Math.abs(timeMs - centerMs) > SLIDER_MINUTES * MINUTE_MS) centerMs = timeMs;
    slider.value = (timeMs - centerMs) / MINUTE_MS;
  };
  const select = (timeMs) => {
    display(timeMs);
    onChange(`${toChinaTime(timeMs).slice(0, 16)}+08:00`);
  };
  const createStepButton = (hours) =>
    createButton(translate(hours < 0 ? "hourEarlier" : "hourLater"), () =>
      select(displayedMs + hours * 60 * MINUTE_MS),
    );
  input.onchange = () => Date.parse(`${input.value}+08:00`) > 0 && select(Date.parse(`${input.value}+08:00`));
  slider.oninput = () => select(centerMs + slider.value * MINUTE_MS);
  return {
    node: createRow(nowButton, input, createStepButton(-1), slider, createStepButton(1)),
    showTime(time, isLive) {
      nowButton.ariaPressed = String(isLive);
      if (isLive) centerMs = Date.parse(time);
      display(Date.parse(time));
    },
  };
}
