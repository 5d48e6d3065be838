// Painting where nobody can walk. Training keeps its walks to what is left white.

import { send } from "../api.js";
import { toast } from "../dialogs.js";
import { awaitPicture, floorSheet } from "../map/pictures.js";
import { altered, currentFloor, find, save } from "../site.js";
import { button, field, notice, primary, quiet, row, select, small, tabs } from "../widgets.js";

const CELL_M = 0.05;
const MOST_CELLS_ACROSS = 1500;
const DARK = 140; // of 255
const MOST_UNDOS = 20;
const TOOLS = [
  ["paint", "Paint"],
  ["box", "Box"],
  ["erase", "Erase"],
  ["move", "Move map"],
];
const BRUSHES = [
  ["0.2", "0.2 m"],
  ["0.5", "0.5 m"],
  ["1", "1 m"],
  ["2", "2 m"],
];
const TINT = "#5b3fd1";

// Kept while the app is open, so that a look at another page or floor loses no painting.
const paintings = new Map();

addEventListener("beforeunload", (event) => {
  if ([...paintings.values()].some((painting) => painting.isUnsaved)) event.preventDefault();
});

class Painting {
  isUnsaved = false;
  undos = [];

  constructor(floor, image) {
    this.floor = floor; // as it was when the painting began
    this.sheet = floorSheet(floor, CELL_M, MOST_CELLS_ACROSS, image);
    this.perMetre = this.sheet.canvas.width / floor.size[0];
  }

  remember() {
    this.undos = [...this.undos.slice(1 - MOST_UNDOS), pixelsOf(this.sheet)];
    this.isUnsaved = true;
  }

  undo() {
    this.sheet.putImageData(this.undos.pop(), 0, 0);
    this.isUnsaved = true;
  }

  stroke(from, to, widthM, colour) {
    Object.assign(this.sheet, { strokeStyle: colour, lineWidth: widthM * this.perMetre, lineCap: "round" }).beginPath();
    this.sheet.moveTo(...this.#cell(from));
    this.sheet.lineTo(...this.#cell(to).map((at) => at + 0.01)); // a line of no length is not drawn
    this.sheet.stroke();
  }

  /** In place of whatever was painted since `remember`. */
  box(from, to) {
    const [[left, top], [right, bottom]] = [this.#cell(from), this.#cell(to)];
    this.sheet.putImageData(this.undos.at(-1), 0, 0);
    Object.assign(this.sheet, { fillStyle: "#000" }).fillRect(left, top, right - left, bottom - top);
  }

  /** At the plan's own resolution, as thin lines would fade to grey if it were shrunk first. */
  addDarkLines(plan) {
    const lines = floorSheet({ size: [plan.width, plan.height] }, 1, Infinity, plan);
    const [{ width, height, data }, mine] = [pixelsOf(lines), pixelsOf(this.sheet)];
    for (let pixel = 0; pixel < width * height; pixel++) {
      if (0.3 * data[4 * pixel] + 0.59 * data[4 * pixel + 1] + 0.11 * data[4 * pixel + 2] >= DARK) continue;
      const [x, y] = [pixel % width, Math.floor(pixel / width)];
      const [left, right] = [Math.floor((x * mine.width) / width), Math.ceil(((x + 1) * mine.width) / width)];
      for (let line = Math.floor((y * mine.height) / height); line < ((y + 1) * mine.height) / height; line++) {
        for (let cell = line * mine.width + left; cell < line * mine.width + right; cell++)
          mine.data.fill(0, 4 * cell, 4 * cell + 3);
      }
    }
    this.sheet.putImageData(mine, 0, 0);
  }

  async save() {
    const { name } = await send("POST", "/api/images", await new Promise((done) => this.sheet.canvas.toBlob(done)));
    try {
      await save(altered("floors", this.floor, { walkable: name }));
      this.isUnsaved = false;
    } finally {
      this.floor = find("floors", this.floor.id) ?? this.floor; // once warned of a change, the user may save over it
    }
  }

  draw(pen) {
    const tinted = floorSheet(this.floor, CELL_M, MOST_CELLS_ACROSS, this.sheet.canvas);
    Object.assign(tinted, { globalCompositeOperation: "lighten", fillStyle: TINT });
    tinted.fillRect(0, 0, tinted.canvas.width, tinted.canvas.height);
    pen.within(() => {
      Object.assign(pen.context, { globalAlpha: 0.6, globalCompositeOperation: "multiply" });
      pen.context.drawImage(tinted.canvas, ...pen.box());
    });
  }

  #cell([x, y]) {
    return [x * this.perMetre, (this.floor.size[1] - y) * this.perMetre];
  }
}

const pixelsOf = (sheet) => sheet.getImageData(0, 0, sheet.canvas.width, sheet.canvas.height);

export function wallsStep(page) {
  const choice = { tool: "paint", brush: "0.5" };
  const choose = (key) => page.does((value) => (choice[key] = value));
  let opening = null;

  function paintingOf(floor) {
    const painting = paintings.get(floor.id);
    if (painting?.isUnsaved || JSON.stringify(painting?.floor) === JSON.stringify(floor)) return painting;
    opening ??= Promise.resolve(floor.walkable && awaitPicture(floor.walkable)).then((image) => {
      paintings.set(floor.id, new Painting(floor, image));
      opening = null;
      page.update();
    });
    return null;
  }

  function brush(painting, start) {
    let last = start;
    painting.remember();
    const move = (point) => {
      if (choice.tool === "box") painting.box(start, point);
      else painting.stroke(last, point, Number(choice.brush), choice.tool === "erase" ? "#fff" : "#000");
      last = point;
    };
    return { move, drop: page.does(move) };
  }

  return () => {
    const floor = currentFloor();
    const painting = paintingOf(floor);
    if (!painting) return { scene: {} };
    const trace = page.does(async () => {
      const plan = await awaitPicture(floor.plan);
      painting.remember();
      if (plan) painting.addDarkLines(plan);
    });
    const keep = page.does(() => painting.save().then(() => toast("Walls saved. The next model will use them.")));
    const panel = [
      tabs("Tool", TOOLS, choice.tool, choose("tool")),
      row(
        primary("Save walls", keep, { disabled: !painting.isUnsaved }),
        button(
          "Undo",
          page.does(() => painting.undo()),
          { disabled: !painting.undos.length },
        ),
        painting.isUnsaved &&
          button(
            "Discard",
            page.does(() => paintings.delete(floor.id)),
          ),
      ),
      quiet("Paint walls and furniture, and leave doorways open. The model learns where people can walk."),
      floor.plan && row(button("Start from the plan's dark lines", trace)),
      field("Brush width", select(BRUSHES, choice.brush, choose("brush"))),
      painting.isUnsaved
        ? notice("warn", "Not saved yet. Erase any lettering and door swings first.")
        : small("Two fingers or the wheel zoom the map."),
    ];
    const grab = choice.tool === "move" ? null : (point) => brush(painting, point);
    const scene = {
      still: (pen) => painting.draw(pen),
      grab,
      tap: grab && ((point) => grab(point).drop(point)),
      aiming: Boolean(grab),
    };
    return { panel, scene, busy: painting.isUnsaved };
  };
}
