// Watching an episode live, and going back through its steps.
import { file, picture, poll, post } from "./api.js";
import { showDetails } from "./details.js";
import { $, download } from "./dom.js";
import { layers, moved } from "./overlay.js";
import { BLANK, reporting, showPanes, showProblem, showStatus } from "./screen.js";
import { centimetres, count, distance, goalOf, hasEnded } from "./words.js";

/** How far the centres of the pushed objects ended from their predicted places. */
function miss(predicted, observed) {
  const misses = predicted.flatMap(({ id, position }) =>
    observed.filter((it) => it.id === id).map((it) => distance(it.position, position)),
  );
  return misses.length ? `: within ${centimetres(Math.max(...misses))} of the prediction` : "";
}

/** The frame before a push with its prediction, beside the frame after it. The last step is shown beside the first. */
async function panesOf(step, following, frame) {
  const now = await frame(step.step);
  if (!step.push) {
    const ending = {
      picture: now,
      drawn: layers({ ...step.result, pushes: [], predicted: [] }),
      caption: "At the end",
    };
    return [{ picture: await frame(0), caption: "At the start" }, ending];
  }
  const predicted = step.result ? moved(step.result) : [];
  const drawn = layers({ tool: {}, ...step.result, pushes: [step.push], predicted }, step.step + 1);
  const before = { picture: now, drawn, caption: `Push ${step.step + 1} and its predicted result` };
  if (!following) return [before, { picture: { size: now.size }, caption: "No frame has come after this push" }];
  const objects = following.result?.objects ?? [];
  const caption = `Observed afterwards${miss(predicted, objects)}`;
  return [before, { picture: await frame(following.step), drawn: layers({ objects, predicted }), caption }];
}

function statusWords({ status }, steps) {
  if (status === "queued") return "Waiting for the robot";
  if (status === "succeeded") return `Done in ${count(steps.filter((step) => step.push).length, "push", "pushes")}`;
}

export async function watchEpisode(id, signal) {
  const path = `/v1/episodes/${id}`;
  const [steps, frames, slider] = [[], [], $("step")];
  const frame = (n) => (frames[n] ??= picture(`${path}/steps/${n}/picture.jpg`, signal));
  const saveAnimation = async () => download(await file(`${path}/animation.gif`), `episode-${id}.gif`);
  let live = true;

  async function showStep() {
    const n = slider.valueAsNumber;
    const panes = await panesOf(steps[n], steps[n + 1], frame);
    if (signal.aborted || n !== slider.valueAsNumber) return;
    showPanes(...panes);
    $("step-name").textContent = `Step ${n + 1} of ${steps.length}`;
    const { result, push } = steps[n];
    if (result)
      showDetails({ ...result, pushes: push ? [push] : [] }, { "Save animation": saveAnimation }, signal, n + 1);
  }
  slider.oninput = reporting(() => {
    live = slider.valueAsNumber === steps.length - 1;
    return showStep();
  });

  showPanes({ picture: BLANK }, { picture: BLANK });
  for (let wait = 0; ; wait = 0.3) {
    const episode = await poll(`${path}?wait=${wait}&first_step=${steps.length}`, signal);
    const decided = episode.steps.filter(({ status }) => status !== "planning");
    const ended = hasEnded(episode.status);
    steps.push(...decided);
    $("title").textContent = goalOf(episode.request);
    showStatus(
      episode.status,
      () => post(`${path}/cancel`, { detail: "It was stopped from the console." }),
      statusWords(episode, steps),
    );
    if (decided.length) {
      $("scrubber").hidden = false;
      slider.max = steps.length - 1;
      // While it runs, the latest push that has been seen through says more than the one in hand.
      if (live) slider.value = ended ? steps.length - 1 : Math.max(steps.length - 2, 0);
      await showStep();
    } else if (!steps.length && episode.next_step) {
      showPanes(
        { picture: await frame(0), caption: "Looking at the table" },
        { picture: { size: (await frame(0)).size } },
      );
    }
    if (episode.error) showProblem(episode.error);
    if (ended) return;
  }
}
