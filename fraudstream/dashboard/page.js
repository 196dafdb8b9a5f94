// Polls the server's state and draws it. Text from records is only ever set as textContent.

const POLL_MS = 1000;
const STALE_AFTER_S = 6;
const NOTHING = "–";
const OUTCOMES = { caught: "fraud", false: "false alert", pending: "pending", training: "training period" };

const $ = (id) => document.getElementById(id);
const put = (id, text) => { $(id).textContent = text; };
const whole = (n) => (n == null ? NOTHING : Math.round(n).toLocaleString("en"));
const money = (n) => n?.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }) ?? NOTHING;
const clock = (moment) => new Date(moment).toLocaleTimeString("en-GB");
const duration = (s) => (s < 1 ? `${whole(s * 1000)} ms` : s < 7200 ? `${+s.toFixed(1)} s` : `${whole(s / 3600)} h`);
const reasonsOf = (alert) => (Array.isArray(alert.reasons) ? alert.reasons.filter(Boolean) : []);
const rulesOf = (alert) => (Array.isArray(alert.rules) ? alert.rules : []);

let alerts = [];
const rows = new Map(); // kept between polls, so that an open alert stays open

function drawHealth({ history, latency_s: latency, dead_letters: dead, models }) {
  const now = history.at(-1);
  put("rate", whole(now?.scored));
  put("rate-note", `${whole(now?.arriving)} arriving`);
  put("lag", whole(now?.lag));
  drawLine("rate-line", history.map((point) => point.scored));
  drawLine("lag-line", history.map((point) => point.lag));
  put("latency", latency ? duration(latency.median) : NOTHING);
  put("latency-note", latency ? `median of the latest alerts\nslowest ${duration(latency.max)}` : "no alerts yet");
  put("dead", (dead.exact ? "" : "≈ ") + whole(dead.count));
  put("dead-note", dead.reasons.map(([reason]) => reason.replaceAll("_", " ")).join(", ") || "none refused");
  $("dead").classList.toggle("bad", dead.count > 0);
  put("model", models.filter((model) => model.role === "live").map((model) => model.name).join(", ") || NOTHING);
  const notes = models.map((model) => (model.role === "live" ? model.hash : `shadow: ${model.name}`));
  put("model-note", notes.join("\n") || "no worker has committed yet");
}

function drawLine(id, values) {
  const top = Math.max(1, ...values), step = 120 / Math.max(1, values.length - 1);
  $(id).setAttribute("points", values.map((value, i) => `${i * step},${30 - (28 * value) / top}`).join(" "));
}

function drawOutcomes({ figures, since, label_delay_s: delay, synthetic, shadow }) {
  $("synthetic").hidden = !synthetic;
  $("figures").hidden = !figures;
  drawComparison(shadow);
  if (!figures) return put("outcomes-note", "No labels have arrived, so there are no outcomes to show.");
  for (const name of ["caught", "missed", "false", "pending"]) put(name, whole(figures[name]));
  put("value", `${money(figures.value.caught)} of ${money(figures.value.caught + figures.value.missed)}`);
  const start = new Date(since * 1000).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const keptOut = figures.training ? ` ${whole(figures.training)} from the model's training period are kept out.` : "";
  put("outcomes-note", `Since ${start}. An outcome is pending until its transaction is scored and ${duration(delay)} have passed for a label to arrive.${keptOut}`);
}

function drawComparison(both) {
  $("comparison").hidden = !both;
  if (!both) return;
  const titles = { alerts: "Alerts", alone: "Only this model", caught: "Frauds caught", false: "False alerts" };
  $("compared").replaceChildren();
  for (const [figure, title] of Object.entries(titles)) {
    const row = $("compared").insertRow();
    row.appendChild(document.createElement("th")).textContent = title;
    for (const role of ["live", "shadow"]) row.insertCell().textContent = whole(both[role][figure]);
  }
}

function fromTemplate(id, texts) {
  const copy = $(id).content.cloneNode(true);
  for (const [name, text] of Object.entries(texts)) copy.querySelector(`.${name}`).textContent = text;
  return copy;
}

function makeRow(alert) {
  const rules = rulesOf(alert).length ? ` Rules: ${rulesOf(alert).join("; ")}.` : "";
  const bars = reasonsOf(alert).length ? " Each bar is how far that feature moved the score." : "";
  const row = fromTemplate("alert", {
    time: clock(alert.scored_at),
    id: alert.transaction_id,
    score: alert.score.toFixed(3),
    amount: money(alert.amount),
    note: `${alert.transaction_id}, scored by ${alert.model.name} at a threshold of ${Number(alert.threshold).toFixed(3)}.${rules}${bars}`,
  }).firstElementChild;
  const largest = Math.max(...reasonsOf(alert).map((reason) => Math.abs(reason.contribution)));
  for (const { feature, value, contribution } of reasonsOf(alert)) {
    const line = fromTemplate("reason", {
      feature,
      value: typeof value === "number" ? value.toLocaleString("en", { maximumFractionDigits: 2 }) : value ?? "empty",
      effect: (contribution > 0 ? "+" : "−") + Math.abs(contribution).toFixed(3),
    });
    const bar = line.querySelector("i");
    bar.style.width = `${(100 * Math.abs(contribution)) / largest}%`;
    bar.classList.toggle("lowers", contribution < 0);
    row.querySelector(".reasons").append(line);
  }
  return row;
}

function passesFilters(alert) {
  const words = [alert.transaction_id, alert.model.name, ...rulesOf(alert), ...reasonsOf(alert).map((reason) => reason.feature)];
  return words.join(" ").toLowerCase().includes($("search").value.trim().toLowerCase())
    && alert.score >= +$("min-score").value
    && ($("min-amount").value === "" || alert.amount >= +$("min-amount").value);
}

function drawAlerts() {
  const current = new Set(alerts.map((alert) => alert.transaction_id));
  for (const [id, row] of rows) {
    if (!current.has(id) && !row.open) { row.remove(); rows.delete(id); }
  }
  let shown = 0, previous = null;
  for (const alert of alerts) {
    let row = rows.get(alert.transaction_id);
    if (!row) {
      rows.set(alert.transaction_id, (row = makeRow(alert)));
      previous ? previous.after(row) : $("alerts").prepend(row);
    }
    const outcome = row.querySelector(".outcome");
    outcome.dataset.outcome = alert.outcome;
    outcome.textContent = OUTCOMES[alert.outcome] ?? "";
    row.hidden = !passesFilters(alert);
    shown += !row.hidden;
    previous = row;
  }
  put("shown", alerts.length ? `${shown} of the latest ${alerts.length}` : "");
  put("no-alerts", shown ? "" : alerts.length ? "No alert matches." : "No alerts yet.");
}

function drawStatus(status, trouble = "") {
  put("status", status);
  put("trouble", trouble);
  $("trouble").hidden = !trouble;
  document.body.classList.toggle("stale", Boolean(trouble));
}

async function poll() {
  setTimeout(poll, POLL_MS);
  const reply = await fetch("state", { signal: AbortSignal.timeout(5000) }).then((r) => r.json()).catch(() => null);
  if (!reply) return drawStatus("Offline", "The dashboard's server does not answer. These figures are old.");
  const { now, state } = reply;
  if (!state) return drawStatus("Connecting", "Waiting for the broker.");
  if (now - state.read_at > STALE_AFTER_S) {
    drawStatus("Offline", `Lost the broker at ${state.broker}. These figures are from ${clock(state.read_at * 1000)}.`);
  } else {
    drawStatus(`Live, ${state.group}`);
  }
  drawHealth(state);
  drawOutcomes(state.outcomes);
  alerts = state.alerts;
  drawAlerts();
}

document.querySelector(".filters").addEventListener("input", drawAlerts);
poll();
