// Filter the catalogue that spec_pages/finder.py writes. This serves the page of instructions,
// and puts the first few matches above the results of the site's search.
"use strict";

const ROOT = document.documentElement.dataset.content_root;
const TYPE = /^(b?f\d+|[tx]f32|fp8|i?[usi]\d+|b1|u?e\d(m\d)?)$/;
const OPTIONAL = new Set(["sync", "aligned", "row", "col", "mma", "async", "block", "scale"]);
const IGNORED = /^(collector::.*|ashift)$/;
const ORDERED = "::ordered_metadata";

// The parts of a line of assembly that are not its name. AMD's modifiers follow the operands.
const PRELUDE = /\/\*.*?\*\/|@!?%?\w+/g;
const OPERANDS = /(?<=\w[._]\S+) ?[{;].*|(?<=\w[._]\S+) (%|[vas]?\[|[vas]\d+,|u?r(\d+|z)\b).*/;
const MODIFIER = /\b((neg_lo|cbsz|blgp):\S+|clamp)/g;

const wordsOf = (text) =>
  text.toLowerCase().replace(/(x\d+x\d+)(?=[a-z])/g, "$1_").split(/[._\s]+/).filter(Boolean);
const sized = (name, [m, n]) => name.replace("{m}", m).replace("{n}", n);
const typesOf = (words) => `.${words.filter((word) => TYPE.test(word)).join(".")}.`;

// A form's names, and every word that finds it. A word that gives a shape leads to that shape.
const FORMS = CATALOGUE.rows.map((row) => {
  const form = Object.fromEntries(CATALOGUE.fields.map((key, i) => [key, CATALOGUE.values[row[i]]]));
  form.names = [form.spelling, ...form.sass].map((name) => wordsOf(name.split(" ")[0]));
  form.found = new Map();
  for (const word of wordsOf([form.spelling, ...form.sass, form.words].join(" "))) {
    if (!word.includes("{")) form.found.set(word, null);
    else for (const shape of form.shapes) form.found.set(sized(word, shape), shape);
  }
  return form;
});
const GPUS = Object.entries(CATALOGUE.gpus)
  .sort(([one], [other]) => other.length - one.length)
  .map(([name, arch]) => {
    const spelt = name.replace(".", "\\.").replace(/[ _]|(?<=[a-z])(?=\d)/gi, "[ _-]?");
    const suffix = /\d$/.test(name) ? "([a-z]+\\d*)?" : "";
    return { arch, words: wordsOf(name), pattern: new RegExp(`(?<![\\w.])${spelt}${suffix}\\b`, "i") };
  });
const KNOWN = new Set(FORMS.flatMap((form) => [...form.found.keys()]));

// A query is at most one GPU, and some terms. A term is a name, or one word of one.
function read(query) {
  let text = query.toLowerCase().replace(PRELUDE, " ").replace(/\s+/g, " ");
  text = text.replace(OPERANDS, (rest) => ` ${rest.match(MODIFIER)?.join(" ") ?? ""}`);
  text = text.replace(/[,;](?!\d)/g, " ");
  const gpu = GPUS.find(({ pattern }) => pattern.test(text));
  if (gpu) {
    const boardWords = new RegExp(`(?<= )(${CATALOGUE.boardWords})(?= )`, "g");
    text = ` ${text.replace(gpu.pattern, " ").replaceAll("-", " ")} `.replace(boardWords, "");
  }
  const words = text.split(" ").map((term) => wordsOf(term).filter((word) => !IGNORED.test(word)));
  return { arch: gpu?.arch, terms: words.filter((term) => term.length) };
}

// A word that no form has may be the start of one, or part of a product's name, such as 4090.
function has(form, word) {
  if (KNOWN.has(word)) return form.found.has(word);
  const starts = (whole) => whole.startsWith(word);
  const named = (gpu) => gpu.arch === form.arch && gpu.words.some(starts);
  return [...form.found.keys()].some(starts) || GPUS.some(named);
}

function matches(form, term) {
  if (!term.every((word) => has(form, word))) return false;
  const types = typesOf(term);
  return term.length < 2 || types === ".." || form.names.some((name) => typesOf(name).includes(types));
}

// Whether a term spells out one of the form's names, apart from what PTX lets one leave out.
function spells(form, term) {
  const given = (word) =>
    term.includes(word) || OPTIONAL.has(word) || word.startsWith("vec::") ||
    form.shapes.some((shape) => term.includes(sized(word, shape)));
  return term.length > 2 && form.names.some((name) => name.every(given) && typesOf(name) === typesOf(term));
}

function find(query) {
  const { arch, terms } = read(query);
  const all = FORMS.filter(
    (form) => (!arch || form.arch === arch) && terms.every((term) => matches(form, term)),
  );
  const exact = all.filter((form) => terms.some((term) => spells(form, term)));
  return (exact.length ? exact : all).map((form) => {
    const shape = terms.flat().map((word) => form.found.get(word)).find(Boolean);
    return { form, shape };
  });
}

// `mma.sp::ordered_metadata` computes as `mma.sp` does, so they share a row where both are found.
function rowsOf(query) {
  const found = find(query).map((row) => ({ ...row, key: `${row.form.arch} ${row.form.spelling}` }));
  const keys = new Set(found.map(({ key }) => key));
  return found
    .filter(({ key }) => !key.includes(ORDERED) || !keys.has(key.replace(ORDERED, "")))
    .map((row) => ({ ...row, twin: row.key.includes(".sp.") && keys.has(row.key.replace(".sp.", `.sp${ORDERED}.`)) }));
}

function card({ form, shape, twin }) {
  const code = (name) => `<code class="literal">${name.replaceAll(".", ".<wbr>")}</code>`;
  const name = shape ? sized(form.spelling, shape) : form.folded;
  const sass = form.sass.map((one) => code(sized(one, shape ?? ["M", "N"]))).join(", ");
  const also = twin && `also spelt with ${code(`sp${ORDERED}`)}`;
  const facts = [form.types, !shape && form.sizes, also, sass && `SASS: ${sass}`].filter(Boolean);
  return `<li>
    <p class="name">${code(name)} <span class="gpu">${form.gpu}</span></p>
    <p class="facts">${facts.join(" · ")}</p>
    <p>Rule ${form.rule}: ${form.parameters}</p>
    <p>${form.evidence} <span class="links">${form.links}</span></p>
  </li>`.replaceAll('href="spec/', `href="${ROOT}spec/`);
}

const counted = (found) => `${found.length.toLocaleString("en")} instruction${found.length === 1 ? "" : "s"}`;

function showAboveSearch(finder, query) {
  const found = query.trim() ? rowsOf(query) : [];
  if (!found.length) return;
  const page = `${ROOT}spec/instructions.html?${new URLSearchParams({ q: query })}`;
  finder.innerHTML = `<h2>Instructions</h2>
    <ul class="found">${found.slice(0, 3).map(card).join("")}</ul>
    <p><a href="${page}">Show the ${counted(found)} that this search finds</a></p>`;
}

function showAsFilter(finder, query) {
  const [box, status, list, more] = ["input", "[role=status]", "ul", "button"].map((part) =>
    finder.querySelector(part),
  );
  let waiting;
  const showMore = () => {
    list.insertAdjacentHTML("beforeend", waiting.splice(0, 25).map(card).join(""));
    more.hidden = !waiting.length;
  };
  const show = () => {
    waiting = rowsOf(box.value);
    status.textContent = waiting.length ? counted(waiting) : "No instruction has all of those words.";
    list.replaceChildren();
    showMore();
  };
  more.addEventListener("click", showMore);
  box.addEventListener("input", () => {
    show();
    history.replaceState(null, "", `?${new URLSearchParams({ q: box.value })}`);
  });
  box.value = query;
  show();
}

{
  const finder = document.getElementById("finder");
  const query = new URLSearchParams(location.search).get("q") ?? "";
  (finder.querySelector("input") ? showAsFilter : showAboveSearch)(finder, query);
}
