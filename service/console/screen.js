// The middle of the page, which shows one thing at a time: a picture, a plan or an episode.
import { $, html, svg } from "./dom.js";
import { hasEnded, headline, statusWord } from "./words.js";

const scaling = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    const size = contentRect.width < 600 ? 0.82 : 1;
    target.style.setProperty("--unit", size / (target.getScreenCTM()?.a || 1));
  }
});
let current = new AbortController();

/** Clears the screen. The signal aborts when something else takes it over. */
export function takeScreen() {
  current.abort();
  current = new AbortController();
  for (const id of ["problem", "stages", "scrubber", "stop", "status", "layers"]) $(id).hidden = true;
  $("hint").replaceChildren();
  $("details").replaceChildren(
    html(
      "section",
      {},
      html("h2", {}, "Details"),
      html("p", { class: "quiet" }, "What keyplan sees, the goal that it writes and its pushes will appear here."),
    ),
  );
  return current.signal;
}

export function showProblem({ name, code, detail, message }) {
  if (name === "AbortError") return;
  $("problem").replaceChildren(html("strong", {}, headline(code)), detail ?? message);
  $("problem").hidden = false;
  $("problem").scrollIntoView({ block: "nearest" });
}

/** Wraps an action so that its failure is shown. */
export const reporting =
  (action) =>
  (...args) =>
    action(...args).catch(showProblem);

export function showStatus(status, stop, words = statusWord(status)) {
  Object.assign($("status"), { hidden: false, className: `pill ${status}` });
  if ($("status").textContent !== words) $("status").textContent = words;
  Object.assign($("stop"), { hidden: hasEnded(status), onclick: reporting(stop) });
}

/** Shows pictures side by side, each `{picture, drawn, caption, label}`, and returns their SVG elements. */
export function showPanes(...panes) {
  const viewers = panes.map(
    ({
      picture: {
        url,
        size: [width, height],
      },
      drawn = [],
      caption,
      label = caption || "The table",
    }) =>
      svg(
        "svg",
        {
          class: "viewer",
          viewBox: `-0.5 -0.5 ${width} ${height}`,
          role: "group",
          "aria-label": label,
        },
        url && svg("image", { href: url, x: -0.5, y: -0.5, width, height, preserveAspectRatio: "none" }),
        drawn,
      ),
  );
  $("panes").replaceChildren(
    ...viewers.map((viewer, i) => html("figure", {}, viewer, html("figcaption", {}, panes[i].caption))),
  );
  $("layers").hidden = !panes.some(({ drawn }) => drawn);
  scaling.disconnect();
  for (const viewer of viewers) scaling.observe(viewer);
  return viewers;
}

export const BLANK = { size: [640, 480] };
