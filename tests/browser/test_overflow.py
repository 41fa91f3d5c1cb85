"""Nothing on any page is cut off, on a desktop or on a phone."""

SETTLE = """async () => {
  for (const folded of document.querySelectorAll("article details")) folded.open = true;
  await document.fonts.ready;
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
}"""
CUT_OFF = """() => {
  const article = document.querySelector("article"), found = [];
  const edge = article.getBoundingClientRect();
  if (document.documentElement.scrollWidth > innerWidth) found.push("the page scrolls sideways");
  for (const one of article.querySelectorAll("div, pre, table, td, svg, img, math, code, p, dt")) {
    const box = one.getBoundingClientRect();
    const scrolls = one.scrollWidth > one.clientWidth + 1 &&
      getComputedStyle(one).overflowX !== "visible";
    const outside = box.width && (box.right > edge.right + 9 || box.left < edge.left - 9);
    if (scrolls || outside) found.push(`${one.localName}: ${one.textContent.trim().slice(0, 60)}`);
  }
  return found.slice(0, 3);
}"""


def cut_off(tab):
    tab.evaluate(SETTLE)
    return tab.evaluate(CUT_OFF)


def test_nothing_is_cut_off(site):
    found = {}
    for page in [*site.pages(), "search.html?q=tcgen05+nvfp4", "spec/instructions.html?q=nvfp4"]:
        tab = site.open(page, 1280)
        found[page, 1280] = cut_off(tab)
        tab.set_viewport_size({"width": 390, "height": 900})
        found[page, 390] = cut_off(tab)
    assert {where: faults for where, faults in found.items() if faults} == {}


def test_a_table_that_is_cut_off_is_noticed(site):
    tab = site.open("spec/formats.html", 390)
    assert cut_off(tab) == []
    tab.evaluate("document.querySelector('.cards').classList.remove('cards')")
    assert tab.evaluate(CUT_OFF)


def test_a_card_says_what_each_of_its_cells_is(site):
    tab = site.open("spec/formats.html", 390)
    tab.evaluate(SETTLE)
    card = tab.locator("#notable-codes tr", has_text="0x7fc00000").first
    assert "Quiet NaN 0x7fc00000" in " ".join(card.inner_text().split())
    tab.set_viewport_size({"width": 1280, "height": 900})
    tab.evaluate(SETTLE)
    assert "Quiet NaN" not in card.inner_text()
