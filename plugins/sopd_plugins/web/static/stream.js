// One stream's card: its health, level, speech activity and timeline.
import { element, labelText, setText } from "./elements.js";

const SPAN = 60; // Seconds in a timeline.

export class Stream {
  latest = null;
  heardAt = 0;
  #spans = [];
  #trouble = { time: 0 };

  constructor(name, onChoose) {
    this.card = document.querySelector("#stream").content.firstElementChild.cloneNode(true);
    this.card.onclick = onChoose;
    this.#part("name").textContent = name;
  }

  take(event) {
    this.heardAt = event.time;
    if (event.type === "error" || event.type === "gap") this.#trouble = event;
    if (event.type === "recognition") this.latest = event;
    if (event.type !== "recognition" && event.type !== "gap") return;
    const text = event.type === "gap" ? "gap" : labelText(event.labels);
    const last = this.#spans.at(-1);
    const from = Math.max(event.time - (event.end - event.start), last?.to ?? 0);
    if (last?.text === text && from === last.to) last.to = event.time;
    else this.#spans.push({ text, from, to: event.time, isGap: event.type === "gap" });
  }

  // `live` is its entry in the daemon's status, and `source` the source that feeds it, if any.
  draw(now, live, source, fillOf) {
    const [health, isGood] = this.#health(now, live, source);
    setText(this.#part("health"), `${isGood ? "✓" : "⚠"} ${health}`);
    this.#part("health").className = `health ${!isGood ? "bad" : live ? "good" : "faint"}`;
    const isFresh = this.latest && now - this.latest.time < 3;
    setText(this.#part("now"), this.latest ? labelText(this.latest.labels) : "nothing yet");
    this.#part("now").classList.toggle("faint", !isFresh);
    setText(this.#part("activity"), live?.speech ? "● speech" : "○ quiet");
    setText(this.#part("decibels"), live ? `${live.level.toFixed(0)} dBFS` : "");
    this.card.querySelector("meter").value = live?.level ?? -100;
    this.#spans = this.#spans.filter((span) => span.to > now - SPAN);
    this.#part("timeline").replaceChildren(...this.#spans.map((span) => bar(span, now, fillOf)));
    this.#part("timeline").ariaLabel = `Last minute: ${this.#spans.map((span) => span.text).join(", ")}`;
  }

  #health(now, live, source) {
    if (["retrying", "stalled", "failed"].includes(source?.state)) return [source.state, false];
    if (now - this.#trouble.time < 10) return [this.#trouble.type, false];
    if (live?.backlog > 2) return [`${live.backlog.toFixed(0)} s behind`, false];
    return [live ? "live" : "ended", true];
  }

  #part(name) {
    return this.card.querySelector(`.${name}`);
  }
}

function bar({ text, from, to, isGap }, now, fillOf) {
  const made = element("span", isGap ? "gap" : "", text);
  const start = Math.max(from, now - SPAN);
  made.style.left = `${100 * (1 - (now - start) / SPAN)}%`;
  made.style.width = `${(100 * (to - start)) / SPAN}%`;
  if (!isGap) made.style.background = fillOf(text);
  return made;
}
