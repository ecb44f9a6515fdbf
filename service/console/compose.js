// The form: which picture, which words, and where they go.
import { Problem, call, file, get, post, sizeOf } from "./api.js";
import { $, html } from "./dom.js";
import { BLANK, reporting, showPanes, takeScreen } from "./screen.js";

/** What the next plan is made from: `{sample, planId, shown, files}`. `files()` gives its image, depth and setup; or
 * its shape, and then nothing is `shown`. */
let source = null;
let samples = [];

const [invitation, example] = [[...$("photo-name").childNodes], $("instruction").placeholder];
const isShape = () => Boolean(source && !source.shown);
const absent = (error) => (error.status === 404 ? null : Promise.reject(error));
const avoided = () =>
  $("avoid")
    .value.split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

function choose(chosen, name) {
  source = chosen;
  for (const id of ["depth", "setup", "width", "mass"]) $(id).value = "";
  $("photo-name").replaceChildren(...(name ? [name] : invitation));
  for (const node of document.querySelectorAll(".pictures")) node.hidden = isShape();
  $("hold").classList.toggle("primary", isShape());
  $("instruction").placeholder = isShape() ? "Hold the knife by the handle, keep off the blade" : example;
  for (const button of $("samples").children) button.ariaPressed = button.value === source.sample?.name;
}

function open(kind, id) {
  location.hash = `${kind}/${id}`;
  if ($("work").offsetTop > $("compose").offsetTop) $("work").scrollIntoView();
}

/** Shows the chosen picture, before there is a plan for it. */
export async function showSource(signal) {
  $("title").textContent = isShape() ? "How should it be held?" : "What should move?";
  $("hint").textContent = isShape()
    ? "Say which part to hold and which to keep off, and press Hold. The shape must be in metres."
    : "Pick a sample or drop a photo of a table, say what should move, and press Plan.";
  if (!source?.shown) return showPanes({ picture: BLANK });
  const url = URL.createObjectURL(await source.shown());
  signal.addEventListener("abort", () => URL.revokeObjectURL(url));
  // A browser cannot show every format that the server reads, and the server says what is wrong with the rest.
  const picture = await sizeOf(url).then(
    (size) => ({ url, size }),
    () => BLANK,
  );
  if (!signal.aborted) showPanes({ picture });
}

function leaveForSource() {
  if (location.hash) history.pushState(null, "", location.pathname);
  return showSource(takeScreen());
}

function chooseSample(sample) {
  const files = async () => ({
    image: await sample.image,
    depth: await file(`/v1/samples/${sample.name}/depth.png`),
    setup: JSON.stringify(sample.setup),
  });
  choose({ sample, shown: () => sample.image, files });
  $("instruction").value = sample.instruction;
}

async function chooseFile(chosen) {
  if (!chosen) return;
  if (source?.sample?.instruction === $("instruction").value) $("instruction").value = "";
  const shape = /\.(ply|obj|stl|glb)$/i.test(chosen.name) && { files: () => ({ shape: chosen }) };
  choose(shape || { shown: () => chosen, files: () => ({ image: chosen }) }, chosen.name);
  $("photo").value = "";
  $("instruction").focus();
  await leaveForSource();
}

/** Makes a stored plan's picture or shape the one that the form works on. */
export function adoptPlan(planId, { instruction, setup, avoid, hand, mass }) {
  if (source?.planId === planId) return;
  const path = `/v1/plans/${planId}`;
  const files = async () => ({
    image: await file(`${path}/image`),
    depth: await file(`${path}/depth`).catch(absent),
    setup: JSON.stringify(setup),
  });
  const shape = hand && !setup.camera && { planId, files: async () => ({ shape: await file(`${path}/shape`) }) };
  choose(shape || { planId, shown: () => file(`${path}/picture.jpg`), files }, shape && "This plan's shape");
  $("mass").value = mass ?? "";
  $("instruction").value = instruction ?? "";
  $("avoid").value = avoid.join("\n");
  $("avoid").closest("details").open ||= avoid.length > 0;
}

/** `goal` is `{instruction}` or `{targets}`. */
export async function submitPlan(goal, route = "plans") {
  if (!source) throw new Problem({ detail: "Pick a sample or drop a photo first." });
  const from = source;
  const { shape, image, depth, setup } = await from.files();
  const width = $("width").value && JSON.stringify({ image_width_m: $("width").valueAsNumber });
  const fields = {
    ...goal,
    shape,
    image,
    mass: route === "hand-grasps" && $("mass").value,
    depth: $("depth").files[0] ?? depth,
    setup: $("setup").files[0] ?? (width || setup),
  };
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
  for (const phrase of avoided()) body.append("avoid", phrase);
  const { id } = await (await call(`/v1/${route}`, { method: "POST", body })).json();
  from.planId = id;
  open("plan", id);
}

async function simulate() {
  if (!source?.sample) chooseSample(samples[0]);
  if (!$("instruction").reportValidity()) return;
  const order = { sample: source.sample.name, instruction: $("instruction").value, avoid: avoided() };
  open("episode", (await post("/v1/simulations", order)).id);
}

export async function runOnRobot(robot) {
  if (!$("instruction").reportValidity()) return;
  const [dialog, order] = [$("run-dialog"), { robot, instruction: $("instruction").value, avoid: avoided() }];
  $("run-title").textContent = `Run this on ${robot}?`;
  $("run-instruction").textContent = order.instruction;
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  if (dialog.returnValue === "run") open("episode", (await post("/v1/episodes", order)).id);
}

export async function loadSamples() {
  samples = (await get("/v1/samples")).items;
  for (const sample of samples) {
    const image = html("img", { alt: "" });
    const click = reporting(() => (chooseSample(sample), leaveForSource()));
    const words = { title: sample.instruction, "aria-label": `Sample: ${sample.instruction}`, "aria-pressed": "false" };
    $("samples").append(html("button", { type: "button", value: sample.name, click, ...words }, image));
    sample.image = file(`/v1/samples/${sample.name}/image.jpg`);
    sample.image.then((blob) => (image.src = URL.createObjectURL(blob)));
  }
  if (source || location.hash || $("instruction").value) return;
  chooseSample(samples[0]);
  await leaveForSource();
}

export function wireForm() {
  $("compose").onsubmit = reporting(async (event) => {
    event.preventDefault();
    await submitPlan({ instruction: $("instruction").value }, isShape() ? "hand-grasps" : event.submitter?.value);
  });
  $("instruction").onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    $("compose").requestSubmit();
  };
  $("simulate").onclick = reporting(simulate);
  $("photo").onchange = reporting(() => chooseFile($("photo").files[0]));
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files") || event.target.type === "file") return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") reporting(chooseFile)(event.dataTransfer.files[0]);
    });
  }
}
