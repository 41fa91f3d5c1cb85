"""mmaspec prove."""

import signal
import subprocess
import sys
import time

from command_line import mmaspec_command
from mmaspec_proofs import verdicts
from mmaspec_proofs.answers import cache_file

KEYS = {"theorem", "unit", "expected", "verdict", "reduced", "seconds", "witness"}


def test_json_has_a_line_for_each_instance_from_several_processes():
    run = mmaspec_command(
        "prove", "chain-order", "block-order", "--arch=V100", "--json", "--jobs=2"
    )
    assert run.code == 0 and all(record.keys() >= KEYS for record in run.records)
    verdicts = {(r["theorem"], r["verdict"], r["witness"] is None) for r in run.records}
    assert verdicts == {("block-order", "proved", True), ("chain-order", "refuted", False)}


def test_a_time_out_is_unknown_and_exits_1():
    run = mmaspec_command("prove", "error-bound", "--arch=V100", "--timeout=0.001", "--jobs=1")
    assert run.code == 1 and "unknown" in run.out and "timed out" in run.out


def test_a_custom_unit_is_reported_with_its_witness(tmp_path):
    unit = tmp_path / "mine.toml"
    unit.write_text('a_format = "f16"\nblock_size = 2\nfraction_bits = 26\nrounding = "down"\n')
    run = mmaspec_command("prove", "sign-symmetry", "--arch", unit, "--verbose")
    assert run.code == 0 and "refuted" in run.out and run.out.count(" gives 0x") == 2


def test_nothing_to_prove_is_not_a_success():
    assert mmaspec_command("prove", "single-product", "--arch", "MI100").code == 1


def test_bad_names_exit_2():
    run = mmaspec_command("prove", "monotone")
    assert run.code == 2 and "monotonic" in run.err
    assert mmaspec_command("prove", "--arch", "MI450X").code == 2


def test_list_prints_statements():
    run = mmaspec_command("prove", "--list", "--json", "monotonic")
    assert [record["claim"] for record in run.records] == ["in-c", "in-a-product"]


def test_a_cached_verdict_says_so_and_can_be_refused():
    def cached(*options):
        run = mmaspec_command("prove", "block-order", "--arch=V100", "--json", "--jobs=1", *options)
        assert {record["verdict"] for record in run.records} == {"proved"}
        return {record["cached"] for record in run.records}

    assert cached("--no-cache") == {False} and not cache_file().parent.exists()
    assert cached() == {False}
    assert cached("--timeout=0.001") == {True}
    assert "from cached answers" in mmaspec_command("prove", "block-order", "--arch=V100").out
    assert cached("--no-cache") == {False}
    verdicts.cache_file().unlink()
    assert cached("--timeout=0.001") == {True}  # from the solver's answers
    verdicts.cache_file().unlink()
    cache_file().write_bytes(b"\xff\0" + cache_file().read_bytes().replace(b"\n", b"0\n")[:-1])
    assert cached() == {False}


def test_a_verdict_is_shown_with_its_scope():
    run = mmaspec_command("prove", "special-values", "--arch=V100", "--verbose", "--jobs=1")
    assert "propagation  one block" in run.out and "proved for one block" in run.out
    assert "About one block." in mmaspec_command("prove", "--list", "special-values").out


def test_a_theorem_that_says_nothing_of_a_rule_says_so():
    run = mmaspec_command("prove", "single-product", "--arch=MI100")
    assert "single-product is not stated of these arithmetics: 1 of rule 4, 2 of rule 5" in run.err


def test_no_process_outlives_a_killed_run():
    command = [sys.executable, "-m", "mmaspec_cli", "prove", "monotonic", "--jobs=2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        while not cache_file().exists() and run.poll() is None:  # a worker has its first answer
            time.sleep(0.05)
        run.terminate()
        run.communicate(timeout=60)  # Every process that it started holds the pipe open.
    assert run.returncode == -signal.SIGTERM
