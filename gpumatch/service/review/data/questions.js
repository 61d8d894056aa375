// What the queue asks. `draw` shows the evidence and the answers, and resolves once all is shown.

import { newOrKnown, pick } from "./picker.js";
import { drawRecords } from "./records.js";
import { get } from "./server.js";
import { button, count, detailsOf, el, fill, joined, money, percent, section, tag } from "./ui.js";

const SHOWN_MEMBERS = 3;
const SCOPES = { entity: "No shops", chain: "A chain", location: "A single shop" };
const NOBODY = { name: "No merchant", isNobody: true };

export const QUESTIONS = {
  signature: {
    ask: "Who made this charge?",
    hint: ({ entity_id, is_found, candidates }) =>
      is_found && candidates.length ? `→ ${candidates[0].name}` : entity_id ? "Not found" : "No merchant",
    draw: drawSignature,
  },
  name: {
    ask: "Is this name the merchant that it joined?",
    hint: ({ candidates }) => `Joined ${candidates[0].name}`,
    draw: drawName,
  },
  correction: {
    ask: "Should this stored answer be corrected?",
    hint: ({ into }) => `Now reads as ${into}`,
    draw: drawCorrection,
  },
  merge: {
    ask: "Are these one merchant?",
    hint: ({ candidates, confidence }) => `Merge with ${candidates[1].name}? ${percent(confidence)}`,
    draw: drawMerge,
  },
  pair: {
    ask: "Are these records one place?",
    hint: ({ right }) => `Same place as ${right.name ?? right.id}?`,
    draw: drawRecords,
  },
};

function evidence(item, chanceOf) {
  const facts = {
    "Clean name": item.name,
    Where: joined(item.city, item.region, item.postcode),
    MCC: item.mcc,
    [chanceOf]: item.confidence && [el("meter", { value: item.confidence }), percent(item.confidence)],
  };
  const listed = Object.entries(facts).map(([name, value]) => value && el("div", el("dt", name), el("dd", value)));
  const examples = item.examples?.map(({ descriptor, date, amount, currency }) => {
    const paid = el("td.number", amount != null && money(amount, currency));
    return el("tr", el("td.code", descriptor), el("td.soft", date), paid);
  });
  return section("Evidence", el("p", item.evidence), el("dl", listed), examples && el("table", examples));
}

/** Return a merchant's card. Its details and descriptors follow, so that answering never waits for them. */
function card({ id, name, role, isNobody }, options) {
  const more = el(".more", !id && el(".soft", isNobody ? "As for a fee or a transfer." : "It does not exist yet."));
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

/** Return what the page says of the descriptors that an answer will decide. */
function reached({ count: number, descriptors }, later) {
  const said = `Your answer decides ${count(number, "descriptor")}${later}.`;
  const lines = descriptors.map((text) => el("div", text));
  return el("details.reach", el("summary", said), el(".members.code", lines));
}

async function drawName(item, { show, answer }) {
  const [entity] = item.candidates;
  const change = { action: "decide_name", words: item.words, name: item.title, entity_id: entity.id };
  const moving = (choose) => async () => {
    const to = await choose();
    return to && { ...change, belongs: false, name: to.id ? item.title : to.name, into: to.id };
  };
  const find = () => pick(`Move ${item.title} to`, { kind: "entity", except: entity.id, mayBeNew: true });
  const asItsOwn = () => newOrKnown(item.title, { except: entity.id });
  const parts = [evidence(item, "Chance that it is"), section("Merchant", card(entity))];
  const answers = [
    answer(`Accept as ${entity.name}`, "a", { ...change, belongs: true }),
    answer("Reject: its own merchant", "r", moving(asItsOwn)),
    answer("Another…", "/", moving(find)),
  ];
  show(parts, answers);
  const { name } = await get("review/reach", { name_id: item.name_id });
  show([parts, reached(name, ", and later ones with this name")], answers);
}

function drawCorrection(item, { show, answer }) {
  const { correction, candidates, descriptors, descriptor_count } = item;
  const change = { action: "decide_correction", correction };
  show(
    [
      evidence(item, "Confidence"),
      candidates.map((one) => section("Merchant", card(one))),
      reached({ count: descriptor_count, descriptors }, ""),
    ],
    [
      answer(`Accept as ${item.into}`, "a", { ...change, accept: true }),
      answer("Reject: keep it as it is", "r", { ...change, accept: false }),
    ],
  );
}

function drawMerge(item, { show, answer }) {
  function drawAs(gone, kept) {
    const cards = el(".pair", card({ ...gone, role: "would go" }), card({ ...kept, role: "would stay" }));
    const swap = button("Swap", () => drawAs(kept, gone), { key: "x" });
    const answers = [
      answer(`Accept: merge into ${kept.name}`, "a", { action: "merge", id: gone.id, into: kept.id }),
      answer("Reject: keep apart", "r", { action: "keep_apart", id: gone.id, other_id: kept.id }),
    ];
    show([evidence(item, "Chance that they are"), section("Merchants", cards, swap)], answers);
  }
  drawAs(...item.candidates);
}

async function drawSignature(item, { show, answer }) {
  // The first candidate is the answer that the service gives now, so that Accept agrees with it.
  const isProposed = item.candidates[0]?.role === "proposed";
  const candidates = [...(isProposed ? [] : [{ ...NOBODY, role: "proposed" }]), ...item.candidates];
  const extras = { facilitator: null, location: null };
  const wholeName = el("input", { type: "checkbox", key: "e", onchange: draw });
  const [facts, cards] = [evidence(item, "Confidence"), el(".choices")];
  let [chosen, scope, reach] = [0, item.scope, null];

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
    const found = await pick("Find or create a merchant", { kind: "entity", text: item.name, mayBeNew: true });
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
    const candidate = candidates[chosen];
    // The proposed location is a shop of the proposed merchant, and of no other.
    const location = extras.location?.isProposed && chosen ? null : extras.location;
    const whole_name = wholeName.checked;
    const ruling = {
      action: "decide",
      signature: item.signature,
      scope,
      facilitator_id: extras.facilitator?.id,
      whole_name,
    };
    const giving = ({ id, name, isNobody }) => ({ ...ruling, ...(isNobody ? {} : id ? { entity_id: id } : { name }) });
    const asItsOwn = async () => {
      const own = await newOrKnown(item.name, { except: item.entity_id });
      return own && giving(own);
    };
    const choices = el(
      ".bar",
      button("Find or create another", findEntity, { key: "/" }),
      el("label.check", wholeName, el("kbd", "e"), `Also everything else named ${item.name}`),
    );
    const others = el(
      ".bar",
      extra("facilitator", extras.facilitator),
      extra("location", location),
      button(SCOPES[scope] ?? "No scope", nextScope, { key: "o", title: "Change the scope" }),
    );
    const covered =
      reach && (whole_name ? reached(reach.name, ", and later ones with this name") : reached(reach.signature, ""));
    show(
      [facts, section("Merchant", cards, choices), section("Facilitator, location and scope", others), covered],
      [
        answer(candidate.isNobody ? "Accept: no merchant" : `Accept as ${candidate.name}`, "a", {
          ...giving(candidate),
          location_id: location?.id,
        }),
        isProposed && !item.is_found
          ? answer("Reject: no merchant", "r", ruling)
          : answer("Reject: its own merchant", "r", asItsOwn),
      ],
    );
  }

  candidates.forEach(addCard);
  const loading = Object.keys(extras).map(async (kind) => {
    const id = item[`${kind}_id`];
    if (id) Object.assign((extras[kind] = { id, isProposed: true }), await get(`profiles/${id}`));
  });
  draw();
  [reach] = await Promise.all([get("review/reach", { name_id: item.name_id, signature: item.signature }), ...loading]);
  draw();
}
