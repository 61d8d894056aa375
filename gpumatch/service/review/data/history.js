// Who did what.

import { get, save } from "./server.js";
import { button, el, fill } from "./ui.js";

const MOST = 5000;

export async function showHistory(view, _, limit = 100) {
  const { seen, changes } = await get("review/history", { limit });
  const undo = (change) => async () => (await save(change, seen)) && showHistory(view, _, limit);
  const rows = changes.map((change) =>
    el(
      change.undone_by ? "tr.undone" : "tr",
      el(
        "td.soft",
        new Date(1000 * change.made_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
      ),
      el("td", change.who),
      el("td.summary", change.summary),
      el(
        "td.number.soft",
        change.undone_by ? `undone by ${change.undone_by}` : change.undo && button("Undo", undo(change.undo)),
      ),
    ),
  );
  const older = button("Show older", () => showHistory(view, _, Math.min(4 * limit, MOST)));
  fill(
    view,
    el(
      "section.panel",
      el(".head", el("h1", "History")),
      el(
        ".body",
        rows.length ? el("table", rows) : el("p.soft", "Nobody has decided anything yet."),
        rows.length === limit && limit < MOST && older,
      ),
    ),
  );
}
