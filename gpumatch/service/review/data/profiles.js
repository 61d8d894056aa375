// Search, beside the profile that is open.

import { confirm, newOrKnown, pick } from "./picker.js";
import { get, save } from "./server.js";
import { button, count, el, fill, joined, latest, link, once, profileRows } from "./ui.js";
import { searchBox, section, select, tag } from "./ui.js";

const KINDS = [
  ["entity", "Merchant"],
  ["location", "Location"],
  ["facilitator", "Facilitator"],
];
const FIELDS = {
  name: "Name",
  category: "Category",
  website: "Website",
  logo: "Logo",
  address: "Address",
  city: "City",
  region: "Region",
  postcode: "Postcode",
  lat: "Latitude",
  lon: "Longitude",
};
const open = (id) => (location.hash = `#profiles/${id}`);
const drafts = new Map(); // what was typed and not saved, so that a conflict loses none of it
let searched = "";
let categories;

export async function showProfiles(view, id) {
  categories ??= await get("review/categories");
  scrollTo(0, 0);
  view.classList.toggle("open", Boolean(id));
  if (!id || id === "new") return draw(view, id);
  const reload = latest(
    () => get(`review/profiles/${id}`).catch((error) => (error.status === 404 ? null : Promise.reject(error))),
    (profile) => draw(view, id, profile, reload),
  );
  return reload();
}

async function draw(view, id, profile, reload) {
  const [list, panel] = [el(".list"), el("section.panel")];
  const input = searchBox("Search by name or id  ( / )", { key: "/", value: searched });
  const opening = (found) => ({ current: found.id === id, onclick: () => open(found.id) });
  const search = latest(
    (limit) => get("review/profiles", { q: (searched = input.value), limit }),
    (reply) => fill(list, profileRows(reply, opening, search)),
  );
  input.oninput = () => search();
  input.onkeydown = async ({ key }) => key === "Enter" && (await search()) && list.querySelector(".row")?.click();
  const create = button("New profile", () => open("new"), { key: "n" });
  fill(view, el("aside", el(".filters", input, create), list), panel);

  const hint = id ? "There is no such profile." : "Choose a profile to edit, merge, split or connect.";
  if (id === "new") drawNew(panel);
  else if (profile) drawProfile(panel, profile, reload);
  else fill(panel, el(".empty.soft", hint));
  await search();
}

/** `submit` gets the name and the details that were changed, and resolves to whether they were saved. */
function form(profile, label, submit, ...more) {
  const draft = drafts.get(profile.id) ?? {};
  const inputs = Object.entries(FIELDS).map(([name, title]) => {
    const stored = `${profile[name] ?? ""}`;
    const options = [...new Set(["", stored, ...categories])].map((value) => el("option", { value }, value));
    const input =
      name === "category"
        ? el("select", { name }, options)
        : el("input", { name, required: name === "name", maxLength: 500 });
    input.value = draft[name] ?? stored;
    const was = el("span.soft");
    input.oninput = () => {
      const isChanged = input.value !== stored;
      if (isChanged) draft[name] = input.value;
      else delete draft[name];
      input.classList.toggle("changed", isChanged);
      fill(was, isChanged && stored && ` (saved: ${stored})`);
      drafts.set(profile.id, draft);
    };
    input.oninput();
    return el("label", el("span", title, was), input);
  });
  async function onsubmit(event) {
    event.preventDefault();
    const { name, ...details } = Object.fromEntries(
      Object.entries(draft).map(([key, text]) => [key, text.trim() || null]),
    );
    drafts.delete(profile.id);
    let isSaved = false;
    try {
      isSaved = await submit({ name, details });
    } finally {
      if (!isSaved) drafts.set(profile.id, draft);
    }
  }
  return el("form.fields", { onsubmit }, inputs, el(".bar", el("button.primary", label), more));
}

function drawNew(panel) {
  let kind = "entity";
  async function create(fields) {
    const choice = await newOrKnown(fields.name, { kind });
    const id = choice && (choice.id ?? (await save({ action: "create", kind, ...fields }))?.created);
    return id && open(id);
  }
  const kinds = select("Kind", KINDS, kind, (chosen) => (kind = chosen));
  const fields = form({ id: "new" }, "Create", create, kinds);
  fill(panel, el(".head", el("h1", "New profile")), el(".body", fields));
  fields.elements.name.focus();
}

function drawProfile(panel, profile, reload) {
  const { id, kind, name, seen } = profile;
  const act = async (change) => (await save({ id, ...change }, seen)) && (await reload(), true);

  function connection(other, child, parent) {
    const disconnect = once(() => act({ action: "disconnect", id: child.id, parent_id: parent.id }));
    const where = el("span.soft", joined(other.address, other.postcode));
    return el(".line", link(other), tag(other.kind), where, button("Disconnect", disconnect));
  }

  async function merge() {
    const other = await pick(`Merge ${name} into`, { kind, except: id });
    if (!other) return;
    const told = `${count(profile.member_count, memberNoun(profile))} of ${name} will go to ${other.name}.`;
    if (await confirm("Merge", told, [[`Merge into ${other.name}`, true]]))
      await act({ action: "merge", into: other.id });
  }

  async function connect() {
    const other = await pick(`${name} belongs to`, { kind: "entity", except: id });
    if (other) await act({ action: "connect", parent_id: other.id });
  }

  const badges = [profile.is_temporary && tag("temporary"), tag(kind === "entity" ? "merchant" : kind)];
  const head = el(".head", el(".line", el("span.soft.code", joined(id, profile.source)), badges), el("h1", name));
  const edit = (fields) => act({ action: "edit", ...fields });
  const parents = profile.parents.map((parent) => connection(parent, profile, parent));
  const children = profile.children.map((child) => connection(child, child, profile));
  const body = [
    form(profile, "Save", edit, button("Merge into…", merge, { key: "m" })),
    section("Belongs to", parents, button("Connect…", connect, { key: "c" })),
    children.length && section("Has", children),
    members(profile, act),
  ];
  fill(panel, head, el(".body", body));
}

const memberNoun = ({ kind }) => (kind === "entity" ? "descriptor" : "signature");

function members(profile, act) {
  const [list, ticked, told] = [el(".members"), new Set(), el("p.soft")];
  const label = "New name for those ticked";
  const name = el("input", { placeholder: label, ariaLabel: label, required: true, maxLength: 500 });

  async function move(choose) {
    const to = await choose;
    if (to) await act({ action: "split", members: [...ticked], ...(to.id ? { into: to.id } : { name: to.name }) });
  }

  const others = { kind: profile.kind, except: profile.id };
  const find = () => move(pick("Move those ticked to", others));
  const buttons = el("fieldset.bar", { disabled: true }, el("button", "Split off"), button("Move to…", find));

  function tick(key, box) {
    if (!ticked.delete(key)) ticked.add(key);
    buttons.disabled = !ticked.size;
    const staying = `${(profile.member_count - ticked.size).toLocaleString()} stay with ${profile.name}`;
    told.textContent = ticked.size ? `${count(ticked.size, memberNoun(profile))} will move, and ${staying}.` : "";
    box.focus();
  }

  function drawList({ members, member_count }) {
    const boxes = members.map(({ key, text }) => {
      const box = el("input", { type: "checkbox", checked: ticked.has(key), onchange: () => tick(key, box) });
      return el("label.check.code", box, text);
    });
    const rest = member_count - members.length;
    fill(list, boxes, rest && el("p.soft", `Filter to see the ${count(rest, "other")}.`));
  }

  // What is typed after a tick is the new name.
  list.onkeydown = ({ key, ctrlKey, metaKey }) => key.trim().length === 1 && !ctrlKey && !metaKey && name.focus();
  const filter = searchBox("Filter");
  filter.oninput = latest(() => get(`review/profiles/${profile.id}`, { containing: filter.value }), drawList);
  const onsubmit = (event) => (event.preventDefault(), move(newOrKnown(name.value.trim(), others)));
  drawList(profile);
  return section(
    count(profile.member_count, memberNoun(profile)),
    profile.member_count > 12 && filter,
    profile.member_count && el("form", { onsubmit }, list, told, el(".bar", name, buttons)),
  );
}
