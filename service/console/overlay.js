// A result as SVG layers, in the pixels of the upload.
import { svg } from "./dom.js";
import { distance } from "./words.js";

export const GRASPS_SHOWN = 3;
const through = (points) => `M${points.join("L")}`;

/** A line with a rim, which shows on any table. */
const stroke = (d, kind = "") => ["halo", "ink"].map((part) => svg("path", { d, class: `${part} ${kind}` }));

/** Children in screen pixels, round a point of the picture. */
const at = (pixel, degrees, ...children) =>
  svg("g", { transform: `translate(${pixel}) rotate(${degrees})` }, svg("g", { class: "fixed" }, ...children));

function outline({ kind, point_pixels: points }) {
  if (kind === "granular")
    return svg("g", { class: "grains" }, stroke(points.map((point) => `M${point}h0.01`).join("")));
  return svg("g", {}, kind === "rope" ? stroke(through(points)) : stroke(`${through(points)}Z`, "closed"));
}

/** With its id underneath, which is how a specification names it. */
function named(thing) {
  const shape = outline(thing);
  const lowest = thing.point_pixels.reduce((low, point) => (point[1] > low[1] ? point : low), thing.pixel);
  shape.append(at(lowest, 0, svg("text", { y: 17 }, thing.id)));
  return shape;
}

export const target = (from, to) => svg("g", {}, stroke(through([from, to])), at(to, 0, svg("circle", { r: 7 })));

function push({ start, end, start_pixel: from, end_pixel: to }, number, tool) {
  const length = distance(from, to) || 1;
  const [dx, dy] = [(to[0] - from[0]) / length, (to[1] - from[1]) / length];
  const half = start && tool.kind === "board" ? ((tool.width / 2) * length) / (distance(start, end) || 1) : 0;
  const board = [-half, half].map((side) => [from[0] - dy * side, from[1] + dx * side]);
  return svg(
    "g",
    {},
    stroke(through([from, to]) + through(board)),
    at(to, (Math.atan2(dy, dx) * 180) / Math.PI, svg("polygon", { points: "4,0 -12,8 -12,-8" })),
    at(from, 0, svg("circle", { r: 10 }), svg("text", {}, String(number))),
  );
}

/** The line along which the jaws close, with a jaw at each end. */
function grasp({ pixel, angle, opening_pixels, jaw_pixels }, rank) {
  const [x, y] = [opening_pixels / 2, jaw_pixels / 2];
  const turned = { transform: `translate(${pixel}) rotate(${(angle * 180) / Math.PI})` };
  return svg(
    "g",
    { class: rank ? "runner-up" : "best" },
    svg("g", turned, stroke(`M${-x},${-y}V${y}M${x},${-y}V${y}M${-x},0H${x}`)),
  );
}

function keypoint({ label, pixel }) {
  const mark = at(pixel, 0, svg("circle", { class: "grip", r: 16 }), svg("circle", { r: 4.5 }));
  mark.firstChild.append(svg("text", { x: 8, y: -7 }, label));
  mark.dataset.label = label;
  return mark;
}

function hasMoved(after, objects) {
  const before = objects.find(({ id }) => id === after.id)?.point_pixels ?? [];
  return after.point_pixels.some((point, i) => !before[i] || distance(point, before[i]) > 1);
}

/** The objects that the pushes are predicted to move. */
export const moved = ({ predicted, objects }) => predicted.filter((thing) => hasMoved(thing, objects));

export function layers(
  { objects = [], avoided = [], keypoints = [], targets = [], pushes = [], predicted = [], grasps = [], tool },
  firstPush = 1,
) {
  const layer = (name, children) => svg("g", { class: name }, children);
  return [
    layer("objects", objects.map(named)),
    layer("avoided", objects.filter(({ id }) => avoided.includes(id)).map(outline)),
    layer("predicted", predicted.map(outline)),
    layer(
      "targets",
      targets.map(({ from_pixel, to_pixel }) => target(from_pixel, to_pixel)),
    ),
    layer(
      "pushes",
      pushes.map((each, i) => push(each, firstPush + i, tool)),
    ),
    layer("grasps", grasps.slice(0, GRASPS_SHOWN).map(grasp).reverse()),
    layer("keypoints", keypoints.map(keypoint)),
  ];
}
