// Parts that every view uses. Text only ever reaches the page through `el` and `fill`, as text nodes.

const MOST_PROFILES = 1000;

export const $ = (selector, within = document) => within.querySelector(selector);

/** Make an element: el("p.soft", {title}, "text", child). A `key` is a shortcut. False children are left out. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { key, current, ...properties } = children.shift();
    Object.assign(node, properties);
    if (key) node.dataset.key = key;
    if (current) node.ariaCurrent = "true";
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const button = (label, onclick, options) => el("button", { type: "button", onclick, ...options }, label);
export const tag = (text, kind = text) => el(`span.tag.${kind}`, text);
export const section = (title, ...parts) => el("section", el("h2", title), parts);
export const percent = (share) => `${Math.round(100 * share)}%`;
/** Ignore the second click of a double click, which may land on what has moved under the pointer. */
export const once = (onclick) => (event) => event.detail < 2 && onclick();
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const link = (profile) => el("a", { href: `#profiles/${profile.id}` }, profile.name);
export const detailsOf = (p) => joined(p.category, p.address, p.city, p.postcode, p.website);

export const searchBox = (label, options) =>
  el("input", { type: "search", placeholder: label, ariaLabel: label, maxLength: 500, ...options });

export function money(amount, currency) {
  const digits = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return `${amount.toLocaleString(undefined, digits)} ${currency ?? ""}`.trim();
}

export function select(ariaLabel, options, value, choose) {
  const choices = options.map(([id, label]) => el("option", { value: id, selected: id === value }, label));
  return el("select", { ariaLabel, onchange: (event) => choose(event.target.value) }, choices);
}

/** A problem stays until it is dismissed or replaced. The style sheet fades the rest. */
export function notify(text, kind = "done") {
  const dismiss = button("×", () => fill($("#notice")), { ariaLabel: "Dismiss" });
  fill($("#notice"), el(`.${kind}`, el("span", text), dismiss));
}

/** Return the row that lies `by` rows after a list's current one. */
export function step(list, by) {
  const rows = [...list.querySelectorAll(".row")];
  return rows[rows.findIndex((row) => row.ariaCurrent) + by];
}

/** Call `show` with the reply to the latest call only. A call resolves to whether it was that one. */
export function latest(ask, show) {
  let calls = 0;
  return async (...given) => {
    const call = ++calls;
    const reply = await ask(...given);
    if (call !== calls) return false;
    await show(reply);
    return true;
  };
}

/** Return the rows for a search's reply, and a button for more if there are. `options` gives each row's. */
export function profileRows({ profiles, total }, options, search, except) {
  const rows = profiles
    .filter(({ id }) => id !== except)
    .map((profile) => {
      const badges = [profile.is_temporary && tag("temporary"), profile.kind !== "entity" && tag(profile.kind)];
      const use = profile.transactions && el("span.soft.number", count(profile.transactions, "transaction"));
      const details = el("span.soft", detailsOf(profile) || profile.id);
      return el("button.row", options(profile), el(".line", el("b", profile.name), badges), el(".line", details, use));
    });
  const rest = total - profiles.length;
  const showMore = () => search(Math.min(5 * profiles.length, MOST_PROFILES));
  const more = button(`${rest.toLocaleString()} more`, showMore, { disabled: profiles.length >= MOST_PROFILES });
  return [rows.length ? rows : el("p.soft", "Nothing has a name like this."), rest > 0 && el("p", more)];
}
