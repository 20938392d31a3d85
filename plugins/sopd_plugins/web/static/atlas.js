// The icicle plot, with a recognition's candidate path lit up on it.
import { element, labelText } from "./elements.js";

const holder = document.querySelector("#atlas");
let cells = new Map();
let shown;

export async function loadAtlas() {
  const text = await (await fetch("atlas.svg")).text();
  const plot = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  holder.replaceChildren(plot);
  makeZoomable(plot);
  cells = new Map([...plot.querySelectorAll(".cell")].map((cell) => [Number(cell.dataset.id), read(cell)]));
  shown = undefined;
}

function read(cell) {
  const [name, detail] = cell.querySelectorAll("text");
  const fill = cell.querySelector("rect").getAttribute("fill");
  return { cell, name, detail, fill, title: name.textContent, facts: detail.textContent };
}

// A label has the same colour in the timelines as in the plot.
export function fillOf(label) {
  const match = [...cells.values()].find(({ title }) => title.replace(/^#\d+ /, "") === label);
  return (match ?? cells.get(0))?.fill;
}

export function showPath(recognition) {
  if (recognition === shown) return;
  shown = recognition;
  const path = new Map(recognition?.patterns.map((pattern) => [pattern.id, pattern]));
  holder.classList.toggle("lit", path.size > 0);
  for (const [id, { cell, name, detail, title, facts }] of cells) {
    const pattern = path.get(id);
    cell.classList.toggle("candidate", Boolean(pattern));
    cell.classList.toggle("applies", Boolean(pattern?.applies));
    name.textContent = pattern ? `${pattern.applies ? "●" : "○"} ${title}` : title;
    detail.textContent = pattern ? comparison(recognition.distance, pattern) : facts;
  }
  const longest = 1.1 * Math.max(recognition?.distance ?? 0, ...[...path.values()].map((p) => p.radius));
  const rows = [...path.values()].map((pattern) => row(pattern, recognition.distance, longest));
  document.querySelector("#path tbody").replaceChildren(...rows);
}

const comparison = (distance, { radius }) =>
  `${distance.toFixed(2)} ${distance < radius ? "<" : "≥"} ${radius.toFixed(2)}`;

function row(pattern, distance, longest) {
  const [radius, marker] = [element("div", "radius"), element("div", "distance")];
  radius.style.width = `${(100 * pattern.radius) / longest}%`;
  marker.style.left = `${(100 * distance) / longest}%`;
  const sureness = "confidence" in pattern ? `, ${(100 * pattern.confidence).toFixed(0)}% sure` : "";
  return element(
    "tr",
    "",
    element("td", "", `#${pattern.id} ${labelText(pattern.labels)}`),
    element("td", "", pattern.applies ? `● applies${sureness}` : "○ too far"),
    element("td", "", comparison(distance, pattern), element("div", "gauge", radius, marker)),
  );
}
