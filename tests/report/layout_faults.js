// What a reader could not read on the page as it is laid out now. For test_browser.py.
() => {
  const faults = [], page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
  for (const holder of document.querySelectorAll(".table, pre, dl")) {
    if (holder.scrollWidth > holder.clientWidth + 1) faults.push(`cut off: ${holder.textContent.slice(0, 40)}`);
  }
  const overlap = (a, b) => Math.min(a.right, b.right) > Math.max(a.left, b.left) &&
    Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top);
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    const labels = [...svg.querySelectorAll("text")].filter((label) => label.textContent);
    const marks = [...svg.querySelectorAll("circle:not(.cursor), ellipse, rect, .square")];
    for (const each of [...labels, ...marks]) {
      const box = each.getBoundingClientRect();
      if (box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 1 || box.bottom > frame.bottom + 1) {
        faults.push(`clipped: ${each.outerHTML}`);
      }
    }
    labels.forEach((label, index) => {
      const pixels = parseFloat(getComputedStyle(label).fontSize) * label.getScreenCTM().a;
      if (pixels < 10) faults.push(`too small: ${label.textContent}`);
      for (const other of [...labels.slice(index + 1), ...marks]) {
        if (overlap(label.getBoundingClientRect(), other.getBoundingClientRect())) {
          faults.push(`${label.textContent} overlaps ${other.outerHTML}`);
        }
      }
    });
  }
  for (const entry of document.querySelectorAll(".legend span")) {
    if (!entry.textContent) faults.push("a legend has a mark with no name");
  }
  for (const figure of document.querySelectorAll("figure")) {
    if (!figure.querySelector("svg")) faults.push(`not drawn: ${figure.firstChild.textContent}`);
  }
  return faults;
}
