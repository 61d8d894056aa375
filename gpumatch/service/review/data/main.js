// Chooses the view, and turns keys into clicks.

import { showHistory } from "./history.js";
import { showProfiles } from "./profiles.js";
import { reopen, showQueue } from "./queue.js";
import { Conflict, signIn, undoLast } from "./server.js";
import { $, el, fill, notify, once, step } from "./ui.js";

const VIEWS = { queue: showQueue, profiles: showProfiles, history: showHistory };
const STEPS = { j: 1, arrowdown: 1, k: -1, arrowup: -1 };

let shownHash;

function show() {
  shownHash = location.hash;
  const [wanted, id] = shownHash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "queue";
  for (const tab of $("nav").children) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  const view = el(`.view.${name}`);
  fill($("main"), view);
  return VIEWS[name](view, id);
}

const followHash = () => shownHash !== location.hash && show();

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  followHash(); // a key can come before the event that says the view has changed
  const [key, focused] = [event.key.toLowerCase(), document.activeElement];
  if (key === "escape") focused.blur();
  // Only in the view: a closed dialog's field keeps the focus until the next frame.
  if (focused.matches("main form :is(input, select), main [type=search]")) return;
  if (key in STEPS && focused.matches("select") && key.length > 1) return;
  const list = $("main .list");
  const target = key in STEPS ? list && step(list, STEPS[key]) : $(`[data-key="${CSS.escape(key)}"]`);
  if (!target || target.closest("[inert]")) return;
  event.preventDefault();
  if (target.matches("[type=search]")) target.focus();
  else if (key in STEPS || !event.repeat) target.click(); // a key that is held down answers only once
});

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  const isConflict = event.reason instanceof Conflict;
  notify(`${isConflict ? "Not saved: " : ""}${event.reason.message}`, "problem");
  if (isConflict) show();
});

addEventListener("hashchange", followHash);
$("#undo").onclick = once(async () => {
  const number = await undoLast();
  if (!number) return;
  reopen(number);
  await show();
});
$("#who").onclick = () => signIn("token" in sessionStorage);
if (!localStorage.who) await signIn();
$("#who").textContent = localStorage.who;
show();
