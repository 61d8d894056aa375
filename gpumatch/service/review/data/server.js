// Calls to the service, and who makes them.

import { $, notify } from "./ui.js";

export class Conflict extends Error {}
const undoable = [];
let isSaving = false;

export async function signIn(needsToken) {
  const dialog = $("#sign-in");
  const { who, token } = $("form", dialog).elements;
  who.value = localStorage.who ?? "";
  if (needsToken) token.parentNode.hidden = false;
  dialog.showModal();
  if (needsToken && who.value) token.focus();
  await new Promise((done) => {
    dialog.addEventListener("submit", (event) => done(event.preventDefault()), { once: true });
  });
  dialog.close();
  $("#who").textContent = localStorage.who = who.value.trim();
  if (token.value) sessionStorage.token = token.value;
}

async function call(path, options) {
  const headers = { "content-type": "application/json" };
  if (sessionStorage.token) headers.authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(`../v1/${path}`, { headers, ...options }).catch(() => {
    throw new Error("The service does not answer.");
  });
  if (response.status === 401) {
    if (sessionStorage.token) notify("That is not the review token.", "problem");
    await signIn(true);
    return call(path, options);
  }
  const reply = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  if (!response.ok) throw new (response.status === 409 ? Conflict : Error)(reply.detail);
  return reply;
}

export function get(path, query = {}) {
  return call(`${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`);
}

/** `seen` says what the person was looking at. A second change while one is on its way is dropped. */
export async function save(change, seen = { change: 0, ruling: 0 }) {
  if (isSaving) return null;
  isSaving = true;
  try {
    const body = JSON.stringify({ who: localStorage.who, seen, change });
    const reply = await call("review/changes", { method: "POST", body });
    notify(reply.summary);
    if (reply.can_undo) undoable.push(reply.number);
    return reply;
  } finally {
    isSaving = false;
    if (change.action === "undo" && undoable.includes(change.number)) {
      undoable.splice(undoable.indexOf(change.number), 1);
    }
    $("#undo").disabled = !undoable.length;
  }
}

export const lastUndoable = () => undoable.at(-1);
