// The queue, beside the question that is open.

import { QUESTIONS } from "./questions.js";
import { get, save } from "./server.js";
import { button, count, el, fill, joined, latest, money, searchBox, select, tag } from "./ui.js";

const KINDS = { signature: "Charges", merge: "Merges", place: "Places" };
const PAGE = 50;
// Nobody has read an item that appeared this recently. The second half of a double click must not answer it.
const READING_MS = 400;
const wanted = { kind: null, q: "", order: "money", currency: null, offset: 0 };
const skipped = new Set();
const answeredKeys = new Map();
let openKey;

/** Open the item that an undone ruling had answered. */
export const reopen = (number) => (openKey = answeredKeys.get(number) ?? openKey);

export async function showQueue(view) {
  const [tabs, orders, list, pager, panel] = [el(".tabs"), el("div"), el(".list"), el(".pager"), el("section.panel")];
  const search = searchBox("Search the queue", { value: wanted.q });
  search.oninput = () => want({ q: search.value });
  search.onkeydown = ({ key }) => key === "Enter" && search.blur();
  fill(view, el("aside", el(".filters", tabs, el(".pair", search, orders)), list, pager), panel);
  let queue;

  const load = latest(
    async (keys) => [await get("review/queue", { ...wanted, limit: PAGE }), keys],
    ([fresh, keys]) => {
      if (!view.isConnected) return;
      if (!fresh.items.length && wanted.offset) return want({ offset: Math.max(wanted.offset - PAGE, 0) });
      queue = fresh;
      queue.items.sort((one, other) => skipped.has(one.key) - skipped.has(other.key));
      const kept = keys.map((key) => queue.items.find((item) => item.key === key)).find(Boolean);
      openItem(kept ?? queue.items[0]);
    },
  );

  /** Open the first of these items that is still in the queue. Meanwhile there is none to answer. */
  function reload(keys = []) {
    panel.inert = true;
    return load(keys);
  }

  function want(change) {
    Object.assign(wanted, { offset: 0 }, change);
    return reload();
  }

  function drawList() {
    const { counts, total, currencies, currency, items } = queue;
    const all = Object.values(counts).reduce((sum, number) => sum + number);
    const kinds = [[null, "All"], ...Object.entries(KINDS)].map(([kind, label]) => {
      const text = [label, el("span.soft", (counts[kind] ?? all).toLocaleString())];
      return button(text, () => want({ kind }), { current: kind === wanted.kind });
    });
    const choices = currencies.map((code) => [`money:${code}`, code ? `By money in ${code}` : "By money"]);
    choices.push(["transactions:", "By transactions"]);
    const order = select("Order", choices, `${wanted.order}:${wanted.order === "money" ? currency : ""}`, (value) => {
      const [order, currency] = value.split(":");
      return want({ order, currency: order === "money" ? currency : null });
    });
    const { offset } = wanted;
    const [first, last] = [offset + 1, offset + items.length].map((number) => number.toLocaleString());
    fill(tabs, kinds);
    fill(orders, order);
    fill(list, items.map(row));
    fill(
      pager,
      total > PAGE && [
        button("Previous", () => want({ offset: offset - PAGE }), { disabled: !offset }),
        el("span.soft", `${first} to ${last} of ${total.toLocaleString()}`),
        button("Next", () => want({ offset: offset + PAGE }), { disabled: offset + PAGE >= total }),
      ],
    );
  }

  function row(item) {
    const amounts = Object.entries(item.money);
    const [code, amount] = amounts.find(([code]) => code === queue.currency) ?? amounts[0] ?? [];
    return el(
      "button.row",
      { current: item.key === openKey, onclick: () => panel.inert || openItem(item) },
      el(".line", el("b", item.title), amount && el("span.number", money(amount, code))),
      el(
        ".line",
        el("span.soft", QUESTIONS[item.question].hint(item)),
        skipped.has(item.key) && tag("skipped"),
        item.transactions && el("span.soft.number", count(item.transactions, "transaction")),
      ),
    );
  }

  function openItem(item) {
    openKey = item?.key;
    panel.inert = false;
    scrollTo(0, 0); // on a phone, the list is below the question
    drawList();
    const current = list.querySelector("[aria-current]");
    if (current)
      list.scrollTop = Math.min(Math.max(list.scrollTop, bottomOf(current) - list.clientHeight), current.offsetTop);
    if (!item) {
      const nothing = el("h1", wanted.q ? "Nothing fits this search" : "Nothing to review");
      const again = button("Look again", () => reload());
      return fill(panel, el(".empty", nothing, again));
    }
    const amounts = Object.entries(item.money).map(([code, amount]) => money(amount, code));
    const stake = joined(item.transactions && count(item.transactions, "transaction"), ...amounts);
    const [body, answers] = [el(".body"), el("fieldset", { disabled: true })];
    const { ask, draw } = QUESTIONS[item.question];
    const head = el(".head", el(".line", el("span.soft", ask), el("span.soft", stake)), el("h1", item.title));
    const skipping = button("Skip", () => skip(item), { key: "s" });
    fill(panel, head, body, el("footer", answers, skipping));
    const { seen } = queue;
    const answer = (label, key, change) =>
      button(label, () => rule(item, change, seen), { key, className: `answer ${key}` });
    const show = (parts, buttons) => (fill(body, parts), fill(answers, buttons));
    const read = new Promise((done) => setTimeout(done, READING_MS));
    Promise.all([draw(item, { show, answer }), read]).then(() => (answers.disabled = false));
  }

  const keysAfter = (item) => queue.items.slice(queue.items.indexOf(item) + 1).map(({ key }) => key);

  function skip(item) {
    const at = queue.items.indexOf(item);
    skipped.add(item.key);
    queue.items.push(...queue.items.splice(at, 1));
    openItem(queue.items[at] === item ? queue.items[0] : queue.items[at]);
  }

  /** One ruling can settle other items too, so the queue is read again before the next is shown. */
  async function rule(item, change, seen) {
    const next = keysAfter(item);
    const given = await (typeof change === "function" ? change() : change);
    const saved = given && (await save(given, seen));
    if (!saved) return;
    answeredKeys.set(saved.number, item.key);
    if (view.isConnected) await reload(openKey === item.key ? next : [openKey]);
  }

  await load([openKey]);
}

const bottomOf = (node) => node.offsetTop + node.offsetHeight;
