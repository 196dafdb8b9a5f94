// Builds the page. Text from records only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

/** Takes a tag with its classes, as in "span.amount.bad". Children that are not there are left out. */
export function element(description, ...children) {
  const [tag, ...classes] = description.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat().filter((child) => child != null && child !== false));
  return made;
}

export function button(description, text, onClick) {
  const made = element(description, text);
  made.addEventListener("click", onClick);
  return made;
}

/** A screen reader speaks at every change, and a selection is lost at one, so text is set only if it is new. */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

const drawnFrom = new WeakMap();

/** Fills the parent again only if its data has changed. Returns whether it did. */
export function redraw(parent, data, makeChildren) {
  const signature = JSON.stringify(data);
  if (drawnFrom.get(parent) === signature) return false;
  drawnFrom.set(parent, signature);
  parent.replaceChildren(...makeChildren().filter(Boolean));
  return true;
}
