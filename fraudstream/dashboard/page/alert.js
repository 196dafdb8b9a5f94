// Draws one alert, or one missed fraud, for both the lists and the desk.

import { element } from "./dom.js";
import { capitalised, moment, money, score, transactionTime, value } from "./format.js";

const OUTCOMES = {
  caught: "fraud",
  genuine: "genuine",
  presumed: "no fraud reported",
  pending: "no label yet",
  training: "training period",
  missed: "missed",
  unknown: "may not have been scored",
};
const SOURCES = {
  chargeback: "a chargeback",
  "unmatched chargeback": "an unmatched chargeback",
  replay: "the replayed file",
};

const nameOf = (key) => (typeof key === "string" ? key : key?.display);

export const cardOf = (message) => nameOf(message.card) && `Card ${nameOf(message.card)}`;

const isAlert = (row) => !["missed", "verdicts"].includes(row.kind);
const verdictOf = (label) => (label.withdrawn ? "withdrawn" : label.fraud ? "fraud" : "genuine");

function outcomeOf(row) {
  if (row.kind === "verdicts")
    return element(`span.badge.${verdictOf(row.message)}`, verdictOf(row.message));
  return element(`span.badge.${row.outcome}`, OUTCOMES[row.outcome] ?? "");
}

/** Returns the cells of a row of the list. Each figure has a label, for narrow screens and screen readers. */
export function summaryOf(row, showsCard = true) {
  const { message } = row;
  const made = transactionTime(row.time);
  const noticed = isAlert(row)
    ? `scored ${moment(message.scored_at)}`
    : `reported ${moment(row.sent_at)}`;
  const others = Object.values(message.carried ?? {})
    .filter((one) => one != null)
    .map(value);
  const card = showsCard && cardOf(row.alert?.message ?? message);
  const analyst = message.by && `by ${message.by}`;
  const about = new Set([
    card,
    nameOf(message.merchant),
    ...others,
    ...(message.rules ?? []),
    analyst,
  ]);
  return [
    element("span.time", made && element("span", capitalised(made)), element("small", noticed)),
    element(
      "span.who",
      element("span.id", row.id),
      element("small", [...about].filter(Boolean).join(" · ")),
    ),
    element("span.score", isAlert(row) && [element("small.label", "Score "), score(message.score)]),
    element(
      "span.amount",
      element("small.label", "Amount "),
      money(isAlert(row) ? message.amount : row.amount),
    ),
    element("span.outcome", outcomeOf(row)),
  ];
}

export function detailsOf(row) {
  if (!isAlert(row)) return row.alert ? detailsOf(row.alert) : [labelsOf(row)];
  return [...explanationOf(row), cardHistoryOf(row.message), labelsOf(row)];
}

export function explanationOf(row) {
  const alert = row.message;
  const largest = Math.max(...alert.reasons.map((reason) => Math.abs(reason.contribution)));
  const reasons = alert.reasons.map((reason) => reasonOf(reason, largest));
  return [
    element("p.why", whyOf(row)),
    reasons.length > 0 && element("ul.reasons", reasons),
    facts(Object.entries(alert.carried)),
  ];
}

export function cardHistoryOf(alert, title = "The card before this") {
  const entries = Object.entries(alert.card_history);
  if (!entries.length) return null;
  const short = (meaning) => capitalised(meaning.replace(/^the card's /, ""));
  return element(
    "section.usual",
    element("h3", title),
    facts(entries.map(([meaning, figure]) => [short(meaning), figure ?? "none"])),
    alert.history === "incomplete" &&
      element(
        "p.note.warn",
        "Earlier transactions or known frauds were missing when this was scored.",
      ),
  );
}

export function labelsOf(row) {
  const standing = (row.labels.find((one) => one.stands) ?? row.labels.at(-1))?.message;
  return (
    standing &&
    element(
      "ul.labels",
      row.labels.map((one) => labelOf(one, standing)),
    )
  );
}

function named(rules) {
  const names = rules.map((rule) => `“${rule}”`).join(" and ");
  return `${rules.length > 1 ? "rules" : "rule"} ${names}`;
}

function whyOf({ kind, message: alert }) {
  const isBelow = alert.score < alert.threshold;
  const model = `${kind === "shadow" ? "The shadow" : "Model"} ${alert.model.name}`;
  const side = isBelow ? "below" : "reaching";
  const against =
    alert.threshold == null ? "" : `, ${side} its threshold of ${score(alert.threshold)}`;
  const sentences = [`${model} scored it ${score(alert.score)}${against}.`];
  let effect = isBelow ? ", which raised the alert" : "";
  if (kind === "suppressed") effect = ", and was held back";
  if (alert.rules.length) sentences.push(`It met the ${named(alert.rules)}${effect}.`);
  if (alert.trial_rules.length)
    sentences.push(`On trial, with no effect: the ${named(alert.trial_rules)}.`);
  if (alert.reasons.length)
    sentences.push("These raised it most, beside what is typical of all transactions:");
  return sentences.join(" ");
}

function reasonOf({ feature, meaning, value: itsValue, usual, contribution }, largest) {
  const name = element("span.name", meaning ? capitalised(meaning) : feature);
  name.title = feature;
  const bar = element("i");
  bar.style.width = `${(100 * Math.abs(contribution)) / largest}%`;
  return element(
    "li",
    name,
    element(
      "span.value",
      element("b", value(itsValue)),
      usual != null && element("small", `typical: ${value(usual)}`),
    ),
    element(
      "span.effect",
      element("span.track", bar),
      element("small", `score ${contribution < 0 ? "" : "+"}${score(contribution)}`),
    ),
  );
}

function labelOf({ message: label, sent_at: sentAt }, standing) {
  const stands = verdictOf(label) === verdictOf(standing);
  const verdict = capitalised(verdictOf(label));
  const source = Object.hasOwn(SOURCES, label.source) ? SOURCES[label.source] : label.source;
  const from = label.by ? `by ${label.by}` : source ? `from ${source}` : "from a label";
  return element(
    stands ? "li" : "li.replaced",
    element("b", verdict),
    ` ${from}, ${moment(sentAt)}${stands ? "" : " (no longer counts)"}`,
    label.note && element("q", label.note),
  );
}

function facts(entries) {
  const pair = ([name, shown]) => element("div", element("dt", name), element("dd", value(shown)));
  return entries.length > 0 && element("dl.facts", entries.map(pair));
}
