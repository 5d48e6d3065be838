// Values over a floor as shades. The ramp only ever darkens, so it reads without colour vision too.

import { h } from "../dom.js";
import { row, small } from "../widgets.js";

const RAMP = [
  [255, 244, 200],
  [253, 196, 105],
  [238, 123, 72],
  [183, 55, 100],
  [84, 28, 110],
];
const OPACITY = 0.7;

function shade(share) {
  const along = Math.min(Math.max(share || 0, 0), 1) * (RAMP.length - 1);
  const step = Math.min(Math.floor(along), RAMP.length - 2);
  return RAMP[step].map((low, channel) => low + (along - step) * (RAMP[step + 1][channel] - low));
}

/** A picture with a pixel for each cell. `cells` are [column, row from the bottom, share of the ramp]. */
export function heatPicture([width, height], cells) {
  const pixels = new ImageData(width, height);
  for (const [x, y, share] of cells) pixels.data.set([...shade(share), 255], 4 * ((height - 1 - y) * width + x));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

/** Stretch such a picture from `low` to `high`, and show the part within `shown`, by default the floor. */
export function drawHeat(pen, picture, low, high, shown = []) {
  pen.within(
    () => {
      Object.assign(pen.context, { globalAlpha: OPACITY, globalCompositeOperation: "multiply" });
      pen.context.drawImage(picture, ...pen.box(low, high));
    },
    ...shown,
  );
}

export function legend(least, most) {
  const stops = RAMP.map((colour) => `rgba(${colour}, ${OPACITY})`);
  const background = `linear-gradient(to right, ${stops}), #fff`;
  return row(small(least), h("span", { class: "ramp", style: { background } }), small(most));
}
