"""GPUs' names, as drivers, compilers and people write them."""

import pytest

import mmaspec
from mmaspec_proofs import distinguish

ALIASES = {
    "Volta": ["V100", "sm_70", "Tesla V100-SXM2-16GB", "Tesla V100S-PCIE-32GB"],
    "Turing": ["t4", "SM_75", "RTX 2080 Ti", "Quadro RTX 6000", (7, 5), "GRID T4-16Q"],
    "Ampere": ["A100", "a100-sxm4-80gb", "sm_80", "sm_86", "rtx3090", "Jetson Orin", "RTX 2050",
               "NVIDIA Jetson AGX Orin 64GB", "A100 80GB PCIe MIG 1g.10gb", "A40-48Q", "8.6",
               "GRID A100D-40C", "NVIDIA Jetson Orin NX Engineering Reference Developer Kit"],
    "Ada Lovelace": ["ada", "ada_lovelace", "RTX 4090", " rtx  4090 ", "L40S", "sm_89",
                     "RTX 6000 Ada Generation", "NVIDIA GeForce RTX 4090 Laptop GPU"],
    "Hopper": ["H100", "NVIDIA H100 80GB HBM3", "h200", "sm_90a", "sm90", "GH200 480GB", "H20-3e",
               (9, 0), "compute_90", "NVIDIA H100L-47C"],
    "Blackwell": ["B200", "GB200", "sm_100a", "sm_100f", (10, 0)],
    "RTX Blackwell": ["rtx-blackwell", "NVIDIA GeForce RTX 5090", "sm_120a", "sm_120f",
                      "RTX PRO 6000 Blackwell Server Edition"],
    "Blackwell Ultra": ["B300", "NVIDIA B300 SXM6 AC", "GB300", "sm_103a"],
    "Thor": ["Jetson AGX Thor", "sm_110a", "sm_101"],
    "DGX Spark": ["NVIDIA GB10", "sm_121a", (12, 1)],
    "CDNA1": ["MI100", "gfx908"],
    "CDNA2": ["cdna 2", "MI250X", "gfx90a", "AMD Instinct MI250X/MI250"],
    "CDNA3": ["AMD Instinct MI300X", "mi325x", "gfx942", "gfx942:sramecc+:xnack-", "MI300X VF"],
    "CDNA4": ["MI350X", "AMD Instinct MI355X", "gfx950"],
    "RDNA3": ["RX 7900 XTX", "AMD Radeon PRO W7900 Dual Slot", "gfx1100", "Radeon 780M"],
    "RDNA3.5": ["RDNA 3.5", "AMD Radeon(TM) 8060S Graphics", "gfx1151"],
    "RDNA4": ["AMD Radeon RX 9070 XT", "Radeon AI PRO R9700", "gfx1201"],
}  # fmt: skip


def test_each_architecture_goes_by_its_products_and_targets_names():
    assert mmaspec.architecture_names() == list(ALIASES)
    for arch, aliases in ALIASES.items():
        for alias in [arch, arch.upper(), *aliases]:
            assert mmaspec.default_instruction(alias, "f16").arch == arch, alias


def test_no_two_architectures_share_a_name():
    for arch in mmaspec.architectures.all_architectures():
        for name in (*arch.targets, *arch.products.split(", ")):
            assert mmaspec.default_instruction(f" {name}", "f16").arch == arch.name


def test_a_capability_is_one_gpu_even_where_a_list_is_taken():
    assert distinguish((9, 0), (10, 0)).verdict == "equivalent"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("GTX 1660 Ti", "no tensor cores"),
        ("NVIDIA GeForce GTX 1650 SUPER", "no tensor cores"),
        ("NVIDIA T400 4GB", "no tensor cores"),
        ("Tesla P100-PCIE-16GB", "no tensor cores"),
        ((6, 1), "no tensor cores"),
        ("RX 6800 XT", "no matrix instructions"),
        ("gfx1030", "no matrix instructions"),
        ("gfx1250", "not known"),
        ("MI450X", "not known"),
        ("Jetson AGX Xavier", "not known"),
        ("GeForce MX450", "no tensor cores"),
        ("GeForce MX570", "not known"),
        ("Radeon 680M", "no matrix instructions"),
        ("Intel(R) Data Center GPU Max 1550", "not known"),
        ("Ascend 910B", "not known"),
        ("RTX 6000", "Quadro RTX 6000"),
        ("AMD Radeon Graphics", "gfx"),
    ],
)
def test_a_real_gpu_that_is_not_modelled_is_told_so_and_gets_no_guess(name, reason):
    with pytest.raises(mmaspec.InputError, match=reason) as caught:
        mmaspec.instructions(name)
    assert "Nearest" not in str(caught.value)


@pytest.mark.parametrize("name", ["H1000", "", "RTX 6000", "MI300X/MI250"])
def test_any_other_name_is_refused_and_never_mapped_to_a_neighbour(name):
    with pytest.raises(mmaspec.InputError, match="not an architecture that mmaspec models"):
        mmaspec.instructions(name)
