// A recording in progress on the gateway, for the survey and the check walk alike.

import { get, send } from "../api.js";
import { drawReceivers } from "../map/ground.js";
import { ACCENT, INK } from "../map/pen.js";
import { byName, called, currentFloor, placedReceivers, receiversOn, shared } from "../site.js";
import { field, notice, pill, row, select, small } from "../widgets.js";

const POLL_MS = 500;
const FIRST_REPORTS_S = 3; // until then, a receiver that has not heard the tag is not called silent

export const pointOf = ({ x, y }) => [x, y];

export const wasHeard = (step) => Object.keys(step.heard).length > 0;

export class Sitting {
  state = null; // as /api/survey gives it
  isCheckWalk = false;
  #tag = null;
  #actions = 0;
  #awake = null;

  constructor(page) {
    this.page = page;
    page.poll(POLL_MS, async () => {
      const actions = this.#actions;
      const [state, check] = await Promise.all([get("/api/survey"), get("/api/check-walk")]);
      if (actions === this.#actions) this.#take(state, check.recording);
    });
    page.signal.addEventListener("abort", () => this.#keepAwake(false));
  }

  get steps() {
    return this.state?.steps ?? [];
  }

  /** Those that are in the file: a leg is written once its end is known. */
  get recorded() {
    return this.steps.filter((step) => step.target);
  }

  get isBusy() {
    return Boolean(this.state?.walking || this.state?.seconds_left);
  }

  async open(isCheckWalk) {
    await this.#ask("PUT", isCheckWalk ? "/api/check-walk" : "/api/survey", { tags: [this.#chosenTag()] }, isCheckWalk);
  }

  async close() {
    await this.#ask("DELETE", "/api/survey", undefined, false);
  }

  /** stand and waypoint take a point; stop and undo take none. */
  async act(action, point, more = {}) {
    const place = point && { x: point[0], y: point[1], floor: currentFloor().id };
    await this.#ask("POST", `/api/survey/${action}`, { ...place, ...more }, this.isCheckWalk);
  }

  tagChooser() {
    const tags = [...shared.site.tags].sort(byName).map((tag) => [tag.id, called(tag)]);
    return [
      this.state?.trouble && notice("bad", this.state.trouble),
      field(
        "The tag that you carry",
        select(
          tags,
          this.#chosenTag(),
          this.page.does((id) => (this.#tag = id)),
        ),
      ),
    ];
  }

  walkingPrompt() {
    return this.state.walking
      ? "Walk straight at a steady pace, and tap each place where you turn."
      : "Tap where you are, then start walking.";
  }

  /** Which receivers have heard the tag during the latest step. */
  hearing() {
    const step = this.#judgedStep();
    if (!step) return null;
    const heard = placedReceivers()
      .filter(({ id }) => !step.silent.includes(id))
      .sort(byName);
    const silent = receiversOn(currentFloor())
      .filter(({ id }) => step.silent.includes(id))
      .sort(byName);
    const deaf = !heard.length && !this.isBusy;
    return [
      deaf && notice("warn", "No receiver heard the tag there. Check that it is on, and is the one that you chose."),
      small(`Heard by ${heard.length} of ${heard.length + silent.length} receivers`),
      row(
        heard.map((receiver) => pill("good", called(receiver))),
        silent.map((receiver) => pill(null, `${called(receiver)}: silent`)),
      ),
    ];
  }

  draw(pen) {
    const steps = this.steps.filter((step) => step.origin.floor === pen.floor.id);
    const last = this.steps.at(-1);
    drawReceivers(pen, { isHollow: (receiver) => this.#judgedStep()?.silent.includes(receiver.id) });
    for (const { origin, target } of steps) {
      if (target) pen.line([origin, target].map(pointOf), { stroke: ACCENT, width: 3 });
      for (const place of [origin, target ?? origin]) pen.dot(pointOf(place), 4, ACCENT);
    }
    if (!this.isBusy || !steps.includes(last)) return;
    const words = this.state.walking ? "Walking from here" : `${Math.ceil(this.state.seconds_left)} s`;
    pen.dot(pointOf(last.origin), 8, INK);
    pen.label(pointOf(last.origin), words, { colour: "#fff", fill: INK, below: -22, always: true });
  }

  #judgedStep() {
    const last = this.steps.at(-1);
    const hasJustBegun = this.isBusy && !wasHeard(last) && shared.health.time - last.start < FIRST_REPORTS_S;
    return hasJustBegun ? this.steps.at(-2) : last;
  }

  #chosenTag() {
    return this.#tag ?? [...shared.site.tags].sort(byName)[0]?.id;
  }

  async #ask(method, path, body, isCheckWalk) {
    this.#actions++;
    this.#take(await send(method, path, body), isCheckWalk);
    this.#actions++;
  }

  #take(state, isCheckWalk) {
    const hasTouched = navigator.userActivation?.hasBeenActive;
    if (this.state?.seconds_left && !state.seconds_left && hasTouched) navigator.vibrate?.(200);
    Object.assign(this, { state, isCheckWalk });
    this.#keepAwake(state.open && !this.page.signal.aborted);
  }

  /** Browsers offer this only over HTTPS. */
  #keepAwake(wanted) {
    if (wanted) {
      this.#awake ??= navigator.wakeLock?.request().catch(() => null);
    } else {
      this.#awake?.then((lock) => lock?.release());
      this.#awake = null;
    }
  }
}
