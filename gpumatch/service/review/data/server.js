// Calls to the service, and who makes them.

import { $, notify } from "./ui.js";

export class Conflict extends Error {}
let undoable = []; // this person's rulings, each with its number and summary
let saving, signingIn;

/** Calls that are refused together wait for one answer. */
export const signIn = (needsToken, problem = "") =>
  (signingIn ??= ask(needsToken, problem).finally(() => (signingIn = null)));

async function ask(needsToken, problem) {
  const dialog = $("#sign-in");
  const { who, token } = $("form", dialog).elements;
  $("[role=alert]", dialog).textContent = problem;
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
  const [headers, token] = [{ "content-type": "application/json" }, sessionStorage.token];
  if (token) headers.authorization = `Bearer ${token}`;
  const response = await fetch(`../v1/${path}`, { headers, ...options }).catch(() => {
    throw new Error("The service does not answer.");
  });
  if (response.status === 401) {
    if (token === sessionStorage.token) await signIn(true, token && "That is not the review token.");
    return call(path, options);
  }
  const reply = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  if (response.ok) return reply;
  const { status } = response;
  throw Object.assign(new (status === 409 ? Conflict : Error)(sentence(reply.detail)), { status });
}

const sentence = (text) => text[0].toUpperCase() + text.slice(1);

export function get(path, query = {}) {
  return call(`${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value != null))}`);
}

/** `seen` says what the person was looking at. A second change while one is on its way is dropped. */
export async function save(change, seen = { ruling: 0 }) {
  if (saving) return null;
  const body = JSON.stringify({ who: localStorage.who, seen, change });
  $("#undo").disabled = false;
  saving = call("review/changes", { method: "POST", body });
  try {
    const reply = await saving;
    notify(reply.summary);
    if (reply.can_undo) undoable.push(reply);
    forget(change);
    return reply;
  } catch (error) {
    if (error instanceof Conflict) forget(change);
    throw error;
  } finally {
    saving = null;
    $("#undo").disabled = !undoable.length;
    $("#undo").title = undoable.length ? `Undo: ${undoable.at(-1).summary}` : "";
  }
}

function forget({ action, number }) {
  if (action === "undo") undoable = undoable.filter((other) => other.number !== number);
}

/** Resolve to the number of the ruling that was undone. That may be one that was still on its way. */
export async function undoLast() {
  await saving;
  const number = undoable.at(-1)?.number;
  return number && (await save({ action: "undo", number })) && number;
}
