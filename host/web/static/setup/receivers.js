// Putting receivers on the plan. A board that has been flashed appears here by itself.

import { ask, instead } from "../dialogs.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { keepTouch } from "../map/gestures.js";
import { drawReceivers } from "../map/ground.js";
import { touched } from "../map/tags.js";
import { flashAdvice } from "../pages/readiness.js";
import {
  added,
  altered,
  byName,
  called,
  currentFloor,
  find,
  floorIdOf,
  nameOf,
  receiversOn,
  save,
  shared,
} from "../site.js";
import { button, empty, heading, input, list, notice, numberInput, pill, quiet, row, small, tick } from "../widgets.js";

const USUAL_HEIGHT_M = 2.2;

export function receiversStep(page) {
  let chosenId = null; // the one that the next tap places
  let dragged = null; // a receiver as it would be if dropped now

  async function place(receiver, point) {
    const values = { floor: currentFloor().id, position: [...point, ...(receiver.position?.slice(2) ?? [])] };
    try {
      await save(
        find("receivers", receiver.id)
          ? altered("receivers", receiver, values)
          : added("receivers", { id: receiver.id, ...values }),
      );
    } finally {
      [chosenId, dragged] = [null, null];
    }
  }

  const under = (point) => touched(page.map, point, receiversOn(currentFloor()), (receiver) => receiver.position);

  function grab(point) {
    const receiver = under(point);
    return (
      receiver && {
        move: (position) => (dragged = { ...receiver, position }),
        drop: page.does((to) => place(receiver, to)),
      }
    );
  }

  /** A handle that carries a receiver from the list to the map. A finger on the rest of the row scrolls the list. */
  function handle(receiver) {
    const pointUnder = ({ clientX, clientY }) =>
      document.elementFromPoint(clientX, clientY) === page.map.surface &&
      page.map.onFloor(page.map.pointAt(clientX, clientY));
    const onpointermove = (event) => {
      if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
      dragged = pointUnder(event) ? { ...receiver, position: pointUnder(event) } : null;
      page.map.redraw();
    };
    const onpointerdown = (event) => event.currentTarget.setPointerCapture(event.pointerId);
    const onpointerup = (event) => dragged && page.does(place)(receiver, pointUnder(event) || dragged.position);
    return h(
      "span",
      {
        class: "handle",
        title: "Drag onto the plan",
        onpointerdown,
        onpointermove,
        onpointerup,
        ontouchstart: keepTouch,
      },
      icon("receiver"),
    );
  }

  return () => {
    const reports = new Map(shared.health.receivers.map((report) => [report.id, report]));
    const unlisted = shared.health.receivers.filter((report) => !report.listed && !find("receivers", report.id));
    const all = [...shared.site.receivers, ...unlisted].sort(byName);
    const waiting = all.filter((receiver) => !receiver.position && !receiver.retired);
    const chosen = all.find((receiver) => receiver.id === chosenId) ?? waiting[0];
    const isOnline = (receiver) => reports.get(receiver.id)?.state === "online";
    const state = (receiver) =>
      receiver.retired
        ? pill(null, "Retired")
        : isOnline(receiver)
          ? pill("good", "Online")
          : pill("warn", "Not heard");
    const change = page.does((receiver) => edit(receiver, () => (chosenId = receiver.id)));

    const waitingItem = (receiver) => ({
      key: receiver.id,
      name: called(receiver),
      start: handle(receiver),
      end: state(receiver),
      pressed: receiver === chosen,
      onclick: page.does(() => (chosenId = receiver.id)),
    });
    const placedItem = (receiver) => ({
      key: receiver.id,
      name: called(receiver),
      detail:
        receiver.position &&
        `${nameOf("floors", floorIdOf(receiver))} · ${receiver.position
          .slice(0, 2)
          .map((at) => at.toFixed(1))
          .join(", ")} m`,
      end: state(receiver),
      onclick: () => change(receiver),
    });
    const settled = all.filter((receiver) => !waiting.includes(receiver));

    const panel = all.length
      ? [
          chosen
            ? notice("info", "Tap the plan where ", h("strong", {}, called(chosen)), " is, or drag it there.")
            : quiet("Drag a receiver to correct its place, or tap it for details."),
          waiting.length > 0 && [heading("Not on the plan yet"), list("Not on the plan yet", waiting, waitingItem)],
          settled.length > 0 && [heading("On the plan"), list("On the plan", settled, placedItem)],
          heading("Add another"),
          small(flashAdvice()),
        ]
      : empty("receiver", "No receivers yet", flashAdvice());
    const scene = {
      still(pen) {
        const receivers = [
          ...receiversOn(pen.floor).filter(({ id }) => id !== dragged?.id),
          ...(dragged ? [dragged] : []),
        ];
        drawReceivers(pen, { receivers, named: true, isHollow: (receiver) => !isOnline(receiver) });
      },
      tap: (point) => (under(point) && !chosenId ? change(under(point)) : chosen && page.does(place)(chosen, point)),
      grab,
      aiming: Boolean(chosen),
    };
    return { panel, scene };
  };
}

function edit(receiver, placeAgain) {
  const [x, y, height = USUAL_HEIGHT_M] = receiver.position ?? [];

  const fields = [
    input("Name", { name: "name", value: receiver.name, placeholder: receiver.id }),
    receiver.position && [
      row(numberInput("x (m)", "x", x), numberInput("y (m)", "y", y), numberInput("Height (m)", "height", height)),
      row(button("Place it again, on any floor", instead(placeAgain))),
    ],
    tick("It has just been moved or replaced: ignore its earlier survey readings", { name: "moved" }),
    tick("Retired: it is no longer used", { name: "retired", checked: receiver.retired }),
  ];
  const submit = (form) => {
    const typed = ["x", "y", "height"].map((name) => Number(form.get(name)));
    const isSame = !receiver.position || [x, y, height].every((at, axis) => at === typed[axis]);
    const values = {
      name: form.get("name"),
      retired: form.has("retired"),
      position: isSame ? receiver.position : typed,
    };
    return save(altered("receivers", receiver, { ...values, since: form.has("moved") ? "now" : receiver.since }));
  };
  return ask({ title: `Receiver ${called(receiver)}`, fields, submit });
}
