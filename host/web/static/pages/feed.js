// The live stream, as a short track for each tag that is present.

import { get } from "../api.js";
import { TRAIL_S } from "../map/tags.js";

const RETRY_MS = 2000;

export class Feed {
  tracks = new Map();
  time = 0; // of the latest second
  #arrivedMs = 0;
  #source;

  /** Listens until `signal` aborts, but not while the tab is hidden: a browser has only six connections to a host. */
  constructor(signal, onSecond) {
    this.onSecond = onSecond;
    this.signal = signal;
    document.addEventListener("visibilitychange", () => this.#connect(), { signal });
    signal.addEventListener("abort", () => this.#source?.close());
    this.#connect();
  }

  /** The moment on show: up to a second behind, so that dots glide to their latest fix. */
  shownTime(nowMs) {
    return this.time - 1 + Math.min(Math.max(nowMs - this.#arrivedMs, 0) / 1000, 1);
  }

  latest(tag) {
    return this.tracks.get(tag)?.at(-1);
  }

  #connect() {
    this.#source?.close();
    if (document.hidden || this.signal.aborted) return;
    const source = (this.#source = new EventSource("/api/stream"));
    // The stream tells only of changes, so its first seconds wait for the state that they change.
    const early = [];
    source.onmessage = (message) => early.push(JSON.parse(message.data));
    const begin = (present) => {
      this.#reset(present);
      for (const second of early) if (second.time > present.time) this.#add(second);
      source.onmessage = (message) => this.#add(JSON.parse(message.data));
    };
    source.onopen = () => get("/api/positions").then(begin, source.onerror);
    source.onerror = () => {
      source.close();
      setTimeout(() => source === this.#source && this.#connect(), RETRY_MS);
    };
  }

  #reset({ time, positions }) {
    this.tracks = new Map(positions.map((fix) => [fix.tag, [fix]]));
    this.time = time;
    this.onSecond();
  }

  #add({ time, positions, events }) {
    for (const position of positions) {
      const recent = (this.tracks.get(position.tag) ?? []).filter((fix) => fix.time < time).slice(-TRAIL_S);
      this.tracks.set(position.tag, [...recent, { ...position, time }]);
    }
    for (const { kind, tag } of events) if (kind === "away") this.tracks.delete(tag);
    [this.time, this.#arrivedMs] = [time, performance.now()];
    this.onSecond();
  }
}
