"""The whole of mmaspec check, against the stand-in."""

import signal
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import mmaspec
from command_line import mmaspec_command
from gpu_checks.stand_in import ArithmeticOf, StandIn, uncompiled_runner
from mmaspec import instruction, read_vectors
from mmaspec.conformance.disputes import DISPUTES
from mmaspec.conformance.neighbours import neighbours
from mmaspec.files.vectors import Vector
from mmaspec.search.sampling import KINDS
from mmaspec.units.catalog import architecture
from mmaspec.units.custom import unit_from_parameters
from mmaspec_gpu import DeviceError
from mmaspec_gpu.checks import mismatches, swizzle
from mmaspec_gpu.checks.questions import answer, open_questions
from mmaspec_gpu.checks.selection import select
from mmaspec_gpu.checks.trials import Trial, as_arrays, operands_of, unspecified_outcomes
from mmaspec_gpu.compilers import Module
from mmaspec_gpu.devices.device import Launch
from mmaspec_gpu.devices.isolated import IsolatedDevice
from mmaspec_gpu.kernels import generate

F16 = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
BF16 = "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
FP8 = "wgmma.mma_async.sync.aligned.m64n8k32.f32.e4m3.e4m3"
SPARSE = "mma.sp.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32"


def check(*names, options=(), json=True):
    chosen = [f"--instruction={name}" for name in names]
    return mmaspec_command("check", "--samples=60", *chosen, *options, *["--json"] * json)


def statuses(outcome):
    return [record["status"] for record in outcome.records]


@pytest.fixture(autouse=True)
def few_mismatches_and_iterations(monkeypatch):
    monkeypatch.setattr(mismatches, "MOST_SHRUNK", 2)
    monkeypatch.setattr(swizzle, "ITERATIONS", 3)
    monkeypatch.setattr(swizzle, "_TILES", 1)


@dataclass
class Changed:
    """The instruction with other parameters."""

    parameters: dict

    def __call__(self, op):
        rule = replace(op.arithmetic, **self.parameters)
        return op.with_rule(rule)


@pytest.mark.parametrize(
    "arch, names",
    [
        ("Turing", ("mma.m8n8k128.s32.b1.b1.s32.xor.popc", "wmma.m8n32k16.f16.f32")),
        ("Ampere", ("mma.sp.m16n8k8.f32.tf32.tf32.f32", "mma.sp.m16n8k64.s32.s4.u4.s32")),
        ("CDNA4", ("v_mfma_f32_32x32x16_fp8_bf8",)),
        ("RDNA3", ("v_wmma_bf16_16x16x16_bf16", "v_wmma_i32_16x16x16_iu4 neg_lo:[0,1,0] clamp")),
        ("Hopper", (FP8, "wgmma.sp.m64n16k32.f16.f16.f16", "mma.m16n8k4.f64.f64.f64.f64")),
        ("Blackwell", ("tcgen05.mma.m128n8k64.kind::mxf4nvf4.block16.f32.e2m1.e2m1.ue4m3",)),
        ("Blackwell", ("tcgen05.mma.cta_group::2.m256n32k16.kind::f16.f32.f16.f16",)),
        ("CDNA3", ("v_mfma_f32_16x16x32_fp8_bf8", "v_mfma_f32_4x4x4_16b_f16")),
    ],
)
def test_a_device_that_is_right_passes_and_its_capture_replays(plug_in, arch, names):
    plug_in(StandIn(arch))
    outcome = check(*names)
    assert outcome.code == 0 and statuses(outcome) == ["pass"] * len(names)
    for record in outcome.records:
        assert {"conformance", *KINDS, "tiles"} <= record["stages"].keys()
        assert record["stages"]["normal"] == {"results": 60, "mismatches": 0}
    (capture,) = Path().glob("capture-*.jsonl")
    assert mmaspec_command("verify", capture).code == 0
    for vector in read_vectors(capture):
        assert vector.extra.keys() >= {"device", "driver", "compiler", "target", "mmaspec", "stage"}
        assert vector.extra["origin"] == "stand-in"


def test_a_whole_check_gives_twins_fewer_samples_and_says_what_is_assumed(plug_in):
    plug_in(StandIn("Turing"))
    outcome = check(options=["--type=s8"])
    assert outcome.code == 0 and "on Turing it is assumed" in outcome.err
    assert ["assumed" in record for record in outcome.records] == [False, True]
    plug_in(StandIn("Volta"))
    records = check(options=["--type=f16"]).records
    samples = {r["instruction"].split("col.")[1]: r["stages"]["edge"]["results"] for r in records}
    assert (samples["m16n16k16.f32.f32"], samples["m32n8k16.f32.f32"]) == (60, 6)


@pytest.mark.parametrize("arch, target", [("DGX Spark", "sm_121"), ("Thor", "sm_101")])
def test_a_check_of_an_assumed_gpu_says_so(plug_in, arch, target):
    plug_in(StandIn(arch, target=target))
    outcome = check(F16, json=False)
    assert outcome.code == 0 and f"on {arch} it is assumed" in outcome.err
    assert "Blackwell, whose opcodes it has: 1 pass" in outcome.out


def test_rdna3_with_other_arithmetic_is_a_mismatch_and_with_another_layout_a_fault(plug_in):
    name = "v_wmma_bf16_16x16x16_bf16"
    plug_in(StandIn("RDNA3", arithmetic=ArithmeticOf("RDNA4")))
    (record,) = check(name).records
    assert record["status"] == "mismatch" and f"RDNA4 {name}" in record["fitting"]
    plug_in(StandIn("RDNA3", fault="swapped-rows"))
    assert statuses(check(name)) == ["harness-fault"]


@pytest.mark.parametrize(
    "arch, name, count",
    [("MI300X", "v_smfmac_f32_16x16x32_f16", 16), ("H100", SPARSE, 12)],
)
def test_sparse_trials_make_every_selection_and_their_capture_replays(plug_in, arch, name, count):
    plug_in(StandIn(architecture(arch).name))
    assert check(name, options=["-o", "capture.jsonl"]).code == 0
    vectors = [x for x in read_vectors("capture.jsonl") if x.extra["stage"] in KINDS]
    pairs = {(x.selected[i] % 4, x.selected[i + 1] % 4) for x in vectors for i in range(0, 16, 2)}
    assert len(pairs) == count
    finite = [x for x in vectors if x.extra["stage"] == "normal" and x.d & 0x7F800000 != 0x7F800000]
    assert any(0x7E00 in x.b for x in finite)
    assert mmaspec_command("verify", "capture.jsonl").code == 0


@pytest.mark.parametrize("fault", ["sorted-indices", "reads-unselected"])
def test_a_device_that_selects_otherwise_is_a_mismatch_that_keeps_its_selection(plug_in, fault):
    plug_in(StandIn("Hopper", fault=fault))
    (record,) = check(SPARSE).records
    assert record["status"] == "mismatch" and not record["stages"]["conformance"]["mismatches"]
    for mismatch in record["mismatches"]:
        vector = Vector.from_record(mismatch)
        assert mismatch["repeats"] and vector.d != vector.expected()
        assert sum(map(bool, vector.a)) <= 2 and "selected" in mismatch["explanation"]
        assert (0x7E00 in vector.b) == (fault == "reads-unselected")


def test_a_device_that_ignores_the_indices_is_a_fault_of_the_harness(plug_in):
    plug_in(StandIn("Hopper", fault="first-columns"))
    assert statuses(check(SPARSE)) == ["harness-fault"]


@pytest.mark.parametrize(
    "target, archs",
    [("gfx1170", {"RDNA3"}), ("gfx1250", {"RDNA4"}), ("gfx960", {"CDNA2", "CDNA3", "CDNA4"})],
)
def test_an_unmodelled_amd_gpu_is_given_the_instructions_of_its_generation(target, archs):
    subjects = select(target, None, (), None)
    assert {subject.op.arch for subject in subjects} == archs
    assert not any(subject.modelled for subject in subjects)


def test_another_architectures_arithmetic_is_reported_shrunk_and_explained(plug_in):
    plug_in(StandIn("Hopper", arithmetic=ArithmeticOf("Ampere")))
    outcome = check(F16, options=["-o", "capture.jsonl"])
    (record,) = outcome.records
    assert (outcome.code, record["status"]) == (1, "mismatch") and record["mismatches"]
    assert f"Ampere {F16}" in record["fitting"] and "Hopper" not in record["detail"]
    for mismatch in record["mismatches"]:
        vector = Vector.from_record(mismatch)
        ampere = instruction("Ampere", F16).reference(vector.a, vector.b, vector.c)
        assert vector.d == ampere != int(mismatch["expected"], 16) == vector.expected()
        assert sum(map(bool, vector.a)) <= 3 and "align" in mismatch["explanation"]
    replay = mmaspec_command("verify", "capture.jsonl")
    assert replay.code == 1 and mmaspec_command("verify", "capture.jsonl", "--arch=A100").code == 0


def test_the_printed_report(plug_in):
    plug_in(StandIn("Hopper", arithmetic=Changed({"fraction_bits": 26})))
    outcome = check(BF16, json=False)
    assert outcome.code == 1 and f"Mismatch in {BF16}" in outcome.out
    assert "gives the device's result: fraction_bits=26" in outcome.out
    assert "which agrees with the specification" in outcome.out
    assert (
        outcome.out.splitlines()[-1].endswith(": 1 mismatch.") and "mmaspec verify" in outcome.err
    )


@pytest.mark.parametrize("fault", ["swapped-rows", "unwritten", "error"])
def test_a_fault_of_the_harness_is_never_one_of_arithmetic(plug_in, fault):
    plug_in(StandIn("Hopper", fault=fault, faulty="wgmma"))
    outcome = check(FP8, F16, options=["-o", "capture.jsonl"])
    assert outcome.code == 1 and statuses(outcome) == ["harness-fault", "pass"]
    assert not outcome.records[0].keys() & {"stages", "mismatches"}
    assert {vector.op.name for vector in read_vectors("capture.jsonl")} == {F16}


def test_a_crash_loses_no_other_result(plug_in):
    plug_in(StandIn("Hopper", fault="crash", faulty="wgmma"), isolated=True)
    outcome = check(FP8, F16)
    assert outcome.code == 1 and statuses(outcome) == ["harness-fault", "pass"]
    assert "died" in outcome.records[0]["detail"]


def test_a_kernel_that_hangs_is_given_up():
    program = generate(instruction("H100", F16))
    with IsolatedDevice(StandIn("Hopper", fault="hang")) as device:
        handle = device.load(Module(None, program.source, b""), program.entry)
        device._patience = 0.2
        with pytest.raises(DeviceError, match=r"did not answer in 0\.2 s"):
            device.run(handle, Launch(32, [], 0, 0))


def press_control_c():
    raise KeyboardInterrupt


def reach_a_time_limit():
    assert callable(signal.getsignal(signal.SIGTERM)), "the signal would end the tests"
    signal.raise_signal(signal.SIGTERM)


@pytest.mark.parametrize("interrupt, code", [(press_control_c, 130), (reach_a_time_limit, 143)])
def test_an_interrupted_check_keeps_its_capture(plug_in, interrupt, code):
    def interrupt_at_bf16(op):
        if op.name == BF16:
            interrupt()
        return op

    plug_in(StandIn("Hopper", arithmetic=interrupt_at_bf16))
    assert check(F16, BF16, options=["-o", "capture.jsonl"]).code == code
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert {vector.op.name for vector in read_vectors("capture.jsonl")} == {F16}


def test_the_same_seed_gives_the_same_capture(plug_in):
    plug_in(StandIn("Hopper"))
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        check(F16, options=["-o", name, "--seed", seed])
    assert Path("first").read_text() == Path("again").read_text() != Path("other").read_text()


def test_a_mismatch_that_does_not_come_again_says_so():
    op = instruction("H100", F16)
    operands = as_arrays(op, [op.operands([0x3C00], [0x3C00], 0)])
    (found,) = mismatches.shrink_mismatches(
        uncompiled_runner(op), [Trial("normal", op, operands, operands[2])]
    )
    assert not found.repeats and found.vector.d == 0


@pytest.mark.parametrize("dispute", DISPUTES, ids=lambda dispute: dispute.name)
def test_an_open_question_is_put_and_its_answer_read(dispute):
    op = dispute.op
    assert dispute in open_questions(op)
    other = next(one.op for one in neighbours(op) if one.name == dispute.neighbour)
    results = dispute.ours, other.reference(dispute.a, dispute.b, dispute.c), 0x1234
    sides = [answer(dispute, d).agrees_with for d in results]
    assert sides == ["the specification", "the other model", "neither model"]


def test_a_device_that_sides_with_the_other_model(plug_in):
    plug_in(StandIn("CDNA2", arithmetic=Changed({"block_size": 4})))
    (record,) = check("v_mfma_f32_16x16x8bf16").records
    (question,) = record["open_questions"]
    assert (question["d"], question["agrees_with"]) == ("0x4b800001", "the other model")


def test_unspecified_bits_are_reported_and_are_no_mismatch():
    op = instruction("MI100", "v_mfma_f32_16x16x16f16")
    given = [(0x7E00, 0xFFC00123), (0x7E00, 0xFFC00123), (0, 0x80000000), (0, 0)]
    operands = as_arrays(op, [operands_of(Vector(op, [a], [0], 0, d), op) for a, d in given])
    trial = Trial(
        "special", op, operands, as_arrays(op, [op.operands([], [], d) for _, d in given])[2]
    )
    assert not len(trial.wrong)
    assert unspecified_outcomes([trial]) == {
        "nan-bits": {"0xffc00123": 2},
        "zero-sign": {"the other sign": 1, "as in IEEE 754": 1},
    }


def test_an_unmodelled_gpu_runs_what_assembles_and_never_passes(plug_in):
    plug_in(StandIn("Blackwell", target="sm_107"))
    outcome = check(options=["--type=tf32", "-o", "capture.jsonl"])
    found = {record["instruction"].split(".m")[0]: record for record in outcome.records}
    assert outcome.code == 1 and set(statuses(outcome)) == {
        "unmodelled",
        "not-assembled",
    }
    assert found["wgmma"]["status"] == "not-assembled" and "sm_107a" in found["wgmma"]["detail"]
    assert "Blackwell" in found["tcgen05"]["detail"] + found["wmma"]["detail"]
    assert all(vector.extra["unmodelled"] for vector in read_vectors("capture.jsonl"))


def test_a_new_arithmetic_is_characterised_and_then_checked_as_a_custom_unit(plug_in):
    plug_in(StandIn("Blackwell", target="sm_107", arithmetic=Changed({"fraction_bits": 27})))
    (record,) = check(F16).records
    assert (record["status"], record["unit"]["fraction_bits"]) == ("unmodelled", 27)
    mmaspec.save_unit(unit_from_parameters(record["unit"]), "unit.toml")
    assert statuses(check(options=["--arch=unit.toml"])) == ["pass"]
    assert statuses(check(F16, options=["--arch=B200"])) == ["mismatch"]


def test_a_gpu_for_which_nothing_assembles(plug_in):
    plug_in(StandIn("Volta", target="sm_61"))
    outcome = check(F16)
    assert outcome.code == 2 and "no kernel could be built for sm_61" in outcome.err


def test_a_compiler_that_is_too_new_for_the_driver_is_not_used(plug_in):
    plug_in(StandIn("RTX Blackwell", cuda_major=12))
    outcome = check("mma.m16n8k64.kind::mxf4nvf4.scale_vec::4X.f32.e2m1.e2m1.f32.ue8m0", F16)
    assert outcome.code == 1 and statuses(outcome) == ["needs-compiler", "pass"]
    assert "needs a driver for CUDA 13" in outcome.records[0]["detail"]


@pytest.mark.parametrize("arch, start", [("Hopper", "wgmma"), ("Blackwell", "tcgen05.mma.ws")])
def test_the_four_swizzles_agree_and_are_timed(plug_in, arch, start):
    plug_in(StandIn(arch))
    outcome = mmaspec_command("check", "--swizzle", "--json", "-o", "capture.jsonl")
    assert outcome.code == 0 and statuses(outcome) == ["pass"] * 4
    assert [record["swizzle"] for record in outcome.records] == ["none", "32B", "64B", "128B"]
    for record in outcome.records:
        assert record["instruction"].startswith(start) and "m64n64k32" in record["instruction"]
        assert 4 < record["cycles_per_iteration"] < 20  # The stand-in takes a cycle an instruction.
    assert {len(vector.a) for vector in read_vectors("capture.jsonl")} == {128}


def test_a_swizzle_that_the_device_does_not_follow_is_a_fault_of_the_harness(plug_in):
    plug_in(StandIn("Hopper", fault="unswizzled", faulty="64B"))
    outcome = mmaspec_command("check", "--swizzle", "--json")
    assert outcome.code == 1 and statuses(outcome) == ["pass", "pass", "harness-fault", "pass"]


def test_swizzles_whose_bits_differ_are_a_mismatch(plug_in):
    plug_in(StandIn("Hopper", fault="swapped-rows", faulty="128B_4_3"))
    outcome = mmaspec_command("check", "--swizzle")
    (row,) = [line for line in outcome.out.splitlines() if " 128B " in line]
    assert outcome.code == 1 and "mismatch" in row and "differ from those of none" in row
