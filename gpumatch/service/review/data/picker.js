// Dialogs that find a profile, or ask before a change.

import { get } from "./server.js";
import { $, button, count, detailsOf, el, fill, joined, latest, once, profileRows, searchBox, step } from "./ui.js";

/** Show a dialog, and resolve to what `build` passes to its `close`, or to null. */
function inDialog(id, build) {
  return new Promise((resolve) => {
    const dialog = el("dialog", { id, onclose: () => close(null) });
    function close(choice) {
      resolve(choice);
      dialog.remove();
    }
    document.body.append(fill(dialog, build(close)));
    dialog.showModal();
  });
}

/** Resolve to the value of the chosen button. Each choice is a label and a value, and Enter takes the first. */
export function confirm(title, text, choices) {
  return inDialog("confirm", (close) => {
    const choosing = (value) => once(() => close(value));
    const buttons = [...choices, ["Cancel", null]].map(([label, value]) => button(label, choosing(value)));
    buttons[0].className = "primary";
    return [el("h2", title), el("p", text), el(".bar", buttons)];
  });
}

/** Resolve to {name} for a new profile, or to one with this name that the person takes. They cannot take `except`. */
export async function newOrKnown(name, { kind = "entity", except } = {}) {
  const { profiles } = await get("review/profiles", { q: name, kind });
  const namesakes = profiles.filter(({ is_same_name }) => is_same_name);
  const known = namesakes.find(({ id }) => id !== except) ?? namesakes[0];
  if (!known) return { name };
  const told = joined(detailsOf(known), kind === "entity" && count(known.transactions, "transaction"));
  const taking = known.id === except ? [] : [[`Use ${known.name}`, known]];
  return confirm(`${known.name} exists already`, told, [...taking, ["Create another with this name", { name }]]);
}

/** Resolve to a profile, to {name} if `mayBeNew` and the person wants a new merchant, or to null. */
export async function pick(title, { kind, text = "", except, mayBeNew } = {}) {
  const [input, list] = [searchBox("Name or id", { value: text }), el(".list")];
  const picking = inDialog("picker", (close) => {
    const choosing = (choice) => ({ onclick: () => close(choice) });
    const search = latest(
      (limit) => get("review/profiles", { q: input.value, kind, limit }),
      (found) => {
        const name = input.value.trim();
        const create = mayBeNew && name && el("button.row", choosing({ name }), el("b", `New merchant: ${name}`));
        fill(list, profileRows(found, choosing, search, except), create);
        // Until something is typed, the first row is a stranger, which Enter must not choose.
        if (name && $(".row", list)) $(".row", list).ariaCurrent = "true";
      },
    );
    let searching = search();
    input.oninput = () => (searching = search());
    input.onkeydown = async (event) => {
      const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.key === "Escape") close(null);
      if (!by && event.key !== "Enter") return;
      event.preventDefault();
      input.readOnly = true; // a key typed ahead must not change what Enter chooses
      await searching.finally(() => (input.readOnly = false));
      const [current, next] = [$("[aria-current]", list), by && step(list, by)];
      if (!by) current?.click();
      if (!next) return;
      if (current) current.ariaCurrent = null;
      next.ariaCurrent = "true";
      next.scrollIntoView({ block: "nearest" });
    };
    return [el("h2", title), input, list, el("p.soft", "↑ ↓ to move, Enter to choose, Esc to close")];
  });
  input.select();
  const choice = await picking;
  return choice && !choice.id ? newOrKnown(choice.name, { except }) : choice;
}
