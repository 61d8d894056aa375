// Chooses the view, and turns keys into clicks.

import { showHistory } from "./history.js";
import { showProfiles } from "./profiles.js";
import { reopen, showQueue } from "./queue.js";
import { Conflict, lastUndoable, save, signIn } from "./server.js";
import { $, el, fill, notify, step } from "./ui.js";

const VIEWS = { queue: showQueue, profiles: showProfiles, history: showHistory };
const STEPS = { j: 1, arrowdown: 1, k: -1, arrowup: -1 };

function show() {
  const [wanted, id] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "queue";
  for (const tab of $("nav").children) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  const view = el(`.view.${name}`);
  fill($("main"), view);
  return VIEWS[name](view, id);
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  const key = event.key.toLowerCase();
  if (key === "escape") event.target.blur();
  // Only in the view: a closed dialog's field keeps the focus until the next frame.
  if (event.target.matches("main input:not([type=checkbox])")) return;
  if (key in STEPS && event.target.matches("select") && key.length > 1) return;
  const list = $("main .list");
  const target = key in STEPS ? list && step(list, STEPS[key]) : $(`[data-key="${CSS.escape(key)}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("[type=search]")) target.focus();
  else if (key in STEPS || !event.repeat) target.click(); // a key that is held down decides only once
});

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  const isConflict = event.reason instanceof Conflict;
  notify(`${isConflict ? "Not saved: " : ""}${event.reason.message}`, "problem");
  if (isConflict) show();
});

addEventListener("hashchange", show);
$("#undo").onclick = async () => {
  const number = lastUndoable();
  if (!(await save({ action: "undo", number }))) return;
  reopen(number);
  await show();
};
$("#who").onclick = () => signIn("token" in sessionStorage);
if (!localStorage.who) await signIn();
$("#who").textContent = localStorage.who;
show();
