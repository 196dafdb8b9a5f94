// Polls the server's state, says whether it can be trusted, and switches between the two views.

import * as desk from "./desk.js";
import { byId, setText } from "./dom.js";
import { moment, whole } from "./format.js";
import * as list from "./list.js";
import { drawOverview } from "./overview.js";
import { get, remember, remembered } from "./server.js";

const POLL_MS = 1000;
const STALE_AFTER_S = 6;

let hasDesk = false;

const isAtDesk = () => hasDesk && remembered("view") === "desk";

/** The status is a live region, so it holds a few fixed words. The banners have the figures. */
function drawStatus(status, { trouble = "", notice = "", isStale = false } = {}) {
  setText("status", status);
  for (const [id, text] of Object.entries({ trouble, notice })) {
    setText(id, text);
    byId(id).hidden = !text;
  }
  byId("status").className = trouble ? "bad" : status === "Live" ? "good" : "";
  document.body.classList.toggle("stale", isStale);
}

function drawStatusOf(state, now) {
  const { trouble, is_present: isPresent } = state.workers;
  const notice = state.unindexed
    ? `Reading alerts and labels: ${whole(state.unindexed)} to go. Lists and outcomes are not complete yet.`
    : "";
  if (state.is_finished) {
    drawStatus("Finished", { notice: "The demo has finished, and these are its final figures." });
  } else if (now - state.read_at > STALE_AFTER_S) {
    const lost = `Lost the broker at ${state.broker}. These figures are from ${moment(state.read_at)}.`;
    drawStatus("Broker lost", { trouble: lost, isStale: true });
  } else if (trouble) {
    drawStatus("Not scoring", { trouble, notice });
  } else {
    drawStatus(isPresent ? "Live" : "No worker", { notice });
  }
}

function drawView() {
  byId("views").hidden = !hasDesk;
  byId("overview").hidden = isAtDesk();
  byId("desk").hidden = !isAtDesk();
  byId("show-overview").setAttribute("aria-pressed", !isAtDesk());
  byId("show-desk").setAttribute("aria-pressed", isAtDesk());
}

function show(view) {
  remember({ view });
  drawView();
  scrollTo(0, 0);
  if (isAtDesk()) desk.refresh();
  else desk.leave();
}

/** Returns whether there will be more to ask for. */
async function update() {
  const { now, state, has_desk } = await get("state", {}, { signal: AbortSignal.timeout(5000) });
  hasDesk = has_desk && !state?.is_finished;
  drawView();
  if (!state) {
    drawStatus("Connecting", { notice: "Waiting for the broker." });
    return true;
  }
  drawStatusOf(state, now);
  drawOverview(state);
  const refreshing = isAtDesk() ? desk.refresh() : list.refresh();
  await refreshing;
  if (state.is_finished) list.stop();
  return !state.is_finished;
}

async function poll() {
  let goesOn = true;
  try {
    goesOn = await update();
  } catch (error) {
    drawStatus("Offline", { trouble: `${error.message} These figures are old.`, isStale: true });
  }
  if (goesOn) setTimeout(poll, POLL_MS);
}

byId("show-overview").addEventListener("click", () => show(null));
byId("show-desk").addEventListener("click", () => show("desk"));
list.offerReview((key) => {
  desk.goTo(key);
  show("desk");
});
poll();
