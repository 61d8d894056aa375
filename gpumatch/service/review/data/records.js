// The question whether two records are one place.

import { get } from "./server.js";
import { count, el, joined, percent, section } from "./ui.js";

const FIELDS = ["source", "id", "name", "address", "city", "postcode", "phone", "website", "category"];
const bullet = (record) => el("li", joined(record.name, record.address, `${record.source} ${record.id}`));
const listed = (records) => el("ul", records.map(bullet));

export async function drawRecords(item, { show, answer }) {
  const { left, right, distance_m } = item;
  const change = { action: "decide_pair", left: [left.source, left.id], right: [right.source, right.id] };
  const rows = FIELDS.filter((field) => left[field] || right[field]).map((field) => {
    const [one, other] = [left[field], right[field]];
    const isCompared = field !== "source" && field !== "id";
    const cell = (text, against) => el("td", isCompared ? marked(text, against) : text);
    return el("tr", el("th", field), cell(one, other), cell(other, one));
  });
  const distance = distance_m == null ? "unknown" : `${Math.round(distance_m).toLocaleString()} m`;
  const facts = `${item.evidence} The chance that they are one place is ${percent(item.confidence)}.`;
  const known = [
    section("Evidence", el("p", facts), el("p", `Distance: ${distance}`)),
    section("Records", el("table.records", rows)),
  ];
  const answers = [
    answer("Accept: one place", "a", { ...change, same: true }),
    answer("Reject: two places", "r", { ...change, same: false }),
  ];
  show(known, answers);

  const ids = { left_source: left.source, left_id: left.id, right_source: right.source, right_id: right.id };
  const compared = await get("review/records", ids);
  const others = [compared.left, compared.right].map(({ records: [own, ...rest] }) =>
    el("div", el("b", `With ${own.source} ${own.id}`), rest.length ? listed(rest) : el("p.soft", "No other record")),
  );
  const outcomes = [outcome("If you accept", compared.if_accepted), outcome("If you reject", compared.if_rejected)];
  const consequences = section("What will happen", el(".pair", outcomes));
  show([known, consequences, section("Other records of each place", el(".pair", others))], answers);
}

function outcome(title, { joined, split, is_obeyed }) {
  const said = [
    !is_obeyed && el("p.warning", "An earlier ruling overrules this one."),
    ...joined.map((records) => [el("p", `${count(records.length, "record")} become one place:`), listed(records)]),
    ...split.map(({ parts }) => [el("p.warning", `A place is split into ${parts.length}:`), parts.map(listed)]),
  ].filter(Boolean);
  return el(".outcome", el("b", title), said.length ? said : el("p.soft", "No place changes."));
}

/** Return a text's words, with those that the other text lacks marked. */
function marked(text, other) {
  const theirs = new Set(other?.toLowerCase().split(" "));
  return text?.split(" ").map((word) => [other && !theirs.has(word.toLowerCase()) ? el("mark", word) : word, " "]);
}
