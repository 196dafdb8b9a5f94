// The review desk: holds a case, sends verdicts, and moves on.

import { caseOf, queueOf } from "./case.js";
import { byId, redraw, setText } from "./dom.js";
import { counted } from "./format.js";
import { post, remember, remembered } from "./server.js";

// A key that is pressed twice must not decide alerts that nobody has had time to see.
const TIME_TO_SEE_MS = 400;
const AWAY_AFTER_MS = 15 * 60 * 1000;
const MOST_SKIPPED = 1000;
const MOST_UNDOABLE = 100;

// These two outlast a reload. A note belongs to the case that it was typed for.
const { undoable, notes } = JSON.parse(sessionStorage.getItem("desk")) ?? {
  undoable: [],
  notes: {},
};
let skipped = [];
let shown = null;
let picked = 0;
let isBusy = false;
let isSeen = false;
let seenTimer;
let activeAt = Date.now();
let requests = Promise.resolve();

const isAway = () => Date.now() - activeAt > AWAY_AFTER_MS;
// The address names the case that is wanted, which may not be on the screen yet.
const mayDecide = () => shown?.key === remembered("case") && !shown.held_by && isSeen && !isBusy;

/** Requests go one at a time, so that a slow one cannot claim a case that has been left. */
function inTurn(task) {
  requests = requests.then(task);
  return requests;
}

export const refresh = () => inTurn(load);

export const leave = () => inTurn(() => post("release").catch(() => {}));

async function load() {
  if (byId("desk").hidden) return;
  try {
    draw(await post("case", { key: remembered("case") || null, skipped, is_away: isAway() }));
  } catch (error) {
    // With no answer, the case stays up, and the banner says that it is old.
    if (error.status) drawCase(null, error.message);
  }
}

function draw({ person, cases, queue, case: current }) {
  if (!current && !isAway()) skipped = [];
  remember({ case: current?.key });
  setText("person", `Reviewing as ${person}`);
  setText("queue-title", `Queue: ${counted(cases, "case")}`);
  redraw(byId("queue"), [queue, current?.key], () => queueOf(queue, current?.key, goTo));
  let why = cases ? "No other case is free just now." : "No case is waiting.";
  if (isAway()) why = "You have been away. Press Shift, or click, to take a case.";
  drawCase(current, why);
}

function drawCase(current, whyNone) {
  const isAnother = current?.key !== shown?.key;
  const openIds = (one) => JSON.stringify(one?.open.map((row) => row.id));
  const pickedId = shown?.open[picked]?.id;
  if (isAnother || openIds(current) !== openIds(shown)) waitUntilSeen();
  shown = current;
  const note = notes[current?.key] ?? "";
  if (byId("note").value !== note) byId("note").value = note;
  setText("no-case", current ? "" : whyNone);
  redraw(byId("case"), current, () => (current ? caseOf(current, decide, pick) : []));
  // If the picked alert has been decided, the one that has taken its place is next.
  const place = current?.open.findIndex((row) => row.id === pickedId);
  pick(isAnother ? 0 : place < 0 ? picked : place);
  const several = current?.open.length > 1;
  byId("fraud").firstChild.textContent = several ? "All fraud" : "Fraud";
  byId("genuine").firstChild.textContent = several ? "All genuine" : "Genuine";
  if (isAnother) scrollTo(0, 0);
  enableButtons();
}

function waitUntilSeen() {
  isSeen = false;
  clearTimeout(seenTimer);
  seenTimer = setTimeout(() => {
    isSeen = true;
    enableButtons();
  }, TIME_TO_SEE_MS);
}

function enableButtons() {
  for (const one of byId("case").querySelectorAll(".decides")) one.disabled = !mayDecide();
  for (const id of ["fraud", "genuine"]) byId(id).disabled = !(mayDecide() && shown.open.length);
  byId("skip").disabled = !shown || isBusy;
  byId("undo").disabled = !undoable.length || isBusy;
}

function pick(index) {
  const articles = [...byId("case").querySelectorAll("article")];
  picked = Math.max(0, Math.min(index, articles.length - 1));
  articles.forEach((article, place) => {
    article.classList.toggle("picked", place === picked);
    article.firstChild.setAttribute("aria-expanded", place === picked);
  });
  return articles[picked];
}

/** Nothing can be decided from when the task is asked for until the case after it is drawn. */
function changeCase(task) {
  if (isBusy) return;
  isBusy = true;
  enableButtons();
  inTurn(async () => {
    await task();
    await load();
    isBusy = false;
    enableButtons();
  });
}

export const goTo = (key) => changeCase(() => remember({ case: key }));

function skip() {
  skipped = [...skipped, shown.key].slice(-MOST_SKIPPED);
  goTo(null);
}

function say(text, kind = "") {
  setText("saved", text);
  byId("saved").className = kind;
}

/** `onSaved` runs only once the server has said that the broker has the verdict. */
function save(verdict, onSaved, onRefused = () => {}) {
  say("Saving…");
  changeCase(async () => {
    try {
      await post("verdict", verdict);
      onSaved();
    } catch (error) {
      if (error.status < 500) onRefused();
      const outcome =
        error.status < 500 ? "Not saved." : "Not confirmed, though it may yet arrive.";
      say(`${outcome} ${error.message}`, "bad");
    }
  });
}

/** A `fraud` of null withdraws the verdict. */
function decide(rows, fraud) {
  if (shown && !isSeen && !isBusy)
    say("That key was passed over, since the case had only just changed.", "warn");
  if (!mayDecide() || !rows.length) return;
  const { key, open, alerts: openCount } = shown;
  const note = byId("note").value;
  const withVerdicts = (added) =>
    Object.fromEntries(rows.map((row) => [row.id, row.verdicts + added]));
  const subject = rows.length === 1 ? rows[0].id : counted(rows.length, "alert");
  save({ alerts: withVerdicts(0), fraud, note }, () => {
    delete notes[key];
    if (fraud === null) return say(`Saved: ${subject} is open again.`, "good");
    undoable.push({ key, alerts: withVerdicts(1), subject, note });
    say(`Saved: ${subject} as ${fraud ? "fraud" : "genuine"}.`, "good");
    if (rows.length === open.length && rows.length === openCount) remember({ case: null });
  });
}

function undo() {
  const { key, alerts, subject, note } = undoable.at(-1);
  const onSaved = () => {
    undoable.pop();
    remember({ case: key });
    notes[key] = note;
    say(`Undone: the verdict on ${subject} is withdrawn.`, "good");
  };
  save({ alerts, fraud: null }, onSaved, () => undoable.pop());
}

const press = (id) => () => byId(id).click();
const decideAll = (fraud) => () => decide(shown?.open, fraud);
const decidePicked = (fraud) => () => decide(shown?.open.slice(picked, picked + 1), fraud);
const move = (step) => () => pick(picked + step)?.scrollIntoView({ block: "nearest" });
const KEYS = {
  f: decideAll(true),
  g: decideAll(false),
  s: press("skip"),
  u: press("undo"),
  n: () => byId("note").focus({ preventScroll: true }),
  j: move(1),
  k: move(-1),
  x: decidePicked(true),
  v: decidePicked(false),
};

function onKey(event) {
  if (byId("desk").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === byId("note")) {
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing)
      byId("case").focus({ preventScroll: true });
    return;
  }
  const action = KEYS[event.key.toLowerCase()];
  if (action) {
    event.preventDefault();
    if (!event.repeat) action();
  } else if (/^\p{L}$/u.test(event.key)) {
    // Somebody has started on a note, and the letters that follow must not be taken for keys.
    KEYS.n();
  }
}

byId("fraud").addEventListener("click", decideAll(true));
byId("genuine").addEventListener("click", decideAll(false));
byId("skip").addEventListener("click", skip);
byId("undo").addEventListener("click", undo);
byId("note").addEventListener("input", () => shown && (notes[shown.key] = byId("note").value));
addEventListener("keydown", onKey);
for (const kind of ["keydown", "pointerdown", "wheel"])
  addEventListener(kind, () => (activeAt = Date.now()));
addEventListener("pagehide", () => {
  sessionStorage.setItem(
    "desk",
    JSON.stringify({ undoable: undoable.slice(-MOST_UNDOABLE), notes }),
  );
  if (!byId("desk").hidden) post("release").catch(() => {});
});
enableButtons();
