// The side panel: what was seen, the goal that was written, the pushes, and what the interpreter was shown.
import { get, picture } from "./api.js";
import { $, html } from "./dom.js";
import { GRASPS_SHOWN } from "./overlay.js";
import { reporting } from "./screen.js";
import { centimetres, count, distance, objectName } from "./words.js";

const section = (title, ...content) => html("section", {}, html("h2", {}, title), ...content);
const row = (tag, text, note) =>
  html(
    "li",
    {},
    html("span", { class: "tag" }, tag),
    html("span", { class: "grow" }, text),
    html("span", { class: "quiet" }, note),
  );
const folded = (title, text) => html("details", {}, html("summary", {}, title), html("pre", { tabindex: 0 }, text));
const point = (values, digits) => `(${values.map((value) => value.toFixed(digits)).join(", ")})`;

function pushRow({ start, end, start_pixel, end_pixel }, number) {
  return start
    ? row(String(number), `from ${point(start, 2)} m`, centimetres(distance(start, end)))
    : row(String(number), `from pixel ${point(start_pixel, 0)}`, `${distance(start_pixel, end_pixel).toFixed(0)} px`);
}

function graspSections({ objects, grasps = [], uses = [] }) {
  const held = ({ object, part }) => `${objects.find(({ id }) => id === object).name}, by the ${part}`;
  const task = ({ action, target }) => `${action.replace("_", " ")} ${target ?? ""}`;
  const best = grasps.slice(0, GRASPS_SHOWN).map((it, i) => row(String(i + 1), held(it), it.suitability.toFixed(2)));
  const answers = uses.map((it) => row(it.object, `${task(it)}: ${held(it)}`, it.suitability.toFixed(2)));
  return [
    best.length && section("Grasps, by suitability", html("ol", {}, best)),
    answers.length && section("Uses, by suitability", html("ul", {}, answers)),
  ];
}

function handSection({ pose, joints, contacts, part, forbidden, clearance, stable, holds, mass }) {
  const fact = (name, value) =>
    html("li", {}, html("span", { class: "quiet" }, name), html("span", { class: "grow value" }, value));
  const figure = (value) => value.toFixed(3).padStart(6);
  const angles = Object.entries(joints).map(([name, angle]) => `${name} ${figure(angle)}`);
  const facts = [
    fact("Holds", `the ${part ?? "thing"}, with ${count(contacts.length, "contact", "contacts")}`),
    forbidden.length && fact("Keeps off", `${forbidden.join(", ")}, by ${centimetres(clearance)}`),
    fact(stable ? "Stable" : "Not stable", `withstood ${holds} of 6 pulls`),
    fact("Mass", `${mass.toFixed(2)} kg`),
  ];
  return section(
    "The grasp",
    html("ul", {}, facts),
    folded("Palm's pose", pose.map((values) => values.map(figure).join(" ")).join("\n")),
    folded("Joints, in radians", angles.join("\n")),
  );
}

function exampleRow(name, signal) {
  const [image, text] = [html("img", { alt: "" }), html("span", { class: "grow" }, name)];
  const path = `/v1/examples/${encodeURIComponent(name)}`;
  Promise.all([get(path, signal), picture(`${path}/picture.jpg`, signal)]).then(
    ([example, { url }]) => {
      image.src = url;
      Object.assign(text, { textContent: example.instruction, title: example.specification });
    },
    () => image.remove(), // It has been removed from the library since; its name still stands.
  );
  return html("li", {}, image, text);
}

function exchangeSection({ prompt, reply, examples }, signal) {
  const exchange = [
    ["Prompt", prompt],
    ["Reply", reply],
  ].filter(([, text]) => text);
  return section(
    examples.length ? "Retrieved examples" : "What the VLM was asked",
    html(
      "ul",
      {},
      examples.map((name) => exampleRow(name, signal)),
    ),
    exchange.map(([title, text]) => folded(title, text)),
  );
}

/** `actions` maps a button's words to what it does; an action that returns words is done once, and then says them. */
export function showDetails(result, actions, signal, firstPush = 1) {
  const buttons = Object.entries(actions).map(([words, action]) => {
    const click = reporting(async ({ currentTarget: button }) => {
      const done = await action();
      if (done) Object.assign(button, { textContent: done, disabled: true });
    });
    return html("button", { type: "button", click }, words);
  });
  const { objects, avoided, pushes, tool, specification, interpreter, exchange } = result;
  const sections = [
    section(
      "Specification",
      html("pre", { tabindex: 0 }, specification),
      html("p", { class: "quiet" }, `Interpreter: ${interpreter}`),
    ),
    ...graspSections(result),
    result.joints && handSection(result),
    pushes.length &&
      section(
        `Pushes with the ${tool.kind}`,
        html(
          "ol",
          {},
          pushes.map((push, i) => pushRow(push, firstPush + i)),
        ),
      ),
    !result.joints &&
      section(
        "In view",
        html(
          "ul",
          {},
          objects.map((it) => row(it.id, objectName(it), avoided.includes(it.id) && "avoided")),
        ),
      ),
    exchange
      ? exchangeSection(exchange, signal)
      : !(result.grasps || result.joints) &&
        section("Retrieved examples", html("p", { class: "quiet" }, "None: only a VLM is shown examples.")),
    html("div", { class: "actions" }, buttons),
  ];
  $("details").replaceChildren(...sections.filter(Boolean));
}
