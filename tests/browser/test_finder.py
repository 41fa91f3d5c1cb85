"""One page finds any instruction, with no network, and so does the site's search."""

import re
from urllib.parse import urlencode

import pytest

from mmaspec.architectures import all_architectures
from mmaspec.units.catalog import representatives

PAGE = "spec/instructions.html"
WGMMA = "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16"
FOUND = """queries => queries.map((query) => find(query).map(({ form, shape }) =>
  `${form.arch}: ${sized(form.spelling, shape ?? form.shapes[0])}`))"""


def typed(site, query):
    tab = site.tab if PAGE in site.tab.url else site.open(PAGE)
    tab.get_by_label("Filter the instructions").fill(query)
    return [" ".join(row.split()) for row in tab.locator(".found li").all_inner_texts()]


@pytest.mark.parametrize(
    ("query", "count", "words"),
    [
        (WGMMA, 1, [WGMMA, "Hopper (H100)", "aligned sum", "HGMMA.64x256x16.F32", "MMA-Sim"]),
        (f"{WGMMA} {{%f1, %f2}}, %rd1, %rd2, p, 1, 1, 0, 0;", 1, [WGMMA]),
        (WGMMA.replace("n256", "n12"), 0, []),
        (WGMMA.replace("f32.f16.f16", "f16.f16.f32"), 0, []),
        ("HGMMA.64x128x16.F32.BF16 R24, gdesc[UR4], R24", 1, ["m64n128k16.f32.bf16.bf16"]),
        ("/*0090*/ @!P0 HMMA.1688.F32.TF32 R4, R12.reuse, R20, RZ ; /* 0x1 */", None, ["tf32"]),
        ("HGMMA.64x128x16.F32 R24, gdesc[UR4].tnspB, RZ, !UPT, gsb0 ;", 1, ["m64n128k16.f32.f16"]),
        ("B200 tcgen05.mma.cta_group::1.kind::f16 [%r1], %rd1, %rd2, %r2, p;", None, ["f16"]),
        ("MI300X v_mfma_f32_32x32x2_f32 a[0:15], v100, v101, 0", 1, ["CDNA3"]),
        ("RDNA3 v_wmma_i32_16x16x16_iu8 v[0:7], v[8:11] neg_lo:[1,1,0] clamp", 1, ["clamp"]),
        ("A100, tf32", 5, ["Ampere", "tf32"]),
        ("A100 mma.sp tf32", 2, ["mma.sp.sync", "also spelt with sp::ordered_metadata"]),
        ("A100 mma.sp::ordered_metadata tf32", 2, ["mma.sp::ordered_metadata.sync"]),
        ("hgmma", 8, ["wgmma", "Hopper"]),
        ("RTX 4090 QMMA", 20, ["Ada Lovelace", "QMMA."]),
        ("H100 QMMA", 0, []),  # Hopper builds its fp8 mma.sync from HMMA.
        ("A100 HMMA.16816.F32.BF16", 4, ["Ampere", "bf16"]),
        ("NVFP4", 14, ["e2m1 with ue4m3", "grouped sum"]),
        ("MI355X mxfp4 e2m1 cbsz:4 blgp:4", 2, ["v_mfma_scale"]),
        ("B200 UTCOMMA", None, ["tcgen05.mma", "mxf4"]),
        ("B200 tcgen05.mma.cta_group::1.kind::mxf4nvf4.block_scale.scale_vec::4X", 4, ["block16"]),
        ("v_mfma_f32_32x32x8f16", 4, ["32x32x8", "f16", "CDNA"]),
        ("NVIDIA GeForce RTX 4070 Ti SUPER tf32", 5, ["Ada Lovelace", "tf32"]),
        ("A100-SXM4-80GB fp8", 0, []),
        ("AMD Radeon RX 7900 XTX", 20, ["RDNA3 ("]),
        ("5090 bfloat16", 7, ["RTX Blackwell", "bf16"]),
        ("H200 wgmma.m64n8k32.f32.e4m3.e4m3", 1, ["captured", "only with c = 0"]),
        ("<img src=x> (", 0, []),
    ],
)
def test_the_filter(site, query, count, words):
    rows = typed(site, query)
    assert len(rows) == count or (count is None and rows)
    assert [(word, row) for row in rows for word in words if word not in row] == []
    assert ("No instruction" in site.tab.get_by_role("status").inner_text()) == (not rows)


def test_every_form_is_found_by_its_name_in_its_largest_shape(site):
    """The assumed architectures and the later NVIDIA ones repeat the names of these."""
    archs = ("Volta", "Hopper", "Blackwell", "RTX Blackwell", "CDNA2", "CDNA4", "RDNA4")
    ops = [op for arch in archs for op in representatives(arch)]
    names = [
        op.form.spelling.format(m=op.form.shapes[-1][0], n=op.form.shapes[-1][1]) for op in ops
    ]
    queries = [f"{op.arch} {name}" for op, name in zip(ops, names, strict=True)]
    found = site.open(PAGE).evaluate(FOUND, queries)
    for op, name, rows in zip(ops, names, found, strict=True):
        assert f"{op.arch}: {name}" in rows
        assert len(rows) == 1 or op.family.startswith("v_"), rows  # AMD's modifiers only narrow it


def test_every_name_of_a_gpu_finds_all_of_its_forms_and_no_others(site):
    for arch in all_architectures():
        names = [arch.name, *arch.targets, *arch.products.split(", ")]
        tab = site.tab if PAGE in site.tab.url else site.open(PAGE)
        counts = "names => names.map((name) => find(name).map(({ form }) => form.arch).join())"
        assert set(tab.evaluate(counts, names)) == {",".join([arch.name] * len(arch.forms))}, arch


def test_a_row_leads_to_its_rule_theorems_evidence_and_layout(site):
    typed(site, WGMMA)
    links = site.tab.locator(".found a").evaluate_all("all => all.map((a) => a.href)")
    assert [link.rpartition("/spec/")[2] for link in links] == [
        "architectures/hopper.html",
        "rules/aligned-sum.html",
        "evidence.html#model",
        "https://arxiv.org/abs/2511.10909",
        "architectures/hopper.html#theorems",
        "layouts.html#mma-sync-and-wgmma",
    ]
    catalogue = (site.root / "_static/catalogue.js").read_text(encoding="utf-8")
    for page, anchor in set(re.findall(r'href=\\"(spec/[^#\\]+)#?([^\\]*)', catalogue)):
        text = (site.root / page).read_text(encoding="utf-8")
        assert not anchor or f'id="{anchor}"' in text, (page, anchor)


def test_a_long_list_comes_a_part_at_a_time_and_its_address_keeps_the_query(site):
    first = typed(site, "MI300X")
    site.tab.get_by_role("button", name="Show more").click()
    assert site.tab.locator(".found li").count() > len(first)
    site.tab.reload()
    assert site.tab.get_by_label("Filter the instructions").input_value() == "MI300X"


@pytest.mark.parametrize("query", [WGMMA, "HGMMA", "QMMA", "NVFP4", "RTX 4090"])
def test_the_search_finds_instructions(site, query):
    expected = typed(site, query)[0]
    tab = site.open(f"search.html?{urlencode({'q': query})}")
    assert " ".join(tab.locator(".found li").first.inner_text().split()) == expected
    tab.get_by_role("link", name="that this search finds").click()
    assert " ".join(tab.locator(".found li").first.inner_text().split()) == expected


def test_the_search_still_finds_pages(site):
    tab = site.open("search.html?q=ulp")
    tab.locator("#search-results a", has_text="Glossary").first.wait_for()
    assert tab.locator(".found").count() == 0
