// What a site still lacks, as the empty state that leads to it.

import { isOwner, placedReceivers, shared } from "../site.js";
import { code, empty, link } from "../widgets.js";

const FEWEST_RECEIVERS = 3;

export const NO_TAGS = ["tag", "No tags yet", "Only tags that you enrol are followed. Passers-by are never recorded."];

export const flashAdvice = () => [
  "Plug an ESP32 into the gateway and run ",
  code("swarmloc flash"),
  "; on a laptop, add ",
  code(`--gateway ${location.origin}`),
  ". The board then appears here by itself.",
];

const NEEDS = {
  floor: {
    isMet: () => shared.site.floors.length > 0,
    words: [
      "setup",
      "No floor plan yet",
      "Everything starts from a picture of the floor. A photo of the fire plan will do.",
    ],
    action: ["Add a floor plan", "#setup/floors"],
  },
  receivers: {
    isMet: () => placedReceivers().length >= FEWEST_RECEIVERS,
    words: ["receiver", "Too few receivers", "It takes at least three receivers on the plan to tell where a tag is."],
    action: ["Place receivers", "#setup/receivers"],
  },
  tag: { isMet: () => shared.site.tags.length > 0, words: NO_TAGS, action: ["Enrol a tag", "#setup/tags"] },
};

/** The first of the named needs that is not met, or null. */
export function lacking(...needs) {
  const need = needs.map((name) => NEEDS[name]).find((one) => !one.isMet());
  return need ? empty(...need.words, isOwner() && link(...need.action)) : null;
}
