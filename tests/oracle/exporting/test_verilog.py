"""The exported SystemVerilog and the generated bench, through Icarus Verilog and yosys."""

import pytest

import mmaspec
from command_line import mmaspec_command
from exported import needs, run, simulated
from mmaspec.conformance.shipped import distinct_instructions

pytestmark = needs("iverilog", "vvp", "yosys")

SMALLEST_FIRST = sorted(distinct_instructions(), key=lambda op: op.k)
ONE_OF_EACH_RULE = {op.arithmetic.name: op for op in reversed(SMALLEST_FIRST)}
ONE_OF_EACH_RULE["sparse"] = mmaspec.instruction("RDNA4", "v_swmmac_i32_16x16x32_iu4 clamp")

# Four products of bytes, as a designer might write them. LIMIT should be 2147483647.
BY_HAND = """
module mine(input [31:0] a, input [31:0] b, input signed [31:0] c, output reg [31:0] d);
    reg signed [33:0] sum;
    integer i;
    always @* begin
        sum = c;
        for (i = 0; i < 4; i = i + 1) sum = sum + $signed(a[8 * i +: 8]) * $signed(b[8 * i +: 8]);
        d = sum > LIMIT ? LIMIT : sum < -34'sd2147483648 ? 32'h80000000 : sum[31:0];
    end
endmodule
"""


@pytest.mark.parametrize("rule", ONE_OF_EACH_RULE)
def test_the_module_of_each_rule_passes_the_generated_bench(tmp_path, rule):
    op = ONE_OF_EACH_RULE[rule]
    unit = [op.arch, "--instruction", op.name]
    assert mmaspec_command("export", *unit, "-o", tmp_path / "dot.sv").code == 0
    made = mmaspec_command("vectors", *unit, "--testbench", "-o", tmp_path / "bench.sv")
    done = simulated(tmp_path, "bench.sv", "dot.sv")
    assert done.returncode == 0, done.stdout
    assert f"PASS: {made.err.split(' vectors')[0].split()[-1]} vectors" in done.stdout


def test_yosys_synthesises_a_module_without_a_latch_or_a_register(tmp_path):
    unit = mmaspec.custom_unit(a_format="e4m3", d_format="bf16", block_size=2, fraction_bits=10)
    (tmp_path / "dot.sv").write_text(mmaspec.export(unit, "systemverilog"))
    script = "read_verilog -sv dot.sv; synth -flatten -noabc -top dot; check -assert; "
    script += "select -assert-none t:*DFF* t:*LATCH*; "
    # 1.5 × 2 + 1 × 1 + 1 is 5, in the gates.
    script += "sat -set a 16'h383c -set b 16'h3840 -set c 16'h3f80 -prove d 16'h40a0 -verify"
    done = run("yosys", "-q", "-p", script, folder=tmp_path, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_a_hand_written_module_with_one_fault_fails_and_the_bench_names_the_case(tmp_path):
    mmaspec.save_unit(
        mmaspec.custom_unit("saturating-sum", a_format="s8", block_size=4), tmp_path / "u.toml"
    )
    options = ["--testbench", "--name", "mine", "--random", 200, "-o", tmp_path / "bench.sv"]
    assert mmaspec_command("vectors", tmp_path / "u.toml", *options).code == 0
    (tmp_path / "mine.sv").write_text(BY_HAND.replace("LIMIT", "34'sd2147483647"))
    assert simulated(tmp_path, "bench.sv", "mine.sv").returncode == 0
    (tmp_path / "mine.sv").write_text(BY_HAND.replace("LIMIT", "34'sd2147483646"))
    done = simulated(tmp_path, "bench.sv", "mine.sv")
    assert done.returncode != 0 and "PASS" not in done.stdout
    assert "(0*0 + max): got 7ffffffe, expected 7fffffff" in done.stdout


@pytest.mark.parametrize(
    ("result", "passes"), [("32'hffc00001", True), ("32'hx", False), ("32'h7f800000", False)]
)
def test_the_bench_takes_any_nan_where_its_bits_are_unspecified(tmp_path, result, passes):
    unit = ["MI100", "--instruction", "v_mfma_f32_4x4x1f32"]
    mmaspec_command("export", *unit, "--name", "golden", "-o", tmp_path / "golden.sv")
    mmaspec_command("vectors", *unit, "--testbench", "-o", tmp_path / "bench.sv")
    (tmp_path / "dot.sv").write_text(
        "module dot(input [31:0] a, b, c, output [31:0] d); wire [31:0] e; golden g(a, b, c, e);"
        f"assign d = e == 32'h7fc00000 ? {result} : e; endmodule"
    )
    assert (simulated(tmp_path, "bench.sv", "dot.sv", "golden.sv").returncode == 0) == passes
