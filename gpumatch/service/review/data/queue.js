// The queue, beside the question that is open.

import { QUESTIONS } from "./questions.js";
import { get, save } from "./server.js";
import { button, count, el, fill, joined, latest, money, select, tag } from "./ui.js";

const KINDS = { signature: "Signatures", merge: "Merges", place: "Places" };
const REFRESH_AFTER_MS = 2000;
const wanted = { kind: null, order: "money", currency: null };
const skipped = new Set();
const decidedKeys = new Map();
let openKey;

/** Open the item that an undone change had decided. */
export const reopen = (number) => (openKey = decidedKeys.get(number) ?? openKey);

export async function showQueue(view) {
  const [filters, list, panel] = [el(".filters"), el(".list"), el("section.panel")];
  const decided = new Map(); // by key, the change's number: a reply from before that still lists the item
  let queue, timer;
  fill(view, el("aside", filters, list), panel);

  // What is open stays as and where the person saw it, so that a change by someone else shows as a conflict.
  const load = latest(
    async (keepsOpen) => [await get("review/queue", { ...wanted, limit: Math.min(50 + skipped.size, 200) }), keepsOpen],
    ([fresh, keepsOpen]) => {
      if (!view.isConnected) return;
      const open = keepsOpen && queue.items.find(({ key }) => key === openKey);
      const items = fresh.items
        .filter(({ key }) => !(decided.get(key) > fresh.seen.change))
        .map((item) => (item.key === open?.key ? open : { ...item, seen: fresh.seen }));
      items.sort((one, other) => skipped.has(one.key) - skipped.has(other.key));
      if (open && !items.includes(open)) {
        const earlier = new Set(queue.items.slice(0, queue.items.indexOf(open)).map(({ key }) => key));
        items.splice(items.findLastIndex(({ key }) => earlier.has(key)) + 1, 0, open);
      }
      queue = { ...fresh, items };
      if (open) drawList();
      else openItem(queue.items.find(({ key }) => key === openKey) ?? queue.items[0]);
    },
  );

  function want(change) {
    Object.assign(wanted, change);
    return reload(null);
  }

  /** Nothing is open meanwhile, so that no key decides an item that is about to be replaced. */
  function reload(key) {
    clearTimeout(timer);
    openKey = key;
    drawList();
    fill(panel);
    return load();
  }

  function drawList() {
    const { counts, currencies, currency, items } = queue;
    const total = Object.values(counts).reduce((sum, number) => sum + number);
    const tabs = [[null, "All"], ...Object.entries(KINDS)].map(([kind, label]) => {
      const text = [label, el("span.soft", (counts[kind] ?? total).toLocaleString())];
      return button(text, () => want({ kind }), { current: kind === wanted.kind });
    });
    const orders = currencies.map((code) => [`money:${code}`, `Most money ${code ? `in ${code}` : "of no currency"}`]);
    orders.push(["transactions:", "Most transactions"]);
    const order = select("Order", orders, `${wanted.order}:${wanted.order === "money" ? currency : ""}`, (value) => {
      const [order, currency] = value.split(":");
      return want({ order, currency: order === "money" ? currency : null });
    });
    fill(filters, el(".tabs", tabs), order);
    fill(list, items.map(row));
  }

  function row(item) {
    const [code, amount] =
      Object.entries(item.money).find(([code]) => code === queue.currency) ?? Object.entries(item.money)[0] ?? [];
    const stake = item.transactions && count(item.transactions, "transaction");
    return el(
      "button.row",
      { current: item.key === openKey, onclick: () => openItem(item) },
      el(".line", el("b", item.title), amount && el("span.number", money(amount, code))),
      el(
        ".line",
        el("span.soft", QUESTIONS[item.question].hint(item)),
        skipped.has(item.key) && tag("skipped"),
        stake && el("span.soft.number", stake),
      ),
    );
  }

  function openItem(item) {
    openKey = item?.key;
    drawList();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    if (!item)
      return fill(
        panel,
        el(
          ".empty",
          el("h1", "Nothing to review"),
          button("Look again", () => reload(null)),
        ),
      );
    const amounts = Object.entries(item.money).map(([code, amount]) => money(amount, code));
    const stake = joined(item.transactions && count(item.transactions, "transaction"), ...amounts);
    const [body, actions] = [el(".body"), el("footer")];
    const { ask, draw } = QUESTIONS[item.question];
    const answer = (label, key, change) =>
      button(label, () => decide(item, change), { key, className: `verdict ${key}` });
    const show = (parts, answers) => {
      fill(body, parts);
      fill(
        actions,
        answers,
        button("Skip", () => skip(item), { key: "s" }),
      );
    };
    fill(
      panel,
      el(".head", el(".line", el("span.soft", ask), el("span.soft", stake)), el("h1", item.title)),
      body,
      actions,
    );
    draw(item, { show, answer });
  }

  /** Take it out of the list, and give the one to open next. */
  function leave(item) {
    const at = queue.items.findIndex(({ key }) => key === item.key);
    queue.items = queue.items.filter(({ key }) => key !== item.key);
    return queue.items[at] ?? queue.items[0];
  }

  function skip(item) {
    const next = leave(item);
    skipped.add(item.key);
    queue.items.push(item);
    openItem(next ?? item);
  }

  async function decide(item, change) {
    const saved = await save(change, item.seen);
    if (!saved) return;
    decidedKeys.set(saved.number, item.key);
    if (!view.isConnected) return;
    decided.set(item.key, saved.number);
    if (queue.seen.change < saved.number) queue.counts[item.kind]--;
    const [next, isStillOpen] = [leave(item), openKey === item.key];
    if (isStillOpen && (!next || change.whole_name)) return reload(next?.key);
    if (isStillOpen) openItem(next);
    else drawList();
    clearTimeout(timer);
    timer = setTimeout(() => view.isConnected && load(true), queue.items.length < 10 ? 300 : REFRESH_AFTER_MS);
  }

  await load();
}
