// Search, beside the profile that is open.

import { pick } from "./picker.js";
import { get, save } from "./server.js";
import { button, count, el, fill, joined, latest, link, profileRow, select, tag } from "./ui.js";

const KINDS = [
  ["entity", "Entity"],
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

export function showProfiles(view, id) {
  if (!id || id === "new") return draw(view, id);
  const reload = latest(
    () => get(`review/profiles/${id}`),
    (profile) => draw(view, id, profile, reload),
  );
  return reload();
}

async function draw(view, id, profile, reload) {
  const [list, panel] = [el(".list"), el("section.panel")];
  const input = el("input", { type: "search", key: "/", value: searched, placeholder: "Search by name or id  ( / )" });
  const search = latest(
    () => get("review/profiles", { q: (searched = input.value) }),
    ({ profiles }) => {
      const rows = profiles.map((found) =>
        profileRow(found, { current: found.id === id, onclick: () => open(found.id) }),
      );
      fill(list, rows.length ? rows : el("p.soft", "Nothing has this in its name."));
    },
  );
  input.oninput = search;
  input.onkeydown = async ({ key }) => key === "Enter" && (await search()) && list.querySelector(".row")?.click();
  fill(
    view,
    el(
      "aside",
      el(
        ".filters",
        input,
        button("New profile", () => open("new"), { key: "n" }),
      ),
      list,
    ),
    panel,
  );

  if (id === "new") drawNew(panel);
  else if (profile) drawProfile(panel, profile, reload);
  else fill(panel, el(".empty.soft", "Choose a profile to edit, merge, split or connect."));
  await search();
}

/** `submit` gets the name and the details that were changed. */
function form(profile, label, submit, ...more) {
  const draft = drafts.get(profile.id) ?? {};
  const inputs = Object.entries(FIELDS).map(([name, title]) => {
    const stored = `${profile[name] ?? ""}`;
    const input = el("input", { name, value: draft[name] ?? stored, required: name === "name", maxLength: 500 });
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
    await submit({ name, details }).catch((error) => {
      drafts.set(profile.id, draft);
      throw error;
    });
  }
  return el("form.fields", { onsubmit }, inputs, el(".bar", el("button.primary", label), more));
}

function drawNew(panel) {
  let kind = "entity";
  const create = async (fields) => open((await save({ action: "create", kind, ...fields }))?.created ?? "new");
  const fields = form(
    { id: "new" },
    "Create",
    create,
    select("Kind", KINDS, kind, (chosen) => (kind = chosen)),
  );
  fill(panel, el(".head", el("h1", "New profile")), el(".body", fields));
  fields.elements.name.focus();
}

function drawProfile(panel, profile, reload) {
  const { id, kind, name, seen } = profile;
  const act = async (change) => (await save({ id, ...change }, seen)) && reload();
  const picking = (title, kind, change) => async () => {
    const other = await pick(title, { kind, except: id });
    if (other) await act(change(other.id));
  };
  const connection = (other, change) =>
    el(
      ".line",
      link(other),
      tag(other.kind),
      el("span.soft", joined(other.address, other.postcode)),
      button("Disconnect", () => act({ action: "disconnect", ...change })),
    );
  const merge = picking(`Merge ${name} into`, kind, (into) => ({ action: "merge", into }));
  const connect = picking(`${name} belongs to`, "entity", (parent_id) => ({ action: "connect", parent_id }));

  fill(
    panel,
    el(
      ".head",
      el(
        ".line",
        el("span.soft.code", joined(id, profile.source)),
        profile.is_temporary && tag("temporary"),
        tag(kind),
      ),
      el("h1", name),
    ),
    el(
      ".body",
      form(profile, "Save", (fields) => act({ action: "edit", ...fields }), button("Merge into…", merge, { key: "m" })),
      el(
        "section",
        el("h2", "Belongs to"),
        profile.parents.map((other) => connection(other, { parent_id: other.id })),
        button("Connect…", connect, { key: "c" }),
      ),
      profile.children.length &&
        el(
          "section",
          el("h2", "Has"),
          profile.children.map((other) => connection(other, { id: other.id, parent_id: id })),
        ),
      members(profile, act),
    ),
  );
}

function members(profile, act) {
  const [list, ticked] = [el(".members"), new Set()];
  const name = el("input", {
    placeholder: "Name for those ticked",
    ariaLabel: "Name for those ticked",
    required: true,
  });
  const split = el("button", { disabled: true }, "Split off");
  const drawList = ({ members, member_count }) =>
    fill(
      list,
      members.map(({ key, text }) => {
        const onchange = () => {
          if (!ticked.delete(key)) ticked.add(key);
          split.disabled = !ticked.size;
        };
        return el("label.check.code", el("input", { type: "checkbox", checked: ticked.has(key), onchange }), text);
      }),
      member_count > members.length &&
        el("p.soft", `Filter to see the ${count(member_count - members.length, "other")}.`),
    );
  const filter = el("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  filter.oninput = latest(() => get(`review/profiles/${profile.id}`, { containing: filter.value }), drawList);
  const onsubmit = (event) => (
    event.preventDefault(),
    act({ action: "split", members: [...ticked], name: name.value })
  );
  drawList(profile);
  return el(
    "section",
    el("h2", count(profile.member_count, profile.kind === "entity" ? "descriptor" : "signature")),
    profile.member_count > 12 && filter,
    list,
    profile.member_count > 1 && el("form.bar", { onsubmit }, name, split),
  );
}
