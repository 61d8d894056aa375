// The four things that the queue asks. `draw` shows the evidence, and the change that each answer makes.

import { pick } from "./picker.js";
import { get } from "./server.js";
import { button, count, detailsOf, el, fill, joined, money, tag } from "./ui.js";

const SHOWN_MEMBERS = 3;
const SCOPES = { entity: "No shops", chain: "A chain", location: "A single shop" };
const percent = (share) => `${Math.round(100 * share)}%`;
const section = (title, ...parts) => el("section", el("h2", title), parts);

export const QUESTIONS = {
  signature: {
    ask: "Who made this charge?",
    hint: ({ is_found, candidates }) => (is_found && candidates.length ? `→ ${candidates[0].name}` : "Not found"),
    draw: drawSignature,
  },
  name: {
    ask: "Is this name the entity that it joined?",
    hint: ({ candidates }) => `Joined ${candidates[0].name}`,
    draw(item, { show, answer }) {
      const [entity] = item.candidates;
      const change = { action: "decide_name", words: item.words, name: item.title, entity_id: entity.id };
      show(
        [evidence(item), section("Entity", card(entity))],
        [
          answer(`Accept as ${entity.name}`, "a", { ...change, belongs: true }),
          answer("Reject: an entity of its own", "r", { ...change, belongs: false }),
        ],
      );
    },
  },
  merge: {
    ask: "Are these one entity?",
    hint: ({ candidates }) => `Merge with ${candidates[1].name}?`,
    draw(item, { show, answer }) {
      function drawAs(gone, kept) {
        const cards = el(".pair", card({ ...gone, role: "would go" }), card({ ...kept, role: "would stay" }));
        show(
          [
            evidence(item),
            section(
              "Entities",
              cards,
              button("Swap", () => drawAs(kept, gone), { key: "x" }),
            ),
          ],
          [
            answer(`Accept: merge into ${kept.name}`, "a", { action: "merge", id: gone.id, into: kept.id }),
            answer("Reject: keep apart", "r", { action: "keep_apart", id: gone.id, other_id: kept.id }),
          ],
        );
      }
      drawAs(...item.candidates);
    },
  },
  pair: {
    ask: "Are these records one place?",
    hint: ({ right }) => `Same place as ${right.name ?? right.id}?`,
    draw(item, { show, answer }) {
      const { left, right } = item;
      const change = { action: "decide_pair", left: [left.source, left.id], right: [right.source, right.id] };
      const rows = Object.keys(left).map((field) => {
        const [one, other] = [left[field], right[field]];
        const cells = ["source", "id"].includes(field) ? [one, other] : [marked(one, other), marked(other, one)];
        return el(
          "tr",
          el("th", field),
          cells.map((cell) => el("td", cell)),
        );
      });
      show(
        [evidence(item), section("Records", el("table.records", rows))],
        [
          answer("Accept: one place", "a", { ...change, same: true }),
          answer("Reject: two places", "r", { ...change, same: false }),
        ],
      );
    },
  },
};

/** With the words that the other text lacks marked. */
function marked(text, other) {
  const theirs = new Set(other?.toLowerCase().split(" "));
  return text?.split(" ").map((word) => [other && !theirs.has(word.toLowerCase()) ? el("mark", word) : word, " "]);
}

function evidence(item) {
  const facts = {
    "Clean name": item.name,
    Where: joined(item.city, item.region, item.postcode),
    MCC: item.mcc,
    Confidence: item.confidence && [el("meter", { value: item.confidence }), percent(item.confidence)],
  };
  const listed = Object.entries(facts).map(([name, value]) => value && el("div", el("dt", name), el("dd", value)));
  const examples = item.examples?.map(({ descriptor, date, amount, currency }) =>
    el(
      "tr",
      el("td.code", descriptor),
      el("td.soft", date),
      el("td.number", amount != null && money(amount, currency)),
    ),
  );
  return section("Evidence", el("p", item.evidence), el("dl", listed), examples && el("table", examples));
}

/** Its details and descriptors follow, so that deciding never waits for them. */
function card({ id, name, role }, options) {
  const more = el(".more", !id && el(".soft", "It does not exist yet."));
  const title = el(".line", el("b", name), tag(role, "role"));
  if (id)
    get(`review/profiles/${id}`).then((profile) => {
      const members = profile.members.slice(0, SHOWN_MEMBERS).map(({ text }) => text);
      const rest = profile.member_count - members.length;
      if (profile.is_temporary) title.append(tag("temporary"));
      title.append(el("a", { href: `#profiles/${id}`, onclick: (event) => event.stopPropagation() }, "Open"));
      fill(more, el("div", detailsOf(profile)), el(".code.soft", joined(...members, rest && count(rest, "other"))));
    });
  return el(".card", { ...options }, el("div", title, more));
}

function drawSignature(item, { show, answer }) {
  const candidates = [...item.candidates];
  // Where nothing was close enough to propose, a quick accept must not pick what was too far.
  const hasDefault = item.entity_id || candidates[0]?.name.toLowerCase() === item.name.toLowerCase();
  if (!hasDefault || !candidates.length) candidates.unshift({ name: item.name, role: "new" });
  const extras = { facilitator: null, location: null };
  const wholeName = el("input", { type: "checkbox", key: "e", onchange: draw });
  const [facts, cards] = [evidence(item), el(".choices")];
  let [chosen, scope] = [0, item.scope];

  const addCard = (candidate, at) =>
    cards.append(card(candidate, { key: at < 9 && `${at + 1}`, onclick: () => choose(at) }));

  function choose(at) {
    chosen = at;
    draw();
  }

  function setExtra(kind, profile) {
    extras[kind] = profile;
    draw();
  }

  async function findEntity() {
    const found = await pick("Find or create an entity", { kind: "entity", text: item.name, mayBeNew: true });
    if (!found) return;
    let at = candidates.findIndex(({ id }) => id && id === found.id);
    if (at < 0) addCard({ ...found, role: found.id ? "found" : "new" }, (at = candidates.push(found) - 1));
    choose(at);
  }

  function extra(kind, profile) {
    const find = async () => setExtra(kind, (await pick(`Find a ${kind}`, { kind })) ?? profile);
    const label = profile ? joined(profile.name ?? "…", profile.address, profile.postcode) : `No ${kind}`;
    const clear = button("×", () => setExtra(kind, null), { ariaLabel: `Remove the ${kind}` });
    return el(".chip", button(label, find, { key: kind[0], title: `Choose the ${kind}` }), profile && clear);
  }

  function nextScope() {
    const scopes = Object.keys(SCOPES);
    scope = scopes[(scopes.indexOf(scope) + 1) % scopes.length];
    draw();
  }

  function draw() {
    [...cards.children].forEach((node, at) => (node.ariaCurrent = at === chosen ? "true" : null));
    const { id, name } = candidates[chosen];
    // The proposed location is a shop of the proposed entity, and of no other.
    const location = extras.location?.isProposed && chosen ? null : extras.location;
    const decide = { action: "decide", signature: item.signature, scope, facilitator_id: extras.facilitator?.id };
    const entity = { ...decide, whole_name: wholeName.checked };
    show(
      [
        facts,
        section(
          "Entity",
          cards,
          el(
            ".bar",
            button("Find or create another", findEntity, { key: "/" }),
            el("label.check", wholeName, el("kbd", "e"), `Also everything else named ${item.name}`),
          ),
        ),
        section(
          "Facilitator, location and scope",
          el(
            ".bar",
            extra("facilitator", extras.facilitator),
            extra("location", location),
            button(SCOPES[scope] ?? "No scope", nextScope, { key: "o", title: "Change the scope" }),
          ),
        ),
      ],
      [
        answer(`Accept as ${name}`, "a", {
          ...entity,
          ...(id ? { entity_id: id } : { name }),
          location_id: location?.id,
        }),
        item.is_found
          ? answer("Reject: an entity of its own", "r", { ...entity, name: item.name })
          : answer("Reject: no entity", "r", decide),
      ],
    );
  }

  candidates.forEach(addCard);
  for (const kind in extras) {
    const id = item[`${kind}_id`];
    if (!id) continue;
    const proposed = (extras[kind] = { id, isProposed: true });
    get(`profiles/${id}`).then((profile) => Object.assign(proposed, profile) && cards.isConnected && draw());
  }
  draw();
}
