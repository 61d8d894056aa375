// Who ruled what.

import { get, save } from "./server.js";
import { button, el, fill, once } from "./ui.js";

const MOST = 5000;

export async function showHistory(view, _, limit = 100) {
  const { seen, changes } = await get("review/history", { limit });
  const undo = (change) => once(async () => (await save(change, seen)) && showHistory(view, _, limit));
  const undoButton = (change) => button("Undo", undo(change));
  const rows = changes.map((change) => {
    const time = new Date(1000 * change.made_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    const undoing = change.undone_by ? `undone by ${change.undone_by}` : change.undo && undoButton(change.undo);
    const told = [el("span.soft.when", time), el("span.who", change.who), el("span.summary", change.summary)];
    return el(change.undone_by ? "li.undone" : "li", told, el("span.soft.undo", undoing));
  });
  const older = button("Show older", () => showHistory(view, _, Math.min(4 * limit, MOST)));
  const listed = rows.length ? el("ol", rows) : el("p.soft", "There are no rulings yet.");
  const body = el(".body", listed, rows.length === limit && limit < MOST && older);
  fill(view, el("section.panel", el(".head", el("h1", "History")), body));
}
