"""The theorems, a file to each. `definitions` has the words in which they are stated."""

from mmaspec_proofs.theorems.accumulator_width import ACCUMULATOR_WIDTH
from mmaspec_proofs.theorems.correctly_rounded import CORRECTLY_ROUNDED
from mmaspec_proofs.theorems.definition import DEFINITION
from mmaspec_proofs.theorems.equivalence import EQUIVALENCE
from mmaspec_proofs.theorems.error_bound import ERROR_BOUND
from mmaspec_proofs.theorems.ieee_operations import IEEE_OPERATIONS
from mmaspec_proofs.theorems.ieee_rounding import IEEE_ROUNDING
from mmaspec_proofs.theorems.kernels import KERNELS
from mmaspec_proofs.theorems.lossless import LOSSLESS
from mmaspec_proofs.theorems.monotonic import MONOTONIC
from mmaspec_proofs.theorems.order import BLOCK_ORDER, CHAIN_ORDER
from mmaspec_proofs.theorems.preconditions import PRECONDITIONS_HOLD
from mmaspec_proofs.theorems.product_bound import PRODUCT_BOUND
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
        PRODUCT_BOUND,
        SIGN_SYMMETRY,
        MONOTONIC,
        ZERO_PADDING,
        SCALING,
        ACCUMULATOR_WIDTH,
        SPECIAL_VALUES,
        EQUIVALENCE,
        KERNELS,
    )
}
