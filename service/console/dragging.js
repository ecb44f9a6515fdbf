// Setting a target by moving a keypoint: with a pointer, or with the arrow keys and Enter.
import { svg } from "./dom.js";
import { target } from "./overlay.js";
import { distance, objectName } from "./words.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function makeMovable(viewer, handle, from, dropped) {
  const { width, height } = viewer.viewBox.baseVal;
  const trail = viewer.insertBefore(svg("g", { class: "targets" }), handle.parentNode);
  let to = from;

  function moveTo([u, v]) {
    to = [Math.min(Math.max(u, 0), width - 1), Math.min(Math.max(v, 0), height - 1)];
    handle.setAttribute("transform", `translate(${to})`);
    trail.replaceChildren(distance(from, to) ? target(from, to) : "");
  }
  // A click that slips a little is not a drag.
  const drop = () => (distance(from, to) > width / 60 ? dropped({ from_pixel: from, to_pixel: to }) : moveTo(from));

  handle.onpointerdown = (event) => event.button === 0 && handle.setPointerCapture(event.pointerId);
  handle.onpointermove = (event) => {
    if (!handle.hasPointerCapture(event.pointerId)) return;
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(viewer.getScreenCTM().inverse());
    moveTo([x, y]);
  };
  handle.onpointerup = drop;
  handle.onpointercancel = () => moveTo(from);
  // Browsers ignore touch-action inside an SVG, and would scroll the page instead.
  handle.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
  handle.onkeydown = (event) => {
    const stride = width / (event.shiftKey ? 10 : 50);
    if (event.key in ARROWS) moveTo(to.map((value, axis) => value + stride * ARROWS[event.key][axis]));
    else if (event.key === "Enter") drop();
    else if (event.key === "Escape") moveTo(from);
    else return;
    event.preventDefault();
  };
}

/** Lets the keypoints of movable objects be moved; `dropped` gets a target in the API's form. */
export function allowDragging(viewer, { keypoints, objects }, dropped) {
  for (const handle of viewer.querySelectorAll("[data-label]")) {
    const { label, object, pixel } = keypoints.find((keypoint) => keypoint.label === handle.dataset.label);
    const thing = objects.find(({ id }) => id === object);
    if (!thing || ["mark", "obstacle"].includes(thing.kind)) continue;
    handle.classList.add("movable");
    handle.setAttribute("tabindex", 0);
    handle.setAttribute("role", "button");
    handle.setAttribute("aria-label", `${label}, on the ${objectName(thing)}. Arrow keys move it; Enter plans.`);
    makeMovable(viewer, handle, pixel, dropped);
  }
}
