// Talks to the dashboard's server, and keeps the page's place in its address, for reloads and links.

const TIMEOUT_MS = 30_000;
const place = new URLSearchParams(location.hash.slice(1));
const tab = crypto.getRandomValues(new Uint32Array(2)).join("-");

export const remembered = (name) => place.get(name) ?? "";

export function remember(values) {
  for (const [name, value] of Object.entries(values)) {
    if (value) place.set(name, value);
    else place.delete(name);
  }
  if (location.hash.slice(1) !== String(place)) history.replaceState(null, "", `#${place}`);
}

// The token leaves the address, so that a link that is passed on does not pass on a name.
if (remembered("token")) {
  sessionStorage.setItem("token", remembered("token"));
  remember({ token: null });
}
addEventListener("hashchange", () => location.reload());

/** Throws an error whose message is for people. It has a status only if the server answered. */
async function request(path, options) {
  let reply, body;
  try {
    reply = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
    body = await reply.json();
  } catch {
    throw new Error("The dashboard's server does not answer.");
  }
  if (!reply.ok) throw Object.assign(new Error(body.error), { status: reply.status });
  return body;
}

export function get(path, values = {}, options = {}) {
  const given = Object.entries(values).filter(([, value]) => value);
  return request(`${path}?${new URLSearchParams(given)}`, options);
}

export function post(path, values = {}) {
  const headers = { "Content-Type": "application/json" };
  const token = sessionStorage.getItem("token");
  if (token) headers["X-Fraudstream-Token"] = token;
  const body = JSON.stringify({ tab, ...values });
  return request(path, { method: "POST", headers, body, keepalive: path === "release" });
}
