// What the server has: its readiness, its robots and its history.
import { get } from "./api.js";
import { runOnRobot } from "./compose.js";
import { $, html, update } from "./dom.js";
import { reporting } from "./screen.js";
import { goalOf, statusWord, when } from "./words.js";

const PAGE = 12;
const LARGEST_PAGE = 200;
const READINESS = {
  loading: ["running", "Loading models"],
  draining: ["queued", "Shutting down"],
  load_failed: ["failed", "Models failed to load"],
};
let shown = PAGE;

const dot = (status, words) => html("span", { class: `dot ${status}`, role: "img", "aria-label": words, title: words });
const orElse = (rows, ...words) => (rows.length ? rows : [html("li", { class: "quiet" }, html("span", {}, words))]);

async function showReadiness() {
  const problem = await get("/readyz").then(
    () => null,
    (error) => error,
  );
  const [tone, words] = problem ? (READINESS[problem.code] ?? ["failed", "Offline"]) : ["succeeded", "Ready"];
  if ($("readiness").textContent === words) return;
  Object.assign($("readiness"), { className: `pill ${tone}`, textContent: words, title: problem?.detail ?? "" });
}

function robotRow({ name, online, episode }) {
  const run = html(
    "button",
    { type: "button", "aria-label": `Run on ${name}`, click: reporting(() => runOnRobot(name)) },
    "Run",
  );
  const idle = online ? run : html("span", { class: "quiet" }, "offline");
  return html(
    "li",
    {},
    dot(online ? "succeeded" : "", online ? "Online" : "Offline"),
    html("span", { class: "grow" }, name),
    episode ? html("a", { href: `#episode/${episode}` }, "Watch") : idle,
  );
}

function historyRow({ id, status, created_at, instruction, request }) {
  const href = `#${request ? "episode" : "plan"}/${id}`;
  const goal = goalOf(request ?? { instruction });
  const link = html(
    "a",
    { href, title: goal, "aria-current": href === location.hash && "page" },
    dot(status, statusWord(status)),
    request && html("span", { class: "tag" }, "run"),
    html("span", { class: "grow" }, goal),
    html("span", { class: "quiet" }, when(created_at)),
  );
  return html("li", {}, link);
}

async function newest(path) {
  const items = [];
  for (let cursor = ""; cursor !== null && items.length <= shown;) {
    const page = await get(`${path}?limit=${Math.min(shown + 1, LARGEST_PAGE)}${cursor && `&cursor=${cursor}`}`);
    items.push(...page.items);
    cursor = page.next;
  }
  return items;
}

async function showLists() {
  const [robots, plans, episodes] = await Promise.all([get("/v1/robots"), newest("/v1/plans"), newest("/v1/episodes")]);
  const records = [...plans, ...episodes].sort((a, b) => new Date(b.created_at) - new Date(a.created_at));
  update(
    $("robots"),
    orElse(robots.items.map(robotRow), "None yet. Start one with ", html("code", {}, "keyplan robot serve"), "."),
  );
  update($("history"), orElse(records.slice(0, shown).map(historyRow), "Plans and runs will be listed here."));
  $("older").hidden = records.length <= shown;
}

/** A failure needs no message of its own: the readiness pill shows it, and the next refresh tries again. */
export const refreshLists = () => Promise.allSettled([showReadiness(), showLists()]);

export function showOlder() {
  shown += PAGE;
  refreshLists();
}
