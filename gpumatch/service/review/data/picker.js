// A dialog that finds a profile.

import { get } from "./server.js";
import { $, el, fill, latest, profileRow, step } from "./ui.js";

/** Resolves to a profile, to {name} if `mayBeNew` and the person wants a new entity, or to null. */
export function pick(title, { kind, text = "", except, mayBeNew } = {}) {
  // Each call has a dialog of its own, so that a late reply to an earlier one cannot fill it.
  const label = "Name or id";
  const input = el("input", { type: "search", value: text, ariaLabel: label, placeholder: label, maxLength: 500 });
  const [list, hint] = [el(".list"), el("p.soft", "↑ ↓ to move, Enter to choose, Esc to close")];
  const dialog = el("dialog", { id: "picker" }, el("h2", title), input, list, hint);
  return new Promise((resolve) => {
    function close(choice) {
      resolve(choice);
      dialog.remove();
    }
    const choosing = (choice) => ({ onclick: () => close(choice) });
    const search = latest(
      () => get("review/profiles", { q: input.value, kind }),
      ({ profiles }) => {
        const name = input.value.trim();
        const rows = profiles.filter(({ id }) => id !== except).map((found) => profileRow(found, choosing(found)));
        if (mayBeNew && name) rows.push(el("button.row", choosing({ name }), el("b", `New entity: ${name}`)));
        if (rows.length) rows[0].ariaCurrent = "true";
        fill(list, rows.length ? rows : el("p.soft", "Nothing has this in its name."));
      },
    );
    let searching;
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
      [current.ariaCurrent, next.ariaCurrent] = [null, "true"];
      next.scrollIntoView({ block: "nearest" });
    };
    dialog.onclose = () => close(null);
    document.body.append(dialog);
    dialog.showModal();
    input.select();
    input.oninput();
  });
}
