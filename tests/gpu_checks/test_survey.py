"""make gpu, against the stand-in."""

import gzip
import json
import os
import pickle
import subprocess
import sys
import tarfile
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import mmaspec
from command_line import mmaspec_command
from gpu_checks.stand_in import ArithmeticOf, StandIn
from gpu_checks.surveyed import report_and_then
from mmaspec.conformance.disputes import DISPUTES
from mmaspec.units.catalog import architecture, representatives
from mmaspec_gpu.checks import mismatches
from mmaspec_gpu.checks.bench import Bench
from mmaspec_gpu.checks.selection import select
from mmaspec_gpu.survey import archive, instructions, orders, simulating
from mmaspec_gpu.survey.plan import PARTS, Plan
from mmaspec_gpu.survey.pool import Pool, _next
from mmaspec_gpu.survey.tasks import CAPTURE, DUMP, MISMATCHES, REPORT, Desk, Task

ROOT = Path(__file__).parents[2]
TF32 = "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"


def make_gpu(folder, options, *, out_from_environment=False, **stand_in):
    """Start it on a Python with no z3, torch or mmasim, and where mmaspec is not installed."""
    site = folder / "site"
    site.mkdir()
    (site / "sitecustomize.py").write_text(
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['z3', 'torch', 'mmasim', 'threadpoolctl', 'bs4']))\n"
        "own = [x for x in sys.path if x.endswith(('/oracle', '/gpu_checks', '/cli', '/proofs'))]\n"
        "given = __import__('os').environ['PYTHONPATH'].split(':')\n"
        "sys.path[:] = [x for x in sys.path if x not in own or x in given]\n"
    )
    out = {"OUT": str(folder / "my results")}
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    environment |= {"STAND_IN": json.dumps(stand_in), "PYTHONPATH": f"{site}:{ROOT / 'tests'}"}
    variables = {
        "PYTHON": f"{sys.executable} -m gpu_checks.surveyed",
        "VENV": folder / "venv",
        "GPU_OPTIONS": f"--jobs 1 --samples 60 --type tf32 {options}",
    }
    (environment if out_from_environment else variables).update(out)
    command = ["make", "-s", "gpu", *(f"{name}={value}" for name, value in variables.items())]
    return subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True)


def what_is_left(folder):
    """The summary, the report's lines, and the archive's unpacked folder."""
    packed, summary = sorted((folder / "my results").iterdir())
    assert packed.name == summary.stem + ".tar.gz" and not (folder / "venv").exists()
    with tarfile.open(packed) as opened:
        opened.extractall(folder, filter="data")
    top = folder / summary.stem
    assert (top / "summary.txt").read_text() == summary.read_text()
    lines = (top / "report.jsonl").read_text().splitlines()
    return summary.read_text(), list(map(json.loads, lines)), top


def test_make_gpu_passes_and_its_capture_replays(tmp_path):
    with make_gpu(tmp_path, "", out_from_environment=True, arch="Hopper") as make:
        printed = make.stdout.read()
    summary, records, top = what_is_left(tmp_path)
    assert (make.returncode, printed) == (0, summary)
    statuses = {part: {x["status"] for x in records if part in x["parts"]} for part in PARTS}
    assert statuses == dict.fromkeys(PARTS, frozenset(["pass"])) | {
        "orders": {"skipped"},
        "benchmark": {"measured", "skipped"},
    }
    for said in ("mmasim is not installed", "origin: stand-in", "0x7f800000, as in the spec"):
        assert said in summary
    ran = {x["instruction"] for x in records if "instruction" in x}
    assert "wgmma.mma_async.sync.aligned.m64n256k8.f32.tf32.tf32" in ran
    assert {vector.op.name for vector in mmaspec.read_vectors(top / CAPTURE)} == ran
    assert mmaspec_command("verify", top / CAPTURE).code == 0
    assert (top / "kernels" / f"{TF32}.ptx").exists() and not (top / MISMATCHES).exists()


def test_a_mismatch_outlives_a_crash_and_a_sigterm_in_its_diagnosis(tmp_path):
    flag, faults = tmp_path / "diagnosing", {"wrong": TF32, "stuck": TF32, "crash": "wgmma"}
    with make_gpu(tmp_path, "questions benchmark", arch="Hopper", flag=str(flag), **faults) as make:
        while not flag.exists() and make.poll() is None:
            time.sleep(0.05)
        make.terminate()
        make.stdout.read()
    summary, records, top = what_is_left(tmp_path)
    statuses = {x["task"]: x["status"] for x in records}
    assert make.returncode and statuses.pop(TF32) == "mismatch"
    assert statuses.pop(f"diagnosis of {TF32}") == statuses.pop("benchmark") == "not-reached"
    assert {(x.startswith("wgmma"), status) for x, status in statuses.items()} == {
        (True, "harness-fault"),
        (False, "pass"),
    }
    assert "SIGTERM came while it ran" in summary and "  specification  0x" in summary
    replayed = [mmaspec_command("verify", top / x, "--json") for x in (MISMATCHES, CAPTURE)]
    wrong, whole = (outcome.records[-1] for outcome in replayed)
    assert 0 < wrong["vectors"] == wrong["mismatches"] == whole["mismatches"] < whole["vectors"]
    assert mmaspec_command("verify", top / MISMATCHES, "--arch=A100").code == 0


def test_a_diagnosis_is_a_later_task_that_adds_to_the_verdicts_files(tmp_path, monkeypatch):
    monkeypatch.setattr(mismatches, "MOST_SHRUNK", 1)
    desk = Desk(None, tmp_path)
    desk.bench = Bench("sm_90", StandIn("Hopper", arithmetic=ArithmeticOf("Ampere")))
    (task,) = instructions.form_tasks(select("sm_90", None, [TF32], None), 60, 0)
    sequel = pickle.loads(pickle.dumps(task.run(desk)))
    found = mmaspec.read_vectors(tmp_path / MISMATCHES)
    assert sequel.folder == task.folder and sequel.run(desk) is None
    *again, small = mmaspec.read_vectors(tmp_path / MISMATCHES)
    assert again == found and small.extra["stage"] == "shrunk" and "kernel" not in small.extra
    (record,) = json.loads((tmp_path / REPORT).read_text())
    assert record["status"] == "mismatch" and f"Ampere {TF32}" in record["fitting"]


def test_on_an_h100_the_plan_has_every_form_guess_question_and_rule():
    plan = Plan(parts=PARTS, device=0, type=None, samples=1, seed=0)
    (first, _), (tasks, _), (last, end) = plan.phases("sm_90")
    assert ([x.name for x in first + last], end) == (["swizzles", "benchmark"], 1)
    assert len({task.folder.lower() for task in tasks}) == len(tasks)
    names = {part: {x.name for x in tasks if part in x.parts} for part in PARTS}
    forms = representatives("H100")
    assert names["check"] == {op.name for op in forms}
    assert names["assumed"] == {op.name for op in forms if op.evidence.level.value == "assumed"}
    assert names["questions"] >= {x.op.name for x in DISPUTES if x.arch == "Hopper"}
    assert names["wide"] >= {op.name for op in mmaspec.instructions("H100") if op.n == 256}
    units = [x.run.args[0] for x in tasks if "simulation" in x.parts]
    assert {type(op.arithmetic) for op in units} == {
        type(op.arithmetic) for op in representatives()
    }


def test_a_task_that_dies_raises_or_hangs_loses_neither_its_report_nor_another_task(tmp_path):
    limits = {"die": 120, "raise": 120, "end": 120, "hang": 0.3}
    tasks = [Task(x, ("part",), partial(report_and_then, x), limit) for x, limit in limits.items()]
    endings = Pool(None, tmp_path, 1).run(tasks, time.monotonic() + 600)
    assert [(x.status, x.detail) for x in endings] == [
        ("failed", "its process died"),
        ("failed", "KeyError: 'planted'"),
        (None, ""),
        ("failed", "it did not end in 0.3 s"),
    ]
    assert all((tmp_path / name / REPORT).exists() for name in ("die", "raise", "end"))
    assert "Traceback" in (tmp_path / "raise" / "log.txt").read_text()
    late = Pool(None, tmp_path, 1).run([tasks[-1], tasks[0]], time.monotonic() + 0.1)
    assert [x.status for x in late] == ["not-reached"] * 2


def test_a_part_whose_tasks_hang_does_not_take_every_process():
    slow, slower, quick = (Task(part, (part,), print) for part in ("slow", "slow", "quick"))
    assert (_next([slower, quick], [slow]), _next([slower, quick], [])) == (quick, slower)


def test_an_archive_keeps_its_limit_and_every_mismatch(tmp_path):
    random, folders = np.random.default_rng(0), [tmp_path / name for name in "abcd"]
    for folder in folders:
        folder.mkdir()
        for name in (MISMATCHES, CAPTURE, DUMP):
            (folder / name).write_bytes(gzip.compress(folder.name.encode() + random.bytes(9999)))
    for room, kept in ((200_000, 8), (65_000, 2), (1000, 0)):
        contents = archive.Contents(folders, b"{}", room)
        archive.write_archive(tmp_path / "all.tar.gz", "top", contents.members)
        assert (tmp_path / "all.tar.gz").stat().st_size < room or not kept
        assert gzip.decompress(contents.members[MISMATCHES])[::10_000] == b"abcd"
        assert gzip.decompress(contents.members.get(CAPTURE, b""))[::10_000] == b"abcd"[:kept]
        assert contents.left_out.total() == 8 - kept


def test_a_simulation_with_other_bits_is_a_mismatch(tmp_path, monkeypatch):
    def one_bit_off(**arguments):
        D = mmaspec.gemm(**{x: value for x, value in arguments.items() if x != "device"})
        D.view(np.uint32)[1, 2] ^= 1
        return D

    monkeypatch.setattr(simulating, "gemm", one_bit_off)
    monkeypatch.setattr(simulating, "SIDE", 3)
    next(simulating.simulation_tasks(0, 0)).run(Desk(None, tmp_path))
    (record,) = json.loads((tmp_path / REPORT).read_text())
    assert record["status"] == "mismatch" and "normal operands D[1, 2]" in record["detail"]


@pytest.mark.parametrize("name", ["torch.matmul bf16 16x16x256", "torch._scaled_mm e4m3 16x16x256"])
def test_the_order_of_torchs_products_is_found_and_their_dump_saved(tmp_path, monkeypatch, name):
    order = "slices=2,grain=64"
    pytest.importorskip("torch")
    monkeypatch.setattr(orders, "SHAPES", [(16, 16, 256)])
    monkeypatch.setattr(orders, "_MOST_FITS", 1)
    (task,) = [x for x in orders.order_tasks(architecture("H100"), "cpu", 0) if x.name == name]
    with import_module("mmaspec.torch").emulate("H100", order=order):
        task.run(Desk(None, tmp_path))
    (record,) = json.loads((tmp_path / REPORT).read_text())
    assert (record["status"], record["fits"][0]["order"]) == ("found", order)
    A, B, D = np.load(tmp_path / DUMP).values()
    type, output = (name.split()[1], "f32" if D.dtype == np.float32 else "bf16")
    again = mmaspec.gemm(A, B, arch="H100", type=type, order=order, output_type=output)
    assert again.tobytes() == D.tobytes()
