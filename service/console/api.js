// Calls to the server. The key is asked for at the first 401, and kept only for as long as this tab.
import { $, pause } from "./dom.js";

export class Problem extends Error {
  constructor({ code, detail, status }) {
    super(detail);
    Object.assign(this, { code, detail, status });
  }
}

let asking = null;

function askForKey(wasWrong) {
  asking ??= new Promise((resolve) => {
    $("key-note").textContent = wasWrong
      ? "That key was not accepted. Try again."
      : "Enter the KEYPLAN_API_KEY that it was started with.";
    $("key-dialog").showModal();
    $("key-dialog").onclose = () => {
      sessionStorage.setItem("key", $("key").validity.valid ? $("key").value.trim() : "");
      $("key").value = "";
      asking = null;
      resolve();
    };
  });
  return asking;
}

export async function call(path, { json, ...options } = {}) {
  for (;;) {
    const key = sessionStorage.getItem("key");
    const headers = {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(json && { "Content-Type": "application/json" }),
    };
    const body = json ? JSON.stringify(json) : options.body;
    const response = await fetch(path, { ...options, headers, body }).catch((error) => {
      if (error.name === "AbortError") throw error;
      throw new Problem({ code: "offline", detail: "Check that keyplan serve is running.", status: 503 });
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      const unexplained = {
        code: "internal",
        detail: `The answer was HTTP ${response.status}.`,
        status: response.status,
      };
      throw new Problem(await response.json().catch(() => unexplained));
    }
    if (key === sessionStorage.getItem("key")) await askForKey(Boolean(key));
  }
}

export const get = async (path, signal) => (await call(path, { signal })).json();
export const post = async (path, json) => (await call(path, { method: "POST", json })).json();
export const file = async (path, signal) => (await call(path, { signal })).blob();

/** `get` that outlasts a restart of the server, as the work that it asks about does. */
export async function poll(path, signal) {
  for (;;) {
    try {
      return await get(path, signal);
    } catch (error) {
      if (!(error.status >= 502)) throw error;
      await pause(1);
    }
  }
}

/** A stored picture, with the size that its results' pixels refer to. It is freed when `signal` aborts. */
export async function picture(path, signal) {
  const response = await call(path, { signal });
  const url = URL.createObjectURL(await response.blob());
  signal?.addEventListener("abort", () => URL.revokeObjectURL(url));
  const size = response.headers.get("Upload-Size")?.split("x").map(Number) ?? (await sizeOf(url));
  signal?.throwIfAborted();
  return { url, size };
}

export async function sizeOf(url) {
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  return [image.naturalWidth, image.naturalHeight];
}
