"""What a reader copies is the number that the page shows, and every command repeats its example."""

import re
import shlex
from fractions import Fraction

import pytest

from command_line import mmaspec_command
from mmaspec import instruction
from mmaspec.formats import F32
from mmaspec.values.exact import value_of
from mmaspec.values.text import parse_number

PASTE = """async () => {
  const box = document.body.appendChild(document.createElement("textarea"));
  box.id = "pasted";
  box.focus({ preventScroll: true });
}"""
SELECT = "one => getSelection().selectAllChildren(one)"
WITNESSES = """() => [...document.querySelectorAll(".witness")].map((one) => ({
  title: one.querySelector("p").textContent,
  results: [...one.querySelectorAll("li")].map((item) => item.textContent),
  commands: [...one.querySelectorAll("pre")].flatMap((pre) => pre.textContent.trim().split("\\n")),
}))"""


def pasted(tab):
    """What the clipboard puts into a text box."""
    tab.evaluate(PASTE)
    tab.keyboard.press("ControlOrMeta+V")
    return tab.locator("#pasted").evaluate("box => (box.remove(), box.value)")


def copied(element, select=SELECT):
    element.evaluate(select)
    element.page.keyboard.press("ControlOrMeta+C")
    return pasted(element.page)


@pytest.mark.parametrize(
    ("page", "selector", "expected"),
    [
        ("docs/index.html", ".formula", "-8192*1024-0.5-0.25-0.125+2^23"),
        (
            "spec/rules/aligned-sum.html",
            "#corner-cases p",
            "c = 2^-25. Adding 1.5*1.5-1.5*1.5",
        ),
        ("spec/rules/aligned-sum.html", "#corner-cases p", "so 1+3*2^-12 goes up"),
        ("spec/rules/aligned-sum.html", "#parameters tr", "f32 f32 4 23 -131 toward-zero 23"),
        ("spec/rules/aligned-sum.html", ".witness li", "c = 8388608 gives 0xbf400000 = -0.75"),
        ("spec/rules/floored-sum.html", "#definition li", "magnitude is 2^(e_max+1) or more"),
        ("spec/rules/floored-sum.html", ".worked tr", "× 2^-11 = "),
        ("spec/rules/integer-sum.html", ".formula", "d = min(max(S, -2^31), 2^31-1)"),
        ("spec/formats.html", "#notable-codes tr", "0x00000001 2^-149"),
        ("spec/formats.html", ".formula", "x = (-1)^s*(h+t/2^w)*2^(e(x))"),
    ],
)
def test_a_copy_is_what_one_would_type(site, page, selector, expected):
    texts = (" ".join(copied(one).split()) for one in site.open(page).locator(selector).all())
    assert any(expected in text for text in texts), expected


def test_part_of_a_formula_or_of_an_exponent_is_not_copied_alone(site):
    tab = site.open("spec/rules/aligned-sum.html")
    power = tab.locator("math[alttext='c = 2^-25'] msup")
    assert copied(power) == "c = 2^-25"
    exponent = site.open("spec/formats.html").locator("sup", has_text="149")
    select = "sup => getSelection().setBaseAndExtent(sup.previousSibling, 0, sup.lastChild, 2)"
    assert copied(exponent, select) == "2^-149"


def test_a_card_is_copied_without_its_labels(site):
    tab = site.open("spec/formats.html", 390)
    text = copied(tab.locator("#notable-codes .cards tr", has_text="0x7f7fffff"))
    assert "2^-149" in text and "Largest" not in text


def test_a_copied_witness_reads_back_as_its_own_bits(site):
    witnesses = site.open("spec/differences.html").locator("#f16-into-f32 .witness").all()
    assert len(witnesses) > 10
    for witness in witnesses:
        text = copied(witness)
        pairs = re.findall(r"^(0x\w+) = (\S+)", text, flags=re.MULTILINE)
        pairs.append((re.search(r"--c (\S+)", text)[1], re.search(r"\bc = (\S+)", text)[1]))
        assert len(pairs) > 2
        assert [parse_number(value, F32) for _, value in pairs] == [int(x, 16) for x, _ in pairs]


def test_the_button_copies_a_command_and_no_prompt_or_output(site):
    tab = site.open("spec/rules/aligned-sum.html")
    tab.locator(".witness .copybtn").click()
    words = shlex.split(pasted(tab))
    assert words[0] == "mmaspec"
    (record,) = mmaspec_command(*words[1:], "--json").records
    assert value_of(int(record["d"], 16), F32) == Fraction(-3, 4)  # Xie et al., table IV
    tab.locator(".highlight", has_text="fp8([0], [0]").locator(".copybtn").click()
    assert pasted(tab).strip() == "hex(fp8([0], [0], 0x3FFFFFFF))"


def test_every_exponent_on_the_site_carries_its_caret(site):
    pages = "".join((site.root / page).read_text(encoding="utf-8") for page in site.pages())
    exponents = re.findall(r"<sup>(.*?)</sup>", pages)
    assert len(exponents) > 500
    assert [x for x in exponents if not x.startswith('<span class="unseen">^')] == []
    formulas = re.findall(r"<math ([^>]*)>(.*?)</math>", pages)
    assert all(tag.count("^") == len(re.findall("<msu[pb]sup>|<msup>", x)) for tag, x in formulas)


def test_every_witness_has_commands_that_give_its_results(site):
    pages = [x for x in site.pages() if 'class="witness' in (site.root / x).read_text("utf-8")]
    witnesses = [one for page in pages for one in site.open(page).evaluate(WITNESSES)]
    assert len(witnesses) > 150
    for witness in {str(one): one for one in witnesses}.values():
        title, *results = (x.replace("\xa0", " ") for x in (witness["title"], *witness["results"]))
        runs = []
        for command in witness["commands"]:
            outcome = mmaspec_command(*shlex.split(command)[1:], "--json")
            assert outcome.code == 0, (command, outcome.err)
            runs += outcome.records
        if witness["commands"][0].startswith("mmaspec explain"):  # a command for each result
            assert len(runs) == len(results), witness
            assert all(says(title + x, run) for x, run in zip(results, runs, strict=True)), witness
        else:
            assert all(any(says(x, run) for x in results) for run in runs), witness
            assert len(runs) == sum(len(re.findall(r"\w \(\w", x)) for x in results), witness


def says(text, run):
    """Whether it names the run's instruction and GPU, and gives its bits and their value."""
    format = instruction(run["arch"], run["instruction"]).d_format
    shown = re.search(rf"{run['d']} = ([^,(A-Z]+)", text)
    if not (shown and run["instruction"] in text and f"{run['arch']} (" in text):
        return False
    value = "".join(shown[1].split())
    return value == "nan" or parse_number(value, format) == int(run["d"], 16)
