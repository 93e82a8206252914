import type { Camera } from "../canvas/camera";
import { exportSvg } from "../canvas/export";
import { button, html, setAttributes, svg } from "../dom";
import { FLOPS, HEAT_COLORS, type Measure, MEMORY, TIME } from "../heat";
import type { State } from "../state";

export const ZOOM_STEP = 1.3;

/** Strokes on a square of 16. */
const ICONS = {
  expand: "M4.5 6L8 2.5L11.5 6M4.5 10L8 13.5L11.5 10",
  collapse: "M4.5 2.5L8 6L11.5 2.5M4.5 13.5L8 10L11.5 13.5",
  zoomOut: "M3 8H13",
  zoomIn: "M3 8H13M8 3V13",
  fit: "M2.5 6V2.5H6M10 2.5H13.5V6M13.5 10V13.5H10M6 13.5H2.5V10",
  theme: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5A4.8 4.8 0 0 0 13.5 9.5Z",
  save: "M8 2.5V10M4.8 7L8 10.2L11.2 7M3 13.5H13",
};

/** `undefined` stands for the plain colours. */
export function measuresOf({ model }: State): (Measure | undefined)[] {
  const isProfiled = model.nodes.some((node) => node.seconds !== undefined);
  return [undefined, FLOPS, MEMORY, ...(isProfiled ? [TIME] : [])];
}

function colorSwitch(state: State): HTMLElement {
  const plain = state.model.data.modelDelta ? "Changes" : "Operators";
  const choices = measuresOf(state).map((measure) => {
    const choice = button(
      { title: measure?.explanation },
      () => state.setHeat(measure),
      measure?.name ?? plain,
    );
    const update = (): void =>
      setAttributes(choice, { "aria-pressed": String(state.heat?.measure === measure) });
    state.on("marks", update);
    update();
    return choice;
  });
  return html("div", { class: "switch", role: "group", "aria-label": "Colour by" }, ...choices);
}

export function toolbar(state: State, camera: Camera, search: HTMLElement): HTMLElement {
  const tool = (icon: keyof typeof ICONS, name: string, action: () => void): HTMLElement =>
    button(
      { class: "tool", title: name, "aria-label": name },
      action,
      svg("svg", { viewBox: "0 0 16 16" }, svg("path", { d: ICONS[icon] })),
    );
  return html(
    "header",
    {},
    html(
      "h1",
      {},
      button({ title: "Show the overview" }, () => state.select(undefined), state.model.data.title),
    ),
    search,
    colorSwitch(state),
    html(
      "div",
      { class: "tools" },
      tool("expand", "Open all groups", () => state.setAllOpen(true)),
      tool("collapse", "Close all groups", () => state.setAllOpen(false)),
      tool("zoomOut", "Zoom out", () => camera.zoom(1 / ZOOM_STEP)),
      tool("zoomIn", "Zoom in", () => camera.zoom(ZOOM_STEP)),
      tool("fit", "Fit to the window", () => camera.fit(state.scene.bounds)),
      tool("theme", "Light or dark", () => state.toggleTheme()),
      tool("save", "Export as SVG", () => exportSvg(state)),
    ),
  );
}

/** Says what the colours mean while they show heat. */
export function heatLegend(state: State): HTMLElement {
  const legend = html("div", { id: "legend", hidden: true });
  const gradient = `background: linear-gradient(90deg, ${HEAT_COLORS.map((color) => `rgb(${color.join()})`).join()})`;
  const update = (): void => {
    const { heat } = state;
    legend.hidden = !heat;
    if (!heat) return;
    legend.replaceChildren(
      html("b", {}, heat.measure.explanation),
      "0",
      html("i", { style: gradient }),
      heat.measure.format(heat.most),
    );
  };
  state.on("marks", update);
  state.on("scene", update);
  return legend;
}
