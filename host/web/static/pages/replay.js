// Plays a stretch of the history, fetching a few minutes of it at a time.

import { get } from "../api.js";
import { attempt } from "../dialogs.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { grouped } from "../lists.js";
import { drawZones } from "../map/ground.js";
import { TRAIL_S, drawTags, markAt } from "../map/tags.js";
import { shared } from "../site.js";
import { card, primary, quiet, small, spread, tabs } from "../widgets.js";
import { counted, moment } from "../words.js";

const SPEEDS = [
  [1, "1×"],
  [10, "10×"],
  [60, "60×"],
];
const ROWS_AT_ONCE = 30_000;
const LONGEST_PART_S = 600;
const GONE_AFTER_S = 30;
const PANEL_EVERY_MS = 200;

export class Replay {
  #part = { start: 0, end: 0, tracks: [] };
  #loading = false;
  #failed = false;
  #speed = 10;
  #playedMs = null; // when the last frame was played; null while paused
  #panelMs = 0;

  /** `span` is `{start, end, tag}`. */
  constructor(page, span) {
    Object.assign(this, { page, span, time: span.end });
  }

  describe() {
    const { start, end } = this.span;
    if (start >= end) return { panel: quiet("Nothing was recorded during this time. Choose a longer one.") };
    this.#fetchIfDue();
    const playing = this.#playedMs !== null;
    const seek = this.page.does(({ target }) => {
      [this.time, this.#failed] = [Number(target.value), false];
    });
    const slider = { type: "range", min: start, max: end, step: 1, value: Math.round(this.time), oninput: seek };
    const panel = card(
      spread(
        h("strong", {}, moment(this.time)),
        small(this.#isLoaded() ? counted(this.#marks().length, "tag") : "Loading…"),
      ),
      h("input", { ...slider, "aria-label": "Moment", "aria-valuetext": moment(this.time) }),
      spread(
        primary(
          [icon(playing ? "pause" : "play"), playing ? "Pause" : "Play"],
          this.page.does(() => this.#toggle()),
        ),
        tabs(
          "Speed",
          SPEEDS,
          this.#speed,
          this.page.does((speed) => (this.#speed = speed)),
        ),
      ),
    );
    return { panel, scene: { still: drawZones, moving: (pen, nowMs) => this.#draw(pen, nowMs) } };
  }

  #toggle() {
    if (this.time >= this.span.end) this.time = this.span.start;
    [this.#playedMs, this.#failed] = [this.#playedMs === null ? performance.now() : null, false];
  }

  #draw(pen, nowMs) {
    if (this.#playedMs !== null) {
      const passedS = Math.min(Math.max(nowMs - this.#playedMs, 0) / 1000, 1);
      if (this.#isLoaded()) this.time = Math.min(this.time + passedS * this.#speed, this.span.end);
      this.#playedMs = this.time < this.span.end && !this.#failed ? nowMs : null;
      if (this.#playedMs === null || nowMs - this.#panelMs > PANEL_EVERY_MS) {
        this.#panelMs = nowMs;
        queueMicrotask(() => this.page.update());
      }
    }
    drawTags(pen, this.#marks(), this.time, { chosen: this.span.tag });
    return this.#playedMs !== null;
  }

  #marks() {
    const marks = this.#part.tracks.map((track) => markAt(track, this.time));
    return marks.filter(({ fix }) => fix.time <= this.time && this.time - fix.time < GONE_AFTER_S);
  }

  #isLoaded(aheadS = 0) {
    return this.#part.start <= this.time && Math.min(this.time + aheadS, this.span.end) <= this.#part.end;
  }

  async #fetchIfDue() {
    const tags = this.span.tag ? 1 : Math.max(shared.site.tags.length, 1);
    const lengthS = Math.ceil(Math.min(Math.max(ROWS_AT_ONCE / tags, TRAIL_S), LONGEST_PART_S));
    if (this.#loading || this.#failed || this.#isLoaded(this.#playedMs === null ? 0 : lengthS / 3)) return;
    const [start, end] = [Math.floor(this.time), Math.floor(this.time) + lengthS];
    this.#loading = true;
    this.#failed = !(await attempt(async () => {
      const { rows } = await get("/api/history/track", {
        start: start - GONE_AFTER_S,
        end: end + 1,
        tag: this.span.tag,
      });
      this.#part = { start, end, tracks: [...grouped(rows, (fix) => fix.tag).values()] };
    }));
    this.#loading = false;
    this.page.update();
  }
}
