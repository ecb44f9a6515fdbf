// Starts the console, and shows what the address names: #plan/ID, #episode/ID, or the chosen picture.
import { loadSamples, showSource, wireForm } from "./compose.js";
import { $, pause } from "./dom.js";
import { watchEpisode } from "./episode.js";
import { refreshLists, showOlder } from "./lists.js";
import { watchPlan } from "./plan.js";
import { reporting, takeScreen } from "./screen.js";

const route = reporting(async () => {
  const signal = takeScreen();
  const [, kind, id] = location.hash.match(/^#(plan|episode)\/(\w+)$/) ?? [];
  refreshLists();
  if (!kind) return showSource(signal);
  await (kind === "plan" ? watchPlan : watchEpisode)(id, signal);
  refreshLists();
});

wireForm();
$("older").onclick = showOlder;
addEventListener("hashchange", route);
route();
reporting(loadSamples)();
for (;;) {
  await pause(3);
  if (!document.hidden) await refreshLists();
}
