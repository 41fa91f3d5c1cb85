"""mmaspec prove."""

from command_line import mmaspec_command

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
    assert mmaspec_command("prove", "--arch", "MI350X").code == 2


def test_list_prints_statements():
    run = mmaspec_command("prove", "--list", "--json", "monotonic")
    assert [record["claim"] for record in run.records] == ["in-c", "in-a-product"]
