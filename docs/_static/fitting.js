// Keep everything in sight. A table that is too wide becomes a list of labelled cards, and a
// formula that is too wide shrinks. Lines break only where they should.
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

function keepWhole(...nodes) {
  const whole = Object.assign(document.createElement("span"), { className: "whole" });
  nodes[0].before(whole);
  whole.append(...nodes);
}

// A browser breaks a line after any hyphen, which would make "--c" read as "-" and "-c".
function keepFlags(code) {
  for (const node of [...code.childNodes]) if (/^--[\w-]+$/.test(node.nodeValue)) keepWhole(node);
}

// It also breaks one after any formula, which would start the next with a comma.
function keepPunctuation(math) {
  const text = math.nextSibling;
  if (!/^[,.:;)]/.test(text?.nodeValue ?? "")) return;
  text.splitText(1);
  keepWhole(math, text);
}

function fit(root) {
  root.querySelectorAll(":not(.verdicts) > .table-wrapper").forEach(fitTable);
  root.querySelectorAll(".formula math").forEach(fitFormula);
}

{
  const article = document.querySelector("article");
  article.querySelectorAll(".highlight pre, code .pre").forEach(keepFlags);
  article.querySelectorAll("math").forEach(keepPunctuation);
  let width;
  new ResizeObserver(() => {
    if (width !== (width = article.clientWidth)) fit(article);
  }).observe(article);
  document.fonts.addEventListener("loadingdone", () => fit(article));
  article.addEventListener("toggle", (event) => fit(event.target), true);
}
