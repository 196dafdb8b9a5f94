// The searchable lists. While somebody is reading one, it stands still, and newer rows wait above it.

import { detailsOf, summaryOf } from "./alert.js";
import { button, byId, element, redraw, setText } from "./dom.js";
import { get, remember, remembered } from "./server.js";

const FILTERS = ["search", "min_score", "min_amount"];
const PAGE_ROWS = 50;
const MOST_ROWS = 200;
const MOST_NEWER = 100;
const TYPING_MS = 150;
// A card's number must not stay in the browser's history.
const MAY_BE_A_CARD = /^(?:\d[ -]?){12,19}$/;
const EMPTY = {
  live: "No alerts yet.",
  missed: "No missed fraud is known.",
  shadow: "No alert has come from a shadow alone.",
  suppressed: "No rule has held an alert back.",
  verdicts: "Nobody has given a verdict yet.",
};

const elements = new Map();
let shown = [];
let latestRequest = 0;
let typing;
let review;

const chosenList = () => (Object.hasOwn(EMPTY, remembered("list")) ? remembered("list") : "live");

export function offerReview(onReview) {
  review = onReview;
}

export function stop() {
  for (const control of byId("feed").querySelectorAll("button, input")) control.disabled = true;
}

export async function refresh() {
  const request = ++latestRequest;
  const isPointedAt =
    byId("rows").matches(":focus-within") ||
    (byId("rows").matches(":hover") && matchMedia("(hover: hover)").matches);
  const top = remembered("top") || (isPointedAt && shown[0]?.number);
  const filters = Object.fromEntries(FILTERS.map((name) => [name, byId(name).value.trim()]));
  const found = await get("list", {
    list: chosenList(),
    ...filters,
    top,
    rows: remembered("rows"),
  });
  if (request === latestRequest) draw(found);
}

function draw({ rows, newer, has_older: hasOlder }) {
  shown = rows;
  drawRows();
  const isFiltered = FILTERS.some((name) => byId(name).value.trim());
  setText("no-rows", rows.length ? "" : isFiltered ? "Nothing matches." : EMPTY[chosenList()]);
  setText("newest", `Show ${newer}${newer === MOST_NEWER ? "+" : ""} newer`);
  byId("newest").classList.toggle("unseen", !newer);
  byId("older").hidden = !hasOlder;
}

/** A row that is there already is neither made again nor moved, so it keeps the focus. */
function drawRows() {
  const numbers = new Set(shown.map((row) => row.number));
  for (const [number, details] of elements) {
    if (numbers.has(number)) continue;
    details.remove();
    elements.delete(number);
  }
  let previous = null;
  for (const row of shown) {
    if (!elements.has(row.number)) {
      elements.set(row.number, makeRow(row));
      if (previous) previous.after(elements.get(row.number));
      else byId("rows").prepend(elements.get(row.number));
    }
    previous = elements.get(row.number);
    fillRow(previous, row);
  }
}

function makeRow(row) {
  const details = element("details", element("summary.row"), element("div.more"));
  details.open = remembered("open") === row.id;
  details.firstChild.addEventListener("click", () => {
    latestRequest += 1; // An answer that is on its way would move the rows.
    const isOpening = !details.open;
    fillRow(
      details,
      shown.find((one) => one.number === row.number),
      isOpening,
    );
    if (isOpening) remember({ open: row.id, top: shown[0].number });
    else if (remembered("open") === row.id) remember({ open: null });
  });
  return details;
}

function fillRow(details, row, isOpen = details.open) {
  const [summary, more] = details.children;
  redraw(summary, row.outcome, () => summaryOf(row));
  if (!isOpen) return;
  const alert = row.alert ?? row;
  const canReview = alert.kind === "live" && !byId("views").hidden;
  redraw(more, [row.labels, canReview], () => [
    ...detailsOf(row),
    canReview && button("button", "Open its case", () => review(alert.case_key)),
  ]);
}

/** The next poll reports any trouble with the server. */
const refreshQuietly = () => refresh().catch(() => {});

function startFromNewest() {
  latestRequest += 1;
  shown = [];
  remember({ top: null, rows: null, open: null });
  for (const details of elements.values()) details.open = false;
  markChosenList();
}

function markChosenList() {
  for (const choice of byId("lists").children)
    choice.setAttribute("aria-pressed", choice.value === chosenList());
  byId("min_score").disabled = ["missed", "verdicts"].includes(chosenList());
}

function showOlder() {
  const rows = shown.length + PAGE_ROWS;
  const first = Math.max(0, rows - MOST_ROWS);
  remember({ top: shown[first].number, rows: rows - first });
  refreshQuietly();
}

for (const name of FILTERS) {
  byId(name).value = remembered(name);
  byId(name).addEventListener("input", () => {
    const typed = byId(name).value.trim();
    remember({ [name]: MAY_BE_A_CARD.test(typed) ? null : typed });
    startFromNewest();
    clearTimeout(typing);
    typing = setTimeout(refreshQuietly, TYPING_MS);
  });
}
for (const choice of byId("lists").children) {
  choice.addEventListener("click", () => {
    remember({ list: choice.value });
    startFromNewest();
    refreshQuietly();
  });
}
byId("newest").addEventListener("click", () => {
  startFromNewest();
  refreshQuietly();
});
byId("older").addEventListener("click", showOlder);
markChosenList();
