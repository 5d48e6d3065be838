// Fingers, mouse and keyboard on the map. Whatever a finger can do, the keys can too.

const TAP_SLOP_PX = 7;
const KEY_STEP_PX = 20;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOM_KEYS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

export const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
export const midpoint = (one, other) => one.map((at, axis) => (at + other[axis]) / 2);

/** Or the browser adds a click, which lands in any form that a tap opens, and swallows the tap after a quick drag. */
export const keepTouch = (event) => event.cancelable && event.preventDefault();

export function listenForGestures(map) {
  listenToPointers(map);
  listenToKeys(map);
  const onWheel = (event) => {
    event.preventDefault();
    map.zoom(Math.exp(-event.deltaY / (event.deltaMode ? 15 : 400)), map.pointAt(event.clientX, event.clientY));
  };
  map.surface.addEventListener("wheel", onWheel, { passive: false });
}

function listenToPointers(map) {
  const pointers = new Map(); // where each is in the window
  let press = null; // of a lone pointer: where it began, whether it has moved, and the drag that the scene took
  const placeOf = (event) => [event.clientX, event.clientY];
  const pointOf = (place) => map.onFloor(map.pointAt(...place));

  map.surface.onpointerdown = (event) => {
    if (event.button) return;
    map.surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, placeOf(event));
    press = pointers.size === 1 ? { start: placeOf(event), moved: false, drag: null } : null;
    map.cursor = null;
  };
  map.surface.onpointermove = (event) => {
    const [before, now] = [pointers.get(event.pointerId), placeOf(event)];
    if (!before || !map.scene || (press && !press.moved && distance(press.start, now) < TAP_SLOP_PX)) return;
    pointers.set(event.pointerId, now);
    if (press && !press.moved) Object.assign(press, { moved: true, drag: map.scene.grab?.(pointOf(press.start)) });
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) {
      map.pan(map.pointAt(...midpoint(before, other)), map.pointAt(...midpoint(now, other)));
      map.zoom(distance(now, other) / Math.max(distance(before, other), 1), map.pointAt(...midpoint(now, other)));
    } else if (press?.drag) {
      press.drag.move(pointOf(now));
      map.redraw();
    } else {
      map.pan(map.pointAt(...before), map.pointAt(...now));
    }
  };
  map.surface.onpointerup = map.surface.onpointercancel = (event) => {
    const place = pointers.get(event.pointerId);
    pointers.delete(event.pointerId);
    if (place && press?.drag) press.drag.drop(pointOf(place));
    if (place && press && !press.moved && event.type === "pointerup") map.scene?.tap?.(pointOf(press.start));
    press = null;
  };
  map.surface.ontouchstart = keepTouch;
}

function listenToKeys(map) {
  let drag = null;
  map.surface.onkeydown = (event) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (!(key in ARROWS || key in ZOOM_KEYS || key === "Enter" || key === " ")) return;
    event.preventDefault();
    map.cursor ??= map.onFloor(map.floor.size.map((side) => side / 2));
    if (key in ZOOM_KEYS) {
      map.zoom(ZOOM_KEYS[key]);
    } else if (key in ARROWS) {
      const step = (event.shiftKey ? KEY_STEP_PX / 10 : KEY_STEP_PX) / map.pixelsPerMetre;
      map.cursor = map.onFloor(map.cursor.map((at, axis) => at + step * ARROWS[key][axis]));
      map.reveal(map.cursor);
      drag?.move(map.cursor);
    } else if (drag) {
      drag.drop(map.cursor);
      drag = null;
    } else if (key === "Enter" || !(drag = map.scene.grab?.(map.cursor))) {
      map.scene.tap?.(map.cursor);
    }
    map.redraw();
  };
  map.surface.onblur = () => {
    if (map.cursor) drag?.drop(map.cursor);
    drag = null;
  };
}
