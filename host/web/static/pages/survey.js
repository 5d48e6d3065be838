// The survey, phone in hand.

import { get } from "../api.js";
import { h } from "../dom.js";
import { drawAdvice } from "../map/ground.js";
import { ACCENT } from "../map/pen.js";
import { picture } from "../map/pictures.js";
import { currentFloor } from "../site.js";
import {
  button,
  empty,
  field,
  figure,
  link,
  notice,
  pill,
  primary,
  progress,
  quiet,
  row,
  select,
  small,
  tabs,
  title,
} from "../widgets.js";
import { percent } from "../words.js";
import { REACH_M, coverageOf, pointsAlong } from "./coverage.js";
import { lacking } from "./readiness.js";
import { Sitting, pointOf, wasHeard } from "./sitting.js";

const WAYS = [
  ["stand", "Stand at points"],
  ["waypoint", "Walk"],
];
const STAND_TIMES = [
  ["5", "5 seconds"],
  ["10", "10 seconds"],
  ["20", "20 seconds (best)"],
  ["60", "1 minute"],
];

export function surveyPage(page) {
  const sitting = new Sitting(page);
  const choice = { way: "stand", seconds: "20" };
  let places = null; // in the file when it was last read
  let known = { inputs: [] };

  const readPlaces = async () => ({ places } = await get("/api/coverage"));
  page.does(() => readPlaces().finally(() => (places ??= [])))();
  const thenReadPlaces = (work) =>
    page.does(() =>
      work()
        .then(() => page.update())
        .then(readPlaces),
    );
  const finish = page.does(async () => {
    const surveyed = sitting.recorded.filter(wasHeard);
    await sitting.close();
    places = [
      ...(places ?? []),
      ...surveyed.flatMap((step) => pointsAlong(step).map(([x, y]) => ({ x, y, floor: step.origin.floor }))),
    ];
  });
  const chooseWay = page.does(async (way) => {
    choice.way = way;
    await sitting.act("stop");
  });

  function coverage(floor) {
    const steps = sitting.isCheckWalk
      ? []
      : sitting.recorded.filter((step) => step.origin.floor === floor.id && wasHeard(step));
    const walls = floor.walkable && picture(floor.walkable, () => page.update());
    const inputs = [floor, walls, places, steps.length, steps.at(-1)?.start];
    if (inputs.some((input, index) => input !== known.inputs[index])) {
      const points = [
        ...(places ?? []).filter((place) => place.floor === floor.id).map(pointOf),
        ...steps.flatMap(pointsAlong),
      ];
      known = { inputs, points, ...coverageOf(floor, walls, points, points.at(-1)) };
    }
    return known;
  }

  function recorder(next) {
    const { seconds_left: left, walking } = sitting.state;
    const way = walking ? "waypoint" : choice.way;
    const step = sitting.steps.at(-1);
    const prompt = {
      stand: next
        ? "Go to the ring, or anywhere else, and tap where you stand."
        : "This floor is covered. Add more points if you like, or finish.",
      waypoint: sitting.walkingPrompt(),
    };
    return [
      left > 0
        ? [
            figure(`${Math.ceil(left)} s`, "Stay where you are."),
            progress("This point", step.end - step.start - left, step.end - step.start),
          ]
        : [tabs("Way to survey", WAYS, way, chooseWay), h("p", { role: "status" }, prompt[way])],
      row(
        sitting.isBusy &&
          button(
            walking ? "Stop walking" : "Stop early",
            page.does(() => sitting.act("stop")),
          ),
        button(
          "Undo last",
          thenReadPlaces(() => sitting.act("undo")),
          { disabled: !sitting.recorded.length },
        ),
        button("Finish", finish),
      ),
      sitting.hearing(),
    ];
  }

  function introduction(share) {
    const start = page.does(() => sitting.open(false));
    return [
      quiet("Carry a tag as people will wear it, and tap where you are. The model learns the site from this."),
      sitting.tagChooser(),
      row(
        primary(share ? "Add to the survey" : "Start surveying", start),
        share > 0 && link("Next: train", "#train", { class: "button" }),
      ),
      field(
        "Time at each point",
        select(
          STAND_TIMES,
          choice.seconds,
          page.does((seconds) => (choice.seconds = seconds)),
        ),
      ),
      share > 0 && small(`Shaded places are within ${REACH_M} m of the survey.`),
    ];
  }

  return () => {
    const blocked = lacking("floor", "receivers", "tag");
    if (blocked || !sitting.state) return { panel: [title("Survey"), blocked], scene: {} };
    if (sitting.isCheckWalk) {
      const busy = empty(
        "survey",
        "A check walk is being recorded",
        "Finish it before surveying.",
        link("Go to it", "#train/check"),
      );
      return { panel: [title("Survey"), busy], scene: {} };
    }
    const { open, seconds_left: left, walking } = sitting.state;
    const { share, next, points } = coverage(currentFloor());
    const record = (point) =>
      sitting.act(walking ? "waypoint" : choice.way, point, { seconds: Number(choice.seconds) });
    const scene = {
      still(pen) {
        pen.within(() => pen.discs(points, REACH_M * pen.scale, { fill: `${ACCENT}24` }));
        pen.discs(points, 2, { fill: ACCENT });
        sitting.draw(pen);
        if (open && next && !left) drawAdvice(pen, next, "Next");
      },
      tap: open && !left ? page.does(record) : null,
      aiming: open && !left,
      floorIsFixed: sitting.isBusy,
    };
    const covered = pill(places && !next ? "good" : null, places ? `${percent(share)} covered` : "Reading…");
    const noWalls =
      !open &&
      !currentFloor().walkable &&
      notice(
        "info",
        h("a", { href: "#setup/walls" }, "Paint the walls"),
        " first, and no point will be suggested inside one.",
      );
    return { panel: [title("Survey", covered), open ? recorder(next) : introduction(share), noWalls], scene };
  };
}
