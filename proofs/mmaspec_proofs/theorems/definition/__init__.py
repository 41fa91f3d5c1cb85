"""The oracle equals the rules as their pages define them, bit for bit."""

from collections.abc import Callable

from mmaspec.arithmetic import Arithmetic, Operands
from mmaspec.arithmetic.integers import all_
from mmaspec.backends.symbolic import any_operands
from mmaspec_proofs.lemmas import Implication, Lemma, Proof
from mmaspec_proofs.theorems.candidates import edge_operands
from mmaspec_proofs.theorems.claims import Claim, Theorem
from mmaspec_proofs.theorems.definition import rule_pages
from mmaspec_proofs.theorems.definition.chains import (
    any_chain,
    any_instruction,
    at_random,
    chain_is_a_fold,
    first,
    instruction_is_a_fold,
    instruction_lengths,
)
from mmaspec_proofs.theorems.definition.matching import follow
from mmaspec_proofs.theorems.definition.reading import read, same
from mmaspec_proofs.theorems.definitions import exact_terms, result, terms_of


def _both_terms(rule: Arithmetic, x: Operands) -> object:
    block = rule_pages.block_at(rule, x, 0)
    return rule_pages.terms(rule, block), rule_pages.products_and_c(rule, block)


@Lemma
def terms_are_defined(rule: Arithmetic, x: Operands) -> Implication:
    ours = terms_of(rule, x), exact_terms(rule, x)
    return Implication(True, same(read(ours), _both_terms(rule, x)))


@terms_are_defined.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    follow(proof, lambda: _both_terms(rule, x))


@Lemma
def block_is_defined(rule: Arithmetic, x: Operands) -> Implication:
    (defined,) = rule_pages.after_each_block(rule, x)
    return Implication(True, result(rule, x) == defined)


@Lemma
def instruction_is_defined(rule: Arithmetic, x: Operands) -> Implication:
    d = [x.c, *rule_pages.after_each_block(rule, x)]
    parts = (first(rule, x, k) for k in instruction_lengths(rule))
    equal = (
        rule.dot(p.a, p.b, p.c, p.scale_a, p.scale_b) == d[len(p.a) // rule.block_size]
        for p in parts
    )
    return Implication(True, all_(equal))


@block_is_defined.proof
@instruction_is_defined.proof
def _(proof: Proof, rule: Arithmetic, x: Operands) -> None:
    follow(proof, lambda: list(rule_pages.after_each_block(rule, x)))


def _claim(
    name: str, scope: str, lemma: Lemma, length: Callable[[Arithmetic], int], statement: str
) -> Claim:
    return Claim(
        name=name,
        scope=scope,
        statement=statement,
        lemma=lemma,
        inputs=lambda rule: (any_operands(rule, length(rule)),),
        candidates=lambda rule, random: ((x,) for x in edge_operands(rule, random, length(rule))),
        on_arrays=True,
    )


DEFINITION = Theorem(
    "definition",
    "Each rule equals its mathematics",
    (
        _claim(
            "one-block",
            "one block",
            block_is_defined,
            lambda rule: rule.block_size,
            "For all operands, the oracle returns the bits that the formulas on the rule's page "
            "define, the sign of a zero and the bits of a NaN included. The formulas are restated "
            "in code that calls none of the oracle's stages, but reads the same formats and "
            "parameters. No machine checks that this code says what the page says.",
        ),
        _claim(
            "instruction",
            "an instruction of up to 16 products or 2 blocks",
            instruction_is_defined,
            lambda rule: instruction_lengths(rule)[-1],
            "For all operands, the oracle returns the bits that the pages define, block after "
            "block. This is for every k up to 16, or up to twice the shortest k that the block "
            "and the scales allow if that is more.",
        ),
        Claim(
            name="blocks",
            scope="an instruction's order of blocks",
            statement="For all operands, and whatever each block returns, an instruction gives "
            "each block its own products and scales, in ascending order, each result the next "
            "one's c, and the last the instruction's. This is for each k of the claim above, and "
            "for the k of every built-in instruction, counted in stored products if it is sparse.",
            lemma=instruction_is_a_fold,
            inputs=any_instruction,
            candidates=lambda rule, random: at_random(any_instruction(rule), random),
        ),
        Claim(
            name="chain",
            scope="2 instructions, or up to 8 with a last of 1 or k products",
            statement="For all operands, and whatever each instruction returns, a dot product is "
            "padded with +0 and with scales of 1, and its instructions run in ascending order, "
            "each result the next one's c, and the last the chain's. This is for each k of the "
            "claim above: with every length from 0 to 2k, and with 3 to 8 instructions of which "
            "the last has 1 or k products. It says nothing of other lengths, of a sparse "
            "instruction's selection, nor of gemm's orders.",
            lemma=chain_is_a_fold,
            inputs=any_chain,
            candidates=lambda rule, random: at_random(any_chain(rule), random),
        ),
        _claim(
            "terms",
            "one block",
            terms_are_defined,
            lambda rule: rule.block_size,
            "For all operands, the terms from which the other theorems take the exact sum have "
            "the signs, values, exponents and special values that the pages define.",
        ),
    ),
)
