// Draws a case and the queue. desk.js decides what their buttons do.

import { cardHistoryOf, cardOf, explanationOf, labelsOf, summaryOf } from "./alert.js";
import { button, element } from "./dom.js";
import { counted, money, whole } from "./format.js";

const titleOf = (message) => cardOf(message) || message.transaction_id;

export function caseOf(shown, decide, pick) {
  const { open, earlier } = shown;
  const latest = (open[0] ?? earlier[0]).message;
  const unshown = shown.alerts - open.length;
  const history = cardHistoryOf(
    (open.at(-1) ?? earlier[0]).message,
    "Usual for this card, before these alerts",
  );
  return [
    element(
      "div.case-title",
      element("h2", titleOf(latest)),
      element(
        "p",
        element("b", money(shown.at_risk)),
        ` at risk in ${counted(shown.alerts, "open alert")}`,
      ),
    ),
    shown.held_by &&
      element(
        "p.card.warn",
        `${shown.held_by} has this case. You can read it, or skip to the next.`,
      ),
    element(
      "div.alerts",
      open.map((row, index) => openAlert(row, open.length > 1 && decide, () => pick(index))),
      unshown > 0 &&
        element("p.note", `${whole(unshown)} older open alerts follow once these are decided.`),
    ),
    (history || latest.card || earlier.length > 0) &&
      element("div.context", history && element("div.card", history), earlierOf(earlier, decide)),
  ];
}

export function queueOf(queue, currentKey, choose) {
  return queue.map((one) => {
    const about = [
      counted(one.alerts, "alert"),
      one.held_by ? `with ${one.held_by}` : one.merchant,
    ];
    const parts = [
      element("span", titleOf(one)),
      element("b", money(one.at_risk)),
      element("small", about.filter(Boolean).join(" · ")),
    ];
    const choice = button("button", parts, () => choose(one.key));
    choice.setAttribute("aria-current", one.key === currentKey);
    return element("li", choice);
  });
}

/** Only the alert that is picked shows its details, so that a case of several fits one screen. */
function openAlert(row, decide, pick) {
  const details = element("div.details", explanationOf(row), labelsOf(row));
  const article = element(
    "article.card",
    button("button.row", summaryOf(row, false), pick),
    details,
  );
  if (decide) {
    const asFraud = button("button.decides.fraud", "Only this is fraud", () => decide([row], true));
    const asGenuine = button("button.decides.genuine", "Only this is genuine", () =>
      decide([row], false),
    );
    details.append(element("div.buttons", asFraud, asGenuine));
  }
  return article;
}

function earlierOf(rows, decide) {
  const decided = (row) =>
    element(
      "div.earlier",
      element("div.row", summaryOf(row, false)),
      labelsOf(row),
      row.can_reopen && button("button.decides.quiet", "Reopen", () => decide([row], null)),
    );
  return element(
    "section.card",
    element("h3", "Earlier alerts"),
    rows.length ? rows.map(decided) : element("p.note", "It has had none."),
  );
}
