// Forms over the page, and brief messages.

import { ApiError } from "./api.js";
import { h, patch } from "./dom.js";
import { button, heading, notice } from "./widgets.js";

const READING_MS_PER_LETTER = 60;
let toastTimer;

export function toast(message, tone = "") {
  const place = document.getElementById("toast");
  patch(place, h("p", { class: tone }, message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patch(place), 2000 + READING_MS_PER_LETTER * message.length);
}

/** Run `work`; a refusal is shown, and anything else is a fault of ours. Tells whether it succeeded. */
export async function attempt(work, show = (message) => toast(message, "bad")) {
  try {
    await work();
    return true;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    show(error.message);
    return false;
  }
}

/** A handler for a form's button that gives the form up, and does `act`. */
export const instead = (act) => (event) => {
  event.target.closest("dialog").close();
  act();
};

/**
 * A form that stays open, with what was typed, until `submit(FormData)` succeeds or the user cancels.
 * `remove` is `{label, warning, run}`, and asks before it runs. Resolves when the form has closed.
 */
export function ask({ title, fields, action = "Save", submit, remove }) {
  const trouble = h("div", { role: "alert", hidden: true });
  const confirm = h("button", { class: "primary" }, action);
  const showTrouble = (message) => {
    trouble.hidden = false;
    patch(trouble, notice("bad", message));
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    if (await attempt(() => submit(new FormData(event.target)), showTrouble)) dialog.close();
    confirm.disabled = false;
  };
  const askToRemove = () => {
    const removeAndClose = () => remove.run().then(() => dialog.close());
    ask({
      title: `${remove.label}?`,
      fields: h("div", { class: "stack" }, remove.warning),
      action: "Remove",
      submit: removeAndClose,
    });
  };
  const buttons = [
    confirm,
    button("Cancel", () => dialog.close()),
    remove && button("Remove", askToRemove, { class: "danger" }),
  ];
  const form = h(
    "form",
    { class: "stack", onsubmit },
    heading(title),
    fields,
    trouble,
    h("div", { class: "row buttons" }, buttons),
  );
  const dialog = document.body.appendChild(h("dialog", { "aria-label": title }, form));
  dialog.showModal();
  return new Promise((closed) => dialog.addEventListener("close", closed)).then(() => dialog.remove());
}
