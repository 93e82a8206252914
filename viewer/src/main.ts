import { Canvas } from "./canvas/canvas";
import { followKeys } from "./controls/keyboard";
import { MemoryChart } from "./controls/memory_chart";
import { Minimap } from "./controls/minimap";
import { Search } from "./controls/search";
import { heatLegend, measuresOf, toolbar } from "./controls/toolbar";
import type { PageData } from "./data";
import { html } from "./dom";
import { TIME } from "./heat";
import { Model } from "./model/model";
import { panel } from "./panel/panel";
import { State } from "./state";

const data = JSON.parse(document.getElementById("data")?.textContent ?? "") as PageData;
const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.dataset.theme = prefersDark ? "dark" : "light";
document.title = `${data.title} · Kerf`;

const state = new State(new Model(data));
const canvas = new Canvas(state);
const search = new Search(state, () => canvas.element.focus());
document.body.append(
  toolbar(state, canvas.camera, search.element),
  new Minimap(state, canvas.camera).element,
  html("main", {}, canvas.element, heatLegend(state)),
  new MemoryChart(state).element,
  panel(state),
);
followKeys(state, canvas.camera, search.input);
if (measuresOf(state).includes(TIME)) state.setHeat(TIME);
canvas.start();

// For tests and benchmarks: a task that is queued within a frame runs once that is painted.
requestAnimationFrame(() =>
  setTimeout(() => (document.body.dataset.drawn = String(performance.now()))),
);
