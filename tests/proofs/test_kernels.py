"""The theorem `kernels`: its reading of LLVM is the processor's, and it finds a real fault."""

import numpy as np
import pytest

import mmaspec
from command_line import mmaspec_command
from kernel_checks import as_batch, edge_cases
from mmaspec.backends.lanes import FLOAT32, MASK
from mmaspec.fast.generated import storage
from mmaspec.fast.vector.kernel import attempt
from mmaspec.fast.vector.nvidia import AlignedStep
from mmaspec_proofs.theorems.kernels.machine import Machine
from mmaspec_proofs.theorems.kernels.statements import plans, products_of
from planting import plant

UNITS = [
    mmaspec.default_instruction("H100", "bf16"),
    mmaspec.default_instruction("V100", "f16", accumulator="f16"),
    mmaspec.default_instruction("B200", "mxfp8"),
    mmaspec.instruction("MI300X", "v_mfma_f32_32x32x16_fp8_bf8"),
]


def translated(plan, op, row):
    """The result and the doubt of one instruction, by the translation on plain ints."""
    machine, x = Machine(), op.operands(*row)
    products, c = (
        products_of(machine, plan, op.arithmetic, x),
        machine.lanes(x.c, storage(op.c_format)),
    )
    total = machine.lanes(machine[plan.step.add(products, plan.start(c))], FLOAT32)
    marked = machine.lanes(any(one.marked for pair in products.pairs for one in pair), MASK)
    d, doubt = plan.finish(c, total, marked)
    return None if machine[doubt] else machine[d] % (1 << op.d_format.width)


@pytest.mark.parametrize("op", UNITS, ids=lambda op: op.name)
def test_the_translation_gives_what_the_compiled_kernel_gives(op):
    rows = [operand[:24] for operand in edge_cases(op)[0]]
    for plan in plans(op.arithmetic):
        D, doubts = attempt(plan, as_batch(*rows))
        ran = [None if at in doubts else int(d) for at, d in enumerate(np.ravel(D))]
        each = zip(*(operand.tolist() for operand in rows), strict=True)
        assert [translated(plan, op, row) for row in each] == ran
        assert 0 < ran.count(None) < len(ran)


def test_an_instruction_that_is_not_translated_is_refused():
    machine = Machine()
    with pytest.raises(NotImplementedError, match="trunc"):
        machine.lanes(0, FLOAT32).call("trunc")


def test_a_sum_that_wraps_to_the_least_integer_is_found(monkeypatch, tmp_path):
    hopper = mmaspec.default_instruction("H100", "f16")
    mmaspec.save_unit(hopper, tmp_path / "unit.toml")
    plant(monkeypatch, AlignedStep.block, "abs(total).above_unsigned(", "abs(total) > (")
    run = mmaspec_command(
        "prove", "kernels", "--arch", tmp_path / "unit.toml", "--json", "--jobs=1"
    )
    (step,) = (record for record in run.records if record["claim"] == "step")
    assert step["verdict"] == "refuted"
    assert abs(np.uint32(int(step["witness"]["d"], 16)).view(np.float32)) == 64
