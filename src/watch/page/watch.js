// Keeps the view up to date, and zooms a chart to the part that is dragged over.
"use strict";

const PAUSE_MS = 800;
const PATIENCE_MS = 4000;

// What makes an element the same one. So a button never turns into another under the user's finger.
const identity = node =>
  [node.nodeName, node.id || node.getAttribute?.("href"), node.dataset?.action].join(" ");

// Changes only what differs, which leaves the focus, typed text and unfolded forms as they are.
function patch(old, fresh) {
  if (identity(old) !== identity(fresh)) return old.replaceWith(fresh);
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  olds.slice(freshes.length).forEach(node => node.remove());
  freshes.forEach((node, at) => (olds[at] ? patch(olds[at], node) : old.append(node)));
}

let heardAt = new Date();
let drag = null;

async function refresh() {
  const lost = document.getElementById("lost");
  try {
    // An address that holds a login cannot be fetched.
    const address = location.origin + location.pathname + location.search;
    const answer = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    const [focused, href] = [document.activeElement, document.activeElement.getAttribute("href")];
    patch(document.getElementById("view"), fresh.getElementById("view"));
    if (href && !focused.isConnected) {
      [...document.links].find(link => link.getAttribute("href") === href)?.focus({ preventScroll: true });
    }
    [document.title, lost.textContent, heardAt] = [fresh.title, "", new Date()];
  } catch {
    const since = heardAt.toLocaleTimeString([], { timeZoneName: "short" });
    lost.textContent ||= `The server is lost. This is how things stood at ${since}.`;
  }
}

async function keepRefreshing() {
  if (!document.hidden && !drag) await refresh();
  setTimeout(keepRefreshing, PAUSE_MS);
}
setTimeout(keepRefreshing, PAUSE_MS);

addEventListener("pointerdown", event => {
  const chart = event.target.closest("#charts svg");
  if (!chart || event.pointerType === "touch" || event.button !== 0) return;
  const band = chart.parentNode.appendChild(document.createElement("i"));
  drag = { chart, band, x: event.clientX };
  event.preventDefault();
});

addEventListener("pointermove", event => {
  if (!drag) return;
  drag.band.style.left = `${Math.min(drag.x, event.clientX) - drag.chart.getBoundingClientRect().left}px`;
  drag.band.style.width = `${Math.abs(event.clientX - drag.x)}px`;
});

addEventListener("pointerup", event => {
  if (!drag) return;
  const { chart, band, x } = drag;
  drag = null;
  band.remove();
  if (Math.abs(event.clientX - x) < 8) return;
  const axis = chart.querySelector(".grid").getBoundingClientRect();
  const { from, to } = document.getElementById("charts").dataset;
  const timeAt = x => new Date(+from + ((to - from) * (x - axis.left)) / axis.width).toISOString();
  const address = new URL(location);
  address.searchParams.set("from", timeAt(Math.min(x, event.clientX)));
  address.searchParams.set("to", timeAt(Math.max(x, event.clientX)));
  address.hash = "charts";
  location.assign(address);
});
