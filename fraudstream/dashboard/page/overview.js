// Draws the tiles, the outcomes and the comparisons.

import { byId, element, redraw, setText } from "./dom.js";
import { NOTHING, counted, duration, moment, money, whole } from "./format.js";

export function drawOverview({
  workers,
  latency_s,
  dead_letters,
  outcomes,
  comparisons,
  group,
  is_finished,
}) {
  drawRates(workers, is_finished);
  drawModels(workers.models, group);
  setText("latency", latency_s ? duration(latency_s.median) : NOTHING);
  setText(
    "latency-note",
    latency_s ? `median of the latest\nslowest ${duration(latency_s.max)}` : "no alerts yet",
  );
  setText("dead", (dead_letters.exact ? "" : "≈ ") + whole(dead_letters.count));
  setText("dead-note", dead_letters.reasons.join(", ").replaceAll("_", " ") || "none refused");
  byId("dead").classList.toggle("bad", dead_letters.count > 0);
  byId("synthetic").hidden = !outcomes.synthetic;
  drawOutcomes(outcomes);
  drawComparisons(comparisons, outcomes.is_labelled, workers.models);
}

function drawRates({ history, lag }, isFinished) {
  const now = isFinished ? null : history.at(-1);
  const refused = now?.refused ? `, ${whole(Math.ceil(now.refused))} refused` : "";
  setText("rate", whole(now?.scored));
  setText("rate-note", `${whole(now?.arriving)} arriving${refused}`);
  setText("lag", whole(lag));
  drawLine(
    "rate-line",
    history.map((point) => point.scored),
  );
  drawLine(
    "lag-line",
    history.map((point) => point.lag),
  );
}

function drawLine(id, values) {
  const top = Math.max(1, ...values);
  const step = 120 / Math.max(1, values.length - 1);
  const points = values.map((value, index) => `${index * step},${30 - (28 * value) / top}`);
  byId(id).setAttribute("points", points.join(" "));
}

function drawModels(models, group) {
  const names = models.filter((model) => model.role === "live").map((model) => model.name);
  const notes = models.map((model) =>
    model.role === "live" ? model.hash : `shadow: ${model.name} ${model.hash.slice(0, 6)}`,
  );
  setText("model", names.join(", ") || NOTHING);
  setText("model-note", notes.join("\n") || `no commit in ${group}`);
}

function drawOutcomes({ is_labelled: isLabelled, counts, amounts, since, label_delay_s: delay }) {
  byId("figures").hidden = !isLabelled;
  if (!isLabelled) {
    const alerts = counted(counts.pending + counts.presumed + counts.training, "alert");
    setText(
      "outcomes-note",
      `${alerts} in this period. No labels have arrived, so there are no outcomes to show.`,
    );
    return;
  }
  for (const name of ["caught", "missed", "pending"]) setText(name, whole(counts[name]));
  setText("false", whole(counts.genuine + counts.presumed));
  setText("value", `${money(amounts.caught)} of ${money(amounts.caught + amounts.missed)}`);
  const sentences = [
    `Decided since ${moment(since)}.`,
    delay == null && "Outside a replay, an alert is pending until it has a label.",
    delay != null && `An alert is pending until it has a label, or ${duration(delay)} have passed.`,
    counts.presumed &&
      `${whole(counts.presumed)} of the false ones have no label, and are only presumed so.`,
    counts.training && `${whole(counts.training)} from the model's training period are kept out.`,
    counts.unknown &&
      `Not judged, as they may be older than the first alert: ${counted(counts.unknown, "fraud")}.`,
  ];
  setText("outcomes-note", sentences.filter(Boolean).join(" "));
}

function drawComparisons(comparisons, isLabelled, models) {
  const inUse = models.map((model) => `${model.role} ${model.hash}`);
  const isRunning = (pair) =>
    inUse.includes(`live ${pair.live_hash}`) && inUse.includes(`shadow ${pair.shadow_hash}`);
  const data = [comparisons, inUse, isLabelled];
  redraw(byId("comparisons"), data, () =>
    comparisons.map((pair) => comparison(pair, isRunning(pair), isLabelled)),
  );
}

function comparison(pair, isRunning, isLabelled) {
  const sides = ["live", "shadow"];
  const titles = { alerts: "Alerts", alone: "Only this model" };
  if (isLabelled)
    Object.assign(titles, { caught: "Frauds caught", false: "False alerts", pending: "Pending" });
  const figureOf = (side, name) =>
    name === "pending"
      ? pair[`${side}_unseen`] - pair[`${side}_caught`] - pair[`${side}_false`]
      : pair[`${side}_${name}`];
  const heading = (side) =>
    element(
      "th",
      pair[`${side}_name`],
      element("small", `${side} ${pair[`${side}_hash`].slice(0, 6)}`),
    );
  const rows = Object.entries(titles).map(([figure, title]) =>
    element(
      "tr",
      element("th", title),
      sides.map((side) => element("td", whole(figureOf(side, figure)))),
    ),
  );
  const seen = pair.seen_in_training
    ? ` ${whole(pair.seen_in_training)} that either was trained on are neither caught nor false.`
    : "";
  return element(
    "section.card.comparison",
    element("h2", isRunning ? "Live against shadow" : "An earlier comparison"),
    element(
      "table",
      element("thead", element("tr", element("td"), sides.map(heading))),
      element("tbody", rows),
    ),
    element("p.note", `Only transactions that both scored, before any rules.${seen}`),
  );
}
