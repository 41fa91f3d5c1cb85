// Copy a number as one would type it. Left to itself, a browser copies 2 to the −32 as "2−32".
"use strict";

document.addEventListener("copy", (event) => {
  const selection = getSelection();
  if (selection.isCollapsed || event.target.closest?.("input, textarea")) return;

  // Part of a formula, or of an exponent, would be another number. So each is copied whole.
  const range = selection.getRangeAt(0).cloneRange();
  const elementOf = (node) => (node instanceof Element ? node : node.parentElement);
  const [first, last] = [range.startContainer, range.endContainer].map((node) =>
    elementOf(node).closest("math, sup"),
  );
  if (first) range.setStartBefore(first);
  if (last) range.setEndAfter(last);

  // The copy keeps its ancestors, since they say how its spaces and lines are laid out.
  let copy = range.cloneContents();
  if (!copy.querySelector("math, sup") && !/[−\u00a0]/.test(copy.textContent)) return;
  for (let up = elementOf(range.commonAncestorContainer); up !== document.body; up = up.parentElement) {
    const outer = up.cloneNode(false);
    outer.append(copy);
    copy = outer;
  }
  for (const aside of copy.querySelectorAll(".label, .headerlink, .copybtn")) aside.remove();
  for (const math of copy.querySelectorAll("math")) math.replaceWith(math.getAttribute("alttext"));

  const stage = document.body.appendChild(document.createElement("div"));
  stage.style.cssText = "position: fixed; left: -9999px";
  stage.append(copy);
  const text = stage.innerText.replaceAll("−", "-").replaceAll("\u00a0", " ");
  stage.remove();
  event.clipboardData.setData("text/plain", text.replace(/(?<=\d)·(?=\d)/g, "*").trim());
  event.preventDefault();
});
