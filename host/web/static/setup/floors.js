// Floors: their plans and their scale, and the site's name and time zone.

import { ApiError, send } from "../api.js";
import { ask, instead, toast } from "../dialogs.js";
import { icon } from "../icons.js";
import { drawReceivers, drawZones } from "../map/ground.js";
import { awaitPicture } from "../map/pictures.js";
import { added, altered, called, floorIdOf, freshId, removed, save, shared, zonesOn } from "../site.js";
import {
  button,
  chooseFile,
  empty,
  field,
  heading,
  input,
  list,
  numberInput,
  primary,
  row,
  select,
} from "../widgets.js";
import { timeZone } from "../words.js";
import { scaling } from "./scale.js";

const MOST_IMAGE_MB = 25;
const DRAFT_SIDE = 100; // of a plan that has no scale yet

export function floorsStep(page) {
  let describeScaling = null;

  /** Ask for a picture, then for its scale. `floor` is the one that it is for, or null for a new one. */
  const pickPlan = (floor) =>
    chooseFile(
      "image/png,image/jpeg,image/webp,image/bmp,image/gif",
      page.does(async (file) => {
        if (file.size > MOST_IMAGE_MB * 1e6) throw new ApiError(`The image is larger than ${MOST_IMAGE_MB} MB.`);
        toast("Uploading the plan…");
        const { name } = await send("POST", "/api/images", file);
        const image = await awaitPicture(name);
        if (!image) return;
        const size = [image.width, image.height];
        toast("Now set its scale.");
        setScale(
          floor,
          name,
          size.map((side) => (side * DRAFT_SIDE) / Math.max(...size)),
        );
      }),
    );

  function setScale(floor, plan, shape) {
    const keep = (size, form) =>
      floor ? resize(floor, { size, plan }, plan === floor.plan) : addFloor(form, { size, plan });
    const fields = floor ? [] : [nameInput()];
    describeScaling = scaling(page, { id: plan, plan, size: shape }, fields, keep, () => (describeScaling = null));
  }

  const addBlank = page.does(() =>
    ask({
      title: "A floor without a plan",
      fields: [nameInput(), sizeInputs([])],
      submit: (form) => addFloor(form, { size: sizeIn(form) }),
    }),
  );

  const edit = page.does((floor) => {
    shared.floorId = floor.id;
    page.update();

    const planButtons = row(
      button(
        floor.plan ? "Replace the plan" : "Add a plan",
        instead(() => pickPlan(floor)),
      ),
      floor.plan &&
        button(
          "Set the scale again",
          instead(() => setScale(floor, floor.plan, floor.size)),
        ),
    );
    return ask({
      title: called(floor),
      fields: [input("Name", { name: "name", value: floor.name }), !floor.plan && sizeInputs(floor.size), planButtons],
      submit: (form) =>
        save(altered("floors", floor, { name: form.get("name"), size: floor.plan ? floor.size : sizeIn(form) })),
      remove: {
        label: `Remove ${called(floor)}`,
        warning: "Its zones go too, and its receivers lose their places. A model of it is no longer used.",
        run: () => removeFloor(floor),
      },
    });
  });

  return () => {
    if (describeScaling) return describeScaling();
    const { site } = shared;
    const actions = (first) => [first("Upload a plan", () => pickPlan(null)), button("I have no plan", addBlank)];
    if (!site.floors.length) {
      const help =
        "Any picture will do: a drawing, a screenshot, or a straight photo of the fire plan. You set its scale next.";
      return { panel: empty("setup", "Start with a floor plan", help, row(actions(primary))) };
    }
    const floorItem = (floor) => ({
      key: floor.id,
      name: called(floor),
      detail: `${floor.size.map((side) => side.toFixed(1)).join(" × ")} m`,
      end: icon("more"),
      onclick: () => edit(floor),
    });
    const siteItem = () => ({
      name: site.name || "No name yet",
      detail: `${timeZone()} time`,
      end: icon("more"),
      onclick: page.does(editSite),
    });
    const panel = [
      list("Floors", [...site.floors].reverse(), floorItem),
      heading("Add the floor above"),
      row(actions(button)),
      heading("The site"),
      list("The site", [site], siteItem),
    ];
    const still = (pen) => {
      drawReceivers(pen);
      drawZones(pen);
    };
    return { panel, scene: { still } };
  };
}

const nameInput = () =>
  input("Floor name", {
    name: "name",
    required: true,
    value: shared.site.floors.length ? `Floor ${shared.site.floors.length}` : "Ground floor",
  });
const sizeIn = (form) => [Number(form.get("width")), Number(form.get("depth"))];
const sizeInputs = ([width, depth]) =>
  row(numberInput("Width (m)", "width", width, { min: 1 }), numberInput("Depth (m)", "depth", depth, { min: 1 }));
const ownSettings = () => ({ name: shared.site.name, timezone: shared.site.timezone });
const placedOn = (floor) =>
  shared.site.receivers.filter((receiver) => receiver.position && floorIdOf(receiver) === floor.id);

async function addFloor(form, values) {
  const { floors, receivers, zones, timezone } = shared.site;
  const floor = { id: freshId("floors", form.get("name")), name: form.get("name"), ...values };
  // With one floor, items need not name it. With two they must.
  const pinned = (table, items) =>
    items.filter((item) => !item.floor).map((item) => altered(table, item, { floor: floors[0].id }));
  const pins = floors.length
    ? [
        ...pinned(
          "receivers",
          receivers.filter((one) => one.position),
        ),
        ...pinned("zones", zones),
      ]
    : [];
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  await save(...pins, added("floors", floor));
  shared.floorId = floor.id;
  // Apart, and allowed to fail: a browser may know a name for its zone that the gateway does not.
  if (!timezone && !floors.length) await save(altered("site", ownSettings(), { timezone: here })).catch(() => {});
}

/** With `isSamePlan`, receivers and zones keep their places on the picture. */
function resize(floor, values, isSamePlan) {
  const moved = (point) =>
    point.map((at, axis) => (axis < 2 ? +((at * values.size[axis]) / floor.size[axis]).toFixed(2) : at));
  const followers = [
    ...placedOn(floor).map((receiver) => altered("receivers", receiver, { position: moved(receiver.position) })),
    ...zonesOn(floor).map((zone) => altered("zones", zone, { polygon: zone.polygon.map(moved) })),
  ];
  return save(altered("floors", floor, values), ...(isSamePlan ? followers : []));
}

function removeFloor(floor) {
  const receivers = shared.site.receivers.filter((receiver) => floorIdOf(receiver) === floor.id);
  return save(
    ...receivers.map((receiver) => altered("receivers", receiver, { floor: null, position: null })),
    ...zonesOn(floor).map((zone) => removed("zones", zone)),
    removed("floors", floor),
  );
}

function editSite() {
  const before = ownSettings();
  const zones = [...new Set([timeZone(), "UTC", ...Intl.supportedValuesOf("timeZone")])].map((zone) => [zone, zone]);
  return ask({
    title: "The site",
    fields: [
      input("Name", { name: "name", value: before.name }),
      field("Time zone", select(zones, timeZone(), null, { name: "timezone" })),
    ],
    submit: (form) => save(altered("site", before, Object.fromEntries(form))),
  });
}
