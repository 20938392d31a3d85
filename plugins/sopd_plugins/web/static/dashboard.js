// Follows the daemon's ticks, each a status and the events since the last, and keeps the page true.
import { fillOf, loadAtlas, showPath } from "./atlas.js";
import { element, labelText, setText } from "./elements.js";
import { Stream } from "./stream.js";

const FORGET_AFTER = 600; // Seconds for which an ended stream stays.
const MOST_CARDS = 100;
const $ = (selector) => document.querySelector(selector);

const streams = new Map();
let chosen = null; // Until one is chosen, the atlas follows whichever spoke last.
let followed = null;
let source, silence;

function connect() {
  source?.close();
  source = new EventSource("live");
  source.onmessage = (message) => tick(JSON.parse(message.data));
  source.onerror = () => disconnected(1000);
  expectTickWithin(5000);
}

// EventSource gives up on an HTTP error, and cannot tell a dead link from a quiet one.
function expectTickWithin(milliseconds) {
  clearTimeout(silence);
  silence = setTimeout(() => disconnected(0), milliseconds);
}

function disconnected(delay) {
  source.close();
  clearTimeout(silence);
  document.body.classList.add("offline");
  announce("The daemon is not answering. Reconnecting…", false);
  silence = setTimeout(connect, delay);
}

function announce(text, isGood) {
  setText($("#connection"), `${isGood ? "✓" : "⚠"} ${text}`);
  $("#connection").className = isGood ? "good" : "bad";
}

function tick({ first, new_atlas, now, status, events }) {
  expectTickWithin(5000);
  document.body.classList.remove("offline");
  if (first) {
    streams.clear();
    for (const list of ["#streams", "#log"]) $(list).replaceChildren();
    $("#groups").hidden = true;
  }
  if (new_atlas) {
    for (const stream of streams.values()) stream.latest = null;
    loadAtlas().catch(() => disconnected(1000));
  }
  events.forEach(take);
  announce(status.problems.join("; ") || "Running", !status.problems.length);
  const { atlas, embedder, recognizer } = status;
  setText($("#facts"), `${atlas.count.toLocaleString()} known · ${embedder} · ${recognizer}`);
  drawStreams(now, status);
}

function streamNamed(name) {
  if (!streams.has(name) && streams.size < MOST_CARDS) {
    streams.set(name, new Stream(name, () => (chosen = chosen === name ? null : name)));
    $("#streams").append(streams.get(name).card);
  }
  return streams.get(name);
}

function take(event) {
  if (event.type === "groups") return showGroups(event.groups);
  if (event.type === "group_recognition") return showGroupLabels(event);
  if (event.stream) streamNamed(event.stream)?.take(event);
  if (event.type === "recognition" && streams.has(event.stream)) followed = event.stream;
  if (describe(event)) $("#log").prepend(line(event, "toLocaleTimeString"));
  while ($("#log").children.length > 50) $("#log").lastChild.remove();
}

function drawStreams(now, status) {
  const open = new Map(Object.entries(status.streams));
  for (const name of open.keys()) streamNamed(name);
  if (!streams.has(chosen)) chosen = null;
  for (const [name, stream] of streams) {
    const feeder = status.sources.find((each) => each.stream === name);
    const patience = streams.size < MOST_CARDS ? FORGET_AFTER : 0;
    if (!open.has(name) && !feeder && now - stream.heardAt > patience) {
      stream.card.remove();
      streams.delete(name);
    }
    stream.card.ariaPressed = name === chosen;
    stream.draw(now, open.get(name), feeder, fillOf);
  }
  const hidden = [...open.keys()].filter((name) => !streams.has(name)).length;
  $("#no-streams").hidden = streams.size > 0 && !hidden;
  if (hidden) setText($("#no-streams"), `${hidden} more streams are open than are shown.`);
  const name = chosen ?? followed;
  setText($("#followed"), name ? `· ${name}` : "");
  showPath(streams.get(name)?.latest);
}

function describe(event) {
  if (event.type === "change") return `settled on ${labelText(event.labels)}`;
  if (event.type === "gap") return `⚠ a gap of ${(event.end - event.start).toFixed(1)} s (${event.reason})`;
  if (event.type === "error") return `⚠ ${event.message}`;
  if (event.type === "source") return `is ${event.state}`;
}

function line(event, format) {
  const when = element("time", "", new Date(1000 * event.time)[format]());
  return element("li", "", when, element("strong", "", event.stream ?? "sopd"), ` ${describe(event)}`);
}

function showGroups(groups) {
  $("#groups").hidden = false;
  const items = groups.map(({ id, reference, membership }) => {
    const members = Object.entries(membership)
      .sort((a, b) => b[1] - a[1])
      .map(([node, value]) => `${node === reference ? "★ " : ""}${node} ${value.toFixed(2)}`);
    const item = element("li", "", element("strong", "", `Group ${id}`), element("div", "faint", members.join(" · ")));
    item.dataset.id = id;
    return item;
  });
  $("#groups ul").replaceChildren(...(items.length ? items : [element("li", "faint", "No one is talking.")]));
}

function showGroupLabels({ group, labels }) {
  const title = $(`#groups li[data-id="${Number(group)}"] strong`);
  if (title) setText(title, `Group ${group}: ${labelText(labels)}`);
}

$("#history").ontoggle = async () => {
  const name = chosen ?? followed;
  const query = `type=change&type=gap&type=error${name ? `&stream=${encodeURIComponent(name)}` : ""}`;
  const found = await (await fetch(`history?${query}`)).json();
  const lines = found.error ? [] : found.reverse().map((event) => line(event, "toLocaleString"));
  $("#history ol").replaceChildren(...(lines.length ? lines : [element("li", "faint", found.error ?? "Nothing yet.")]));
};

connect();
