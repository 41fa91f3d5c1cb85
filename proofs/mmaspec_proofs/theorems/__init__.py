"""The theorems, a file to each. `definitions` has the words in which they are stated."""

from mmaspec_proofs.theorems.accumulator_width import ACCUMULATOR_WIDTH
from mmaspec_proofs.theorems.correctly_rounded import CORRECTLY_ROUNDED
from mmaspec_proofs.theorems.definition import DEFINITION
from mmaspec_proofs.theorems.equivalence import EQUIVALENCE
from mmaspec_proofs.theorems.error_bound import ERROR_BOUND
from mmaspec_proofs.theorems.ieee_operations import IEEE_OPERATIONS
from mmaspec_proofs.theorems.ieee_rounding import IEEE_ROUNDING
from mmaspec_proofs.theorems.lossless import LOSSLESS
from mmaspec_proofs.theorems.monotonic import MONOTONIC
from mmaspec_proofs.theorems.order import BLOCK_ORDER, CHAIN_ORDER
from mmaspec_proofs.theorems.preconditions import PRECONDITIONS_HOLD
from mmaspec_proofs.theorems.scaling import SCALING
from mmaspec_proofs.theorems.sign_symmetry import SIGN_SYMMETRY
from mmaspec_proofs.theorems.single_product import SINGLE_PRODUCT
from mmaspec_proofs.theorems.special_values import SPECIAL_VALUES
from mmaspec_proofs.theorems.zero_padding import ZERO_PADDING

THEOREMS = {
    theorem.name: theorem
    for theorem in (
        DEFINITION,
        PRECONDITIONS_HOLD,
        IEEE_ROUNDING,
        BLOCK_ORDER,
        CHAIN_ORDER,
        IEEE_OPERATIONS,
        SINGLE_PRODUCT,
        CORRECTLY_ROUNDED,
        LOSSLESS,
        ERROR_BOUND,
        SIGN_SYMMETRY,
        MONOTONIC,
        ZERO_PADDING,
        SCALING,
        ACCUMULATOR_WIDTH,
        SPECIAL_VALUES,
        EQUIVALENCE,
    )
}

TRUSTED = """\
A theorem is about the oracle, not about hardware: how well the oracle matches a GPU is a matter
of evidence. To believe a verdict, you trust these and nothing else:

- **Python and z3.** A second solver, Bitwuzla, confirms a sample of the exported queries.
- **The symbolic integer** (`symbolic.py`), on which the oracle's own source runs. It gives each
  expression an interval, and simplifies what the intervals decide. It is tested against `int`,
  operator by operator and rule by rule.
- **The translation to SMT-LIB** (`smtlib.py`, `solver.py`). Whatever it hides from the solver
  becomes an unknown, which can only make a proof harder.
- **The lemma checker** (`lemmas.py`). A lemma is used only once it is proved for all arguments
  in range, and the solver checks every step that composes lemmas. The hints that make up a proof
  are not trusted. It relies on a statement meaning the same whatever its arguments' intervals:
  only `from_fixed` reads one, to choose a format that is wide enough.
- **The statements**: each claim's formal function, and the definitions in `definitions.py`,
  `float_theory.py` and `enclosures.py`. They speak of exact products through the oracle's
  `decode` and `multiply`, and of rule 3's exact groups through its `sum_group`.

`proved` also means that plain inputs were found that meet the claim's conditions. `refuted`
means that the statement, run on plain integers, is false of the witness. Anything else, such as a
time-out, is `unknown`. Where both sides of a claim are the same expression, or intervals alone
decide it, as in `equivalence` and `accumulator-width`, the solver has nothing left to do.
"""
