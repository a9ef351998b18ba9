// Moves between pages without loading the document again.

/** Fires "move" when the address has changed. */
export const moves = new EventTarget();
const moved = () => moves.dispatchEvent(new Event("move"));

/** @param {string} address */
export function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  moved();
}

/** The address's query, in which a list keeps its filters. */
export const query = () => Object.fromEntries(new URLSearchParams(location.search));

addEventListener("popstate", moved);
addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  const plainClick = !(event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
  if (link && plainClick && !link.target && link.getAttribute("href")?.startsWith("/")) {
    event.preventDefault();
    go(link.href);
  }
});
