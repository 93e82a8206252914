import { STAGE_COLORS } from "../canvas/marks";
import { button, type Child, html } from "../dom";
import { counted, formatBytes, formatFlops, formatShare } from "../format";
import type { Cut, Stage } from "../model/cut";
import { bytesOf } from "../model/model";
import type { State } from "../state";
import { heading, list, properties, section, tensorEntry } from "./parts";

/** A stage's costs, and below them what it hands on. */
export function stageCard(state: State, index: number, stage: Stage): HTMLElement {
  const whole = state.outline.root.totals.flops;
  const bound = stage.passes.some(({ bytes }) => bytes === undefined) ? "at least " : "";
  const crossing = `${counted(stage.passes.length, "tensor")} of ${bound}${formatBytes(bytesOf(stage.passes))}`;
  return html(
    "div",
    { class: "stage", "data-stage": index % STAGE_COLORS },
    html(
      "div",
      { class: "costs" },
      html("h4", {}, `Stage ${index + 1}`, html("small", {}, counted(stage.nodes.size, "node"))),
      html(
        "span",
        { class: "bar" },
        html("i", { style: `width: ${(100 * stage.flops) / (whole || 1)}%` }),
      ),
      properties([
        ["compute", `${formatFlops(stage.flops)} · ${formatShare(stage.flops, whole)}`],
        ["weights", formatBytes(stage.weightBytes)],
        index > 0 &&
          stage.inputs.length > 0 && [
            "also reads",
            stage.inputs.map(({ name }) => name).join(", "),
          ],
      ]),
    ),
    stage.passes.length > 0 &&
      html(
        "div",
        { class: "crossing" },
        html("h4", {}, `Passes on ${crossing}`),
        list(stage.passes, (tensor) => tensorEntry(state, tensor), 6),
      ),
  );
}

/** Where a browser withholds the clipboard, the text is selected for the user to copy. */
async function copy(code: HTMLElement): Promise<string> {
  try {
    await navigator.clipboard.writeText(code.textContent);
    return "Copied";
  } catch {
    getSelection()?.selectAllChildren(code);
    return "Press Ctrl+C";
  }
}

function command(cut: Cut): HTMLElement {
  // Each word is a block, so that no line breaks after a dash.
  const words = cut.command.split(/(?<= )/).map((word) => html("span", {}, word));
  const code = html("code", {}, ...words);
  const copier: HTMLElement = button(
    { class: "primary" },
    () => void copy(code).then((outcome) => (copier.textContent = outcome)),
    "Copy the command",
  );
  return html("div", { class: "command" }, code, copier);
}

export function cutDetails(state: State): Child[] {
  const { cut, cutPlaces } = state;
  if (!cut) return [];
  if ("reason" in cut) return [section("No cut here", html("p", { class: "refusal" }, cut.reason))];
  return [
    heading(
      `A cut into ${cut.stages.length} stages`,
      `after ${cutPlaces.map(({ name }) => name).join(", ")}`,
    ),
    html(
      "section",
      { "aria-label": "Stages" },
      ...cut.stages.map((stage, index) => stageCard(state, index, stage)),
    ),
    command(cut),
    html("p", { class: "hint" }, "Click another edge with Shift to cut there too."),
  ];
}
