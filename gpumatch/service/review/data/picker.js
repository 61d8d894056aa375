// A dialog that finds a profile.

import { get } from "./server.js";
import { $, el, fill, latest, profileRow, step } from "./ui.js";

/** Resolves to a profile, to {name} if `mayBeNew` and the person wants a new entity, or to null. */
export function pick(title, { kind, text = "", except, mayBeNew } = {}) {
  const dialog = $("#picker");
  const [input, list] = [$("input", dialog), $(".list", dialog)];
  return new Promise((resolve) => {
    const choosing = (choice) => ({ onclick: () => (resolve(choice), dialog.close()) });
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
      if (event.key === "Escape") dialog.close();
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
    dialog.onclose = () => dialog.open || resolve(null);
    $("h2", dialog).textContent = title;
    input.value = text;
    fill(list);
    dialog.showModal();
    input.select();
    input.oninput();
  });
}
