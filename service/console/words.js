// The server's codes and numbers in plain words.

const HEADLINES = {
  not_understood: "The instruction was not understood",
  object_not_found: "Something that it names is not in view",
  no_suitable_tool: "Nothing in view can be grasped for this",
  part_not_found: "A part that it names cannot be found",
  no_compliant_grasp: "No grasp keeps clear of what is ruled out",
  invalid_shape: "The shape cannot be read",
  invalid_scale: "The shape is not the size of a thing to hold",
  unreachable: "No safe push gets there",
  no_progress: "The pushes stopped making progress",
  push_limit: "It ran out of pushes",
  vlm_unavailable: "The language model did not answer",
  vlm_invalid: "The language model's answer could not be used",
  cancelled: "Stopped",
  internal: "Something went wrong on the server",
  offline: "The server cannot be reached",
  queue_full: "The server is busy",
  disk_full: "The server's disk is full",
  not_found: "This is not on the server",
};
const KINDS = { cube: "piece", t_block: "T block" };
const STATUSES = { queued: "Waiting", running: "Working", succeeded: "Done", failed: "Failed", cancelled: "Stopped" };

export const headline = (code) => HEADLINES[code] ?? "That could not be done";
export const statusWord = (status) => STATUSES[status];
export const hasEnded = (status) => !["queued", "running"].includes(status);
export const goalOf = ({ instruction, explore }) =>
  instruction ?? (explore ? "Explore the table" : "Move to the given targets");
export const count = (n, one, many) => `${n} ${n === 1 ? one : many}`;
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const seconds = (s) => (s < 0.995 ? `${Math.round(s * 1000)} ms` : `${s.toFixed(1)} s`);
export const centimetres = (metres) => `${(metres * 100).toFixed(1)} cm`;

export function objectName({ kind, name, color, point_pixels }) {
  if (kind === "granular") return count(point_pixels.length, `${color} grain`, `${color} grains`);
  return `${color} ${name ?? KINDS[kind] ?? kind}`;
}

export function when(timestamp) {
  const moment = new Date(timestamp);
  return moment.toDateString() === new Date().toDateString()
    ? moment.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" })
    : moment.toLocaleDateString([], { day: "numeric", month: "short" });
}
