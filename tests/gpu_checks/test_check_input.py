"""mmaspec check with something missing: a GPU, a compiler, or sense in its options."""

import os
import sys
from importlib.metadata import distribution
from pathlib import Path

import pytest

from command_line import mmaspec_command
from gpu_checks.stand_in import StandIn
from mmaspec import custom_unit, instruction, instructions, save_unit
from mmaspec_gpu.compilers import Module, Refusal, amd, build, find_compilers, nvidia
from mmaspec_gpu.kernels import generate

PTXAS_12 = distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
PTXAS_13 = distribution("nvidia-cuda-nvcc").locate_file("nvidia/cu13/bin/ptxas")
TWO_BLOCKS = "tcgen05.mma.sp.cta_group::2.m128n16k128.kind::mxf4.f32.e2m1.e2m1.ue8m0"
COMPILE = ("check", "--compile-only", "--arch")


def test_with_no_gpu_it_says_what_is_missing(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "-1")
    outcome = mmaspec_command("check")
    assert (outcome.code, outcome.out, os.listdir()) == (2, "", [])
    assert all(word in outcome.err for word in ("no GPU", "NVIDIA: ", "AMD: "))


@pytest.mark.parametrize(
    "options, message",
    [
        ("--compile-only", "needs --arch"),
        ("--compile-only --arch sm_107", "not an architecture"),
        ("--compile-only --arch unit.toml", "no kernels"),
        ("--compile-only --arch H100 -o capture.jsonl", "no capture"),
        ("--compile-only --arch A100 --swizzle", "Ampere has neither"),
        ("--compile-only --arch H100 --keep unit.toml", "unit.toml"),
        (
            "--compile-only --arch B200 --instruction " + TWO_BLOCKS,
            "m256n16k128",
        ),
        ("--swizzle --type f16", "its own instruction"),
        ("--swizzle --arch unit.toml", "no custom unit"),
        ("--arch A100", "this GPU is Hopper"),
        ("--arch missing.toml", "missing.toml"),
        ("--arch unit.toml", "no instruction does"),
        ("--instruction wgmma.m64n9k32.f32.e4m3.e4m3", "Nearest"),
        ("--type nvfp4", "no chosen instruction"),
        ("--samples 0", "--samples"),
        ("-o missing/capture.jsonl", "can't write"),
        ("-o .", "can't write"),
    ],
)
def test_bad_options_are_refused_before_any_kernel_runs(plug_in, options, message):
    device = StandIn("Hopper")
    plug_in(device)
    save_unit(custom_unit(a_format="f16", k=2, block_size=2, fraction_bits=20), "unit.toml")
    outcome = mmaspec_command("check", *options.split())
    assert (outcome.code, outcome.out, device.kernels) == (2, "", []) and message in outcome.err


def test_a_folder_that_takes_no_capture_is_refused_before_any_kernel_runs(plug_in, monkeypatch):
    device = StandIn("Hopper")
    plug_in(device)
    allowed = os.access  # Nothing is read-only to root, who may be running the tests.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and allowed(path, mode))
    outcome = mmaspec_command("check")
    assert (outcome.code, device.kernels) == (2, []) and "read-only" in outcome.err


def test_a_form_that_needs_a_newer_compiler_is_reported_as_such(monkeypatch):
    monkeypatch.setenv("MMASPEC_PTXAS", str(PTXAS_12))
    chosen = [f"--instruction={op.name}" for op in instructions("RTX 5090") if "mxf4" in op.name]
    outcome = mmaspec_command(*COMPILE, "RTX 5090", "--json", *chosen)
    (refused,) = [record for record in outcome.records if record["status"] != "assembled"]
    assert (outcome.code, refused["status"]) == (1, "needs-compiler")
    assert refused["instruction"].endswith("scale_vec::4X.f32.e2m1.e2m1.f32.ue8m0")
    assert "older than CUDA 13.1" in refused["detail"]


def test_a_compiler_that_has_dropped_the_target(monkeypatch):
    monkeypatch.setenv("MMASPEC_PTXAS", str(PTXAS_13))
    outcome = mmaspec_command(*COMPILE, "V100")
    assert (
        outcome.code == 1 and "has no sm_70" in outcome.out and "15 needs-compiler" in outcome.out
    )


@pytest.mark.parametrize("path", ["missing", sys.executable])
def test_a_named_compiler_that_is_not_ptxas(monkeypatch, path):
    monkeypatch.setenv("MMASPEC_PTXAS", path)
    outcome = mmaspec_command(*COMPILE, "H100")
    assert outcome.code == 2 and Path(path).name in outcome.err


@pytest.mark.parametrize("arch, remedy", [("H100", ".[cuda]"), ("MI300X", "ziglang")])
def test_with_no_compiler_it_says_which_to_install(monkeypatch, arch, remedy):
    monkeypatch.setattr(nvidia, "_folders", list)
    monkeypatch.setattr(amd, "_HIPRTC", ["missing"])
    monkeypatch.setattr(amd, "find_spec", lambda name: None)
    outcome = mmaspec_command(*COMPILE, arch)
    assert outcome.code == 2 and remedy in outcome.err


@pytest.mark.parametrize(
    "target, good, bad, why",
    [
        ("sm_80", "mma.m8n8k4.f64.f64.f64.f64", ("H100", "wgmma.m64n8k8.f32.tf32.tf32"), "sm_90"),
        ("gfx942", "v_mfma_f32_16x16x16_f16", ("MI100", "v_mfma_f32_16x16x8bf16"), "mfma"),
    ],
)
def test_one_kernel_that_does_not_compile_takes_no_other_with_it(target, good, bad, why):
    programs = [generate(instruction(target, good)), generate(instruction(*bad))]
    built, refused = build(programs, target, find_compilers(target)).values()
    assert isinstance(built, Module) and isinstance(refused, Refusal)
    assert not refused.needs_compiler and why in refused.reason


def test_the_report_includes_pairs_and_says_that_nothing_ran():
    outcome = mmaspec_command(*COMPILE, "B200", "--type", "tf32")
    assert outcome.code == 0 and outcome.out.count("cta_group::2.m256n32") == 2
    assert outcome.out.endswith("13 assembled. No kernel was run.\n")


@pytest.mark.parametrize(
    "name, target", [("A10", "sm_80"), ("SM_86", "sm_86"), ("sm_90", "sm_90a")]
)
def test_a_named_target_is_the_one_compiled_for(name, target):
    outcome = mmaspec_command(*COMPILE, name, "--type", "f64", "--json")
    assert {record["target"] for record in outcome.records} == {target}
