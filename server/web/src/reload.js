// Reloads a page that asks for it, and across any reload keeps the scroll and what is open.
"use strict";
{
  const seconds = Number(document.body.dataset.reload);
  if (seconds > 0) {
    const timer = setInterval(() => {
      // A reload would take away what the reader is about to copy.
      if (document.hidden || getSelection()?.type === "Range") return;
      clearInterval(timer);
      location.reload();
    }, seconds * 1000);
  }

  // This comes last, since a browser may refuse storage.
  const key = `place ${location.pathname}${location.search}`;
  const folds = [...document.querySelectorAll("details")];

  const [navigation] = performance.getEntriesByType("navigation");
  const stored = sessionStorage.getItem(key);
  if (stored && navigation instanceof PerformanceNavigationTiming && navigation.type !== "navigate") {
    /** @type {{ open: string[], top: number }} */
    const place = JSON.parse(stored);
    for (const fold of folds) fold.open = place.open.includes(fold.id);
    scrollTo(0, place.top);
  }

  addEventListener("pagehide", () => {
    const open = folds.filter((fold) => fold.open).map((fold) => fold.id);
    sessionStorage.setItem(key, JSON.stringify({ open, top: scrollY }));
  });
}
