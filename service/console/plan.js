// Watching one plan, from the queue to its pushes.
import { file, get, picture, poll, post } from "./api.js";
import { adoptPlan, submitPlan } from "./compose.js";
import { showDetails } from "./details.js";
import { $, download, html, update } from "./dom.js";
import { allowDragging } from "./dragging.js";
import { layers, moved } from "./overlay.js";
import { BLANK, reporting, showPanes, showProblem, showStatus } from "./screen.js";
import { count, distance, goalOf, hasEnded, seconds } from "./words.js";

const STAGES = [
  { words: "See the table", names: ["perceiving"], timing: "perceive" },
  { words: "Write the goal", names: ["specifying", "asking"], timing: "specify" },
  { words: "Find the pushes", grasping: "Rank the grasps", names: ["planning"], timing: "plan" },
];
const HAND_STAGES = [
  { words: "Read the words", names: ["specifying", "asking"], timing: "specify" },
  { words: "See the thing", names: ["perceiving"], timing: "perceive" },
  { words: "Pose and test the hand", names: ["planning"], timing: "plan" },
];

function showStages({ status, stage, result }, { gripper, hand, setup }) {
  const stages = hand ? HAND_STAGES.filter(({ timing }) => setup.camera || timing !== "perceive") : STAGES;
  const reached = result ? stages.length : stages.findIndex(({ names }) => names.includes(stage));
  const items = stages.map(({ words, grasping, timing }, i) =>
    html(
      "li",
      { class: i < reached && "done", "aria-current": i === reached && "step" },
      (gripper && grasping) || words,
      result?.timings[timing] != null && html("span", { class: "quiet" }, seconds(result.timings[timing])),
    ),
  );
  update($("stages"), items);
  $("stages").hidden = hasEnded(status) && !result;
}

const saving = (id, name) => async () => download(await file(`/v1/plans/${id}/${name}`), `plan-${id}-${name}`);

async function showHand({ id, result }, signal) {
  showPanes({ picture: await picture(`/v1/plans/${id}/preview.png`, signal), label: "The hand on the shape" });
  $("hint").textContent = "The hand is blue, the part asked for is green, and what it keeps clear of is red.";
  showDetails(result, { "Save hand (PLY)": saving(id, "hand.ply"), "Save picture": saving(id, "preview.png") }, signal);
}

function showResult({ id, result }, request, table, signal) {
  const [viewer] = showPanes({ picture: table, drawn: layers({ ...result, predicted: moved(result) }) });
  const others = ({ from_pixel }) =>
    (request.targets ?? []).filter((old) => old.from_pixel && distance(old.from_pixel, from_pixel) > 2);
  allowDragging(
    viewer,
    result,
    reporting((target) => submitPlan({ targets: JSON.stringify([...others(target), target]) })),
  );
  $("hint").textContent = request.gripper
    ? "The best grasp is green: a jaw at each end, closing along the line. The next best are blue."
    : "Drag a keypoint to plan for a target of your own, in place of the instruction.";
  const actions = { "Save picture": saving(id, "preview.png") };
  if (request.instruction && !request.gripper)
    actions["Keep as example"] = async () => (await post("/v1/examples", { plan: id })) && "Kept";
  showDetails(result, actions, signal);
}

export async function watchPlan(id, signal) {
  const path = `/v1/plans/${id}`;
  const request = await get(`${path}/request`, signal);
  const table = request.hand && !request.setup.camera ? BLANK : await picture(`${path}/picture.jpg`, signal);
  adoptPlan(id, request);
  $("title").textContent = goalOf(request);
  showPanes({ picture: table });
  for (let wait = 0; ; wait = 0.25) {
    const plan = await poll(`${path}?wait=${wait}`, signal);
    const pushes = request.gripper || request.hand ? undefined : plan.result?.pushes.length;
    showStatus(
      plan.status,
      () => post(`${path}/cancel`),
      pushes === 0 ? "Already so" : pushes && count(pushes, "push", "pushes"),
    );
    showStages(plan, request);
    if (plan.result) return request.hand ? showHand(plan, signal) : showResult(plan, request, table, signal);
    if (!plan.error) continue;
    if (request.targets) $("hint").textContent = "Go back to the plan before to drag its keypoints again.";
    return showProblem(plan.error);
  }
}
