// A page is a function that is given a Page, starts its work, and returns a function that describes it as it is now:
// `{panel, scene}`, the panel's elements and what the map shows (see MapView.show).

import { repeat } from "./api.js";
import { attempt } from "./dialogs.js";
import { patch } from "./dom.js";

export class Page {
  #lifetime = new AbortController();
  #panel;
  #describe;

  /** `section` is what follows the slash in the address. */
  constructor(panel, map, open, section) {
    Object.assign(this, { map, section, signal: this.#lifetime.signal });
    this.#panel = panel;
    this.#describe = open(this);
  }

  update() {
    if (this.signal.aborted || !this.#describe) return;
    const { panel, scene } = this.#describe();
    patch(this.#panel, panel);
    this.map.show(scene);
  }

  /** A handler that does `work`, shows a refusal if there is one, and updates the page. */
  does(work) {
    return async (...given) => {
      await attempt(() => work(...given));
      this.update();
    };
  }

  /** Keep something up to date while the page is open. The frame says so when the gateway is away. */
  poll(pauseMs, work) {
    repeat(this.signal, pauseMs, () => work().then(() => this.update()));
  }

  close() {
    this.#lifetime.abort();
  }
}
