// Keep everything in sight. A table that is too wide becomes a list of labelled cards, and a
// formula that is too wide shrinks.
"use strict";

const PHONE = matchMedia("(max-width: 46em)");

function label(table) {
  const headings = [...(table.tHead?.rows[0].cells ?? [])];
  for (const cell of table.querySelectorAll(":scope > tbody > tr > td:not(:has(> .label))")) {
    const heading = headings[cell.cellIndex];
    const text = document.createElement("span");
    text.className = "label";
    text.innerHTML = (heading?.firstElementChild ?? heading)?.innerHTML ?? "";
    cell.prepend(text);
  }
}

function fitTable(wrapper) {
  wrapper.classList.remove("cards");
  const wordy = PHONE.matches && wrapper.closest(".stacked");
  if (wordy || wrapper.scrollWidth > wrapper.clientWidth + 1) {
    label(wrapper.querySelector("table"));
    wrapper.classList.add("cards");
  }
}

function fitFormula(math) {
  math.style.zoom = "";
  const room = math.parentElement.closest("p, div, li, td, dd").clientWidth;
  const needed = math.getBoundingClientRect().width;
  if (room && needed > room) math.style.zoom = (0.98 * room) / needed;
}

function fit(root) {
  root.querySelectorAll(":not(.verdicts) > .table-wrapper").forEach(fitTable);
  root.querySelectorAll(".formula math").forEach(fitFormula);
}

{
  const article = document.querySelector("article");
  let width;
  new ResizeObserver(() => {
    if (width !== (width = article.clientWidth)) fit(article);
  }).observe(article);
  document.fonts.addEventListener("loadingdone", () => fit(article));
  article.addEventListener("toggle", (event) => fit(event.target), true);
}
