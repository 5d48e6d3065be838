// Training a model, and what to expect of it.

import { get, send } from "../api.js";
import { ask, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { refresh, shared } from "../site.js";
import {
  button,
  card,
  chooseFile,
  heading,
  notice,
  primary,
  progress,
  quiet,
  row,
  small,
  spread,
  tabs,
  title,
} from "../widgets.js";
import { checkWalk } from "./check_walk.js";
import { expectedError } from "./expected_error.js";
import { lacking } from "./readiness.js";

const SECTIONS = [
  ["model", "Model"],
  ["check", "Check walk"],
];

export function trainPage(page) {
  const known = { run: null, model: null, surveyed: true };
  const section = page.section === "check" ? "check" : "model";
  const describeCheck = section === "check" && checkWalk(page, known);

  async function look() {
    const run = await get("/api/training");
    if (run.installed !== known.model?.installed) known.model = await get("/api/model");
    known.run = run;
  }
  page.poll(1000, look);
  page.does(async () => (known.surveyed = (await get("/api/coverage")).places.length > 0))();

  const changing = (work) => () => work().then(refresh).then(look);
  const start = (quick) => page.does(changing(() => send("POST", "/api/training", { quick })));
  const stop = page.does(changing(() => send("DELETE", "/api/training")));
  const upload = page.does(async (file) => {
    await changing(() => send("PUT", "/api/model", file))();
    toast("The model is in use.");
  });
  const restore = page.does(() =>
    ask({
      title: "Restore the previous model?",
      fields: h("p", {}, "It takes over at once. The present one is kept, so you can change back."),
      action: "Restore",
      submit: changing(() => send("POST", "/api/model/restore")),
    }),
  );

  function trainer() {
    const { available, state, stages, error } = known.run;
    if (state === "running") {
      const bars = Object.entries(stages).map(([name, [done, total]]) => [
        spread(name, small(`${done} of ${total}`)),
        progress(name, done, total),
      ]);
      return card(
        spread(h("strong", {}, "Training…"), button("Stop", stop)),
        bars,
        small("You can leave this page. The new model takes over when it is ready."),
      );
    }
    const command = h("p", {}, h("code", { class: "command" }, `swarmloc fit --gateway ${location.origin}`));
    return [
      heading(known.model.current ? "Train again" : "Train the first model"),
      state === "failed" && notice("bad", error),
      !known.surveyed &&
        notice(
          "warn",
          "There is no survey yet, so the model would only be a rough one. ",
          h("a", { href: "#survey" }, "Survey first."),
        ),
      available && [
        row(primary("Train", start(false)), button("Quick train", start(true))),
        small("Training takes some minutes. A quick one is rougher, and takes about one."),
      ],
      quiet(
        `${available ? "Or run" : "This machine cannot train. Run"} this on a laptop. `,
        "It fetches the survey and sends the model back.",
      ),
      command,
      row(button("Upload a model", () => chooseFile(".swarmloc", upload))),
    ];
  }

  return () => {
    const blocked = lacking("floor", "receivers");
    if (blocked || !known.run) return { panel: [title("Train"), blocked], scene: {} };
    const head = [title("Train"), tabs("Section", SECTIONS, section, (id) => (location.hash = `#train/${id}`))];
    const back = known.model.has_previous && row(button("Restore the previous model", restore));
    if (describeCheck) {
      const { panel, scene } = describeCheck(back);
      return { panel: [head, panel], scene };
    }
    const { panel, scene } = expectedError(page, known.model);
    const outdated = shared.health.alerts
      .filter(({ alert }) => alert.startsWith("model_"))
      .map(({ message }) => notice("warn", message));
    const parts = known.run.state === "running" ? [trainer(), panel] : [panel, trainer()];
    return { panel: [head, outdated, parts, back], scene };
  };
}
