// Refreshes the elements that have data-live, until a response has no data-refresh attribute.

// replaceElements replaces each element that matches selector with the element of the same id in newDocument.
export function replaceElements(newDocument, selector) {
  const focused = document.activeElement;
  const selection = getSelection();
  for (const element of document.querySelectorAll(selector)) {
    const replacement = newDocument.getElementById(element.id);
    if (!replacement || replacement.isEqualNode(element)) continue;
    // Postpone the replacement of an element that the user is pressing or whose text is selected.
    const inUse = element.matches(":active") || !selection.isCollapsed && selection.containsNode(element, true);
    if (inUse && element.hasAttribute("data-live")) {
      hasPostponedElement = true;
      continue;
    }
    const {scrollLeft, scrollTop} = element;
    element.replaceWith(replacement);
    replacement.scrollTo(scrollLeft, scrollTop);
  }
  if (focused?.id && !focused.isConnected) document.getElementById(focused.id)?.focus({preventScroll: true});
}

let hasPostponedElement = false;
const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

async function pollForUpdates() {
  const staleWarning = document.getElementById("stale");
  for (let {refresh, refreshMs} = document.body.dataset; refresh;) {
    await sleep(staleWarning.hidden ? refreshMs : 3000);
    if (document.hidden) await new Promise(resolve => document.addEventListener("visibilitychange", resolve, {once: true}));
    try {
      const response = await fetch(refresh, {redirect: "error", signal: AbortSignal.timeout(15000)});
      staleWarning.hidden = response.ok;
      if (!response.ok) continue;
      const newDocument = new DOMParser().parseFromString(await response.text(), "text/html");
      hasPostponedElement = false;
      replaceElements(newDocument, "[data-live]");
      if (!hasPostponedElement) ({refresh, refreshMs} = newDocument.body.dataset);
    } catch {
      staleWarning.hidden = false;
    }
  }
}

// Remove the notice parameter, so that a reload does not show the notice again.
const pageURL = new URL(location);
pageURL.searchParams.delete("notice");
history.replaceState(null, "", pageURL);

pollForUpdates();
