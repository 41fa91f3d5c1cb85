"""How instructions and their arithmetics are named and folded together in tables."""

import re
from collections.abc import Hashable, Iterable
from functools import cache

from mmaspec.arithmetic import Arithmetic
from mmaspec.arithmetic.parameters import Role, parameters_of, values_of
from mmaspec.formats import FORMATS, INTEGER_FORMATS
from mmaspec.units.catalog import established_names, representatives
from mmaspec.units.instruction import Instruction
from spec_pages import gpus
from spec_pages.markup import grouped, instruction_name, listed, signed

_ORDER = [*FORMATS.values(), *INTEGER_FORMATS.values()]
_MEANINGS = {
    "block_size": "the number of products in a block",
    "fraction_bits": "the bits that a term keeps below the largest exponent",
    "exponent_floor": "the least exponent that terms are aligned to",
    "result_bits": "the fraction bits that a block's result keeps",
    "group_size": "the number of products in a group, which is summed first",
    "group_bits": "the bits that a product keeps below its group's largest exponent",
    "sum_bits": "the bits that the products' sum keeps when it meets $c$",
    "normalised_bits": "the bits that the total keeps before the last rounding",
    "lanes": "the number of interleaved sets of products that are summed apart",
    "c_reach": "how far $c$'s exponent may lie below the largest before $c$ is dropped",
    "c_bits": "the bits that are kept below $c$'s exponent",
}


@cache
def established() -> list[Instruction]:
    """One instruction of each form, on the architectures that are not merely taken for others."""
    return [op for arch in established_names() for op in representatives(arch)]


def parameters(rule: Arithmetic) -> dict[str, object]:
    """A rule's parameters, other than its formats and scales."""
    shared = parameters_of(rule, Role.FORMAT, Role.SCALE_BLOCK)
    return {name: getattr(rule, name) for name in parameters_of(rule) if name not in shared}


def show_parameter(value: object) -> str:
    """A parameter's value, which may be a rule in its turn."""
    if isinstance(value, Arithmetic):
        return f"{rule_title(value)} with {show_parameters(value)}"
    return "none" if value is None else signed(value)


def show_parameters(rule: Arithmetic) -> str:
    """All of a rule's parameters on a line, by their letters."""
    parts = []
    for name, value in parameters(rule).items():
        if (letter := parameters_of(rule)[name].letter) and value is not None:
            parts.append(f"${letter} = {value}$")
        elif value is not None:
            shown = show_parameter(value)
            parts.append(f"`{name}`: {shown}" if isinstance(value, Arithmetic) else shown)
    return ", ".join(parts)


def behaviour(op: Instruction) -> Hashable:
    """All that fixes an instruction's arithmetic, apart from L and the formats of A and B."""
    others = parameters(op.arithmetic) | {"block_size": None}
    shown = map(show_parameter, others.values())
    return op.arithmetic.name, op.c_format, op.d_format, scales(op), *shown


def operand_class(op: Instruction) -> str:
    """A's format; but formats that come in every pairing are one class."""
    if op.a_format.integer:
        return f"{op.a_format.width}-bit integers"
    return "narrow" if op.a_format.width <= 8 else op.a_format.name


def operands(ops: Iterable[Instruction]) -> str:
    """The formats of A and B among some instructions."""
    parts = []
    ranked = sorted(ops, key=lambda op: (_ORDER.index(op.a_format), _ORDER.index(op.b_format)))
    for group in grouped(ranked, operand_class).values():
        pairs = dict.fromkeys((op.a_format, op.b_format) for op in group)
        formats = dict.fromkeys(format for pair in pairs for format in pair)
        free = [x for x in formats if all((x, y) in pairs and (y, x) in pairs for y in formats)]
        if len(pairs) == len(formats) ** 2 > 1:
            parts.append(f"any pair of {listed(formats)}")
        elif len(pairs) > 3 and all(a in free or b in free for a, b in pairs):
            parts.append(f"any pair of {listed(formats)} that has {listed(free, ' or ')}")
        else:
            parts += [str(a) if a == b else f"{a} × {b}" for a, b in pairs]
    return listed(parts, "; " if any("," in part for part in parts) else ", ")


def modifier(op: Instruction) -> str:
    """The word of its name that sets it apart from the plain instruction of its types, if any."""
    return "".join(re.findall(r"\b(?:satfinite|clamp|xor|r[zmp])\b", op.form.spelling))


def scales(op: Instruction) -> str:
    """The scales' format and block, if it has scales."""
    return f"{op.scale_format} per {op.scale_block}" if op.scale_format else ""


def results(op: Instruction) -> str:
    """What follows the formats of A and B in a phrase: any scales, and the formats of C and D."""
    scaled = f" with {scales(op)}" if op.scale_format else ""
    addend = f" from an {op.c_format} C" if op.c_format != op.d_format else ""
    modified = f" (`{modifier(op)}`)" if modifier(op) else ""
    return f"{scaled}, into {op.d_format}{addend}{modified}"


def named(op: Instruction) -> str:
    """An instruction's name, and a link to its architecture."""
    return f"{instruction_name(op.name)} on {gpus.link(op.arch)}"


def in_full(op: Instruction) -> str:
    """All that it takes to compute an instruction by its rule."""
    depth = f"$k = {op.k}$" + (f", {op.sparsity} sparse" if op.sparsity else "")
    return f"{operands([op])}{results(op)}; {depth}, {show_parameters(op.arithmetic)}"


def rule_page(rule: Arithmetic | type[Arithmetic]) -> str:
    """The name of a rule's page, which is that of the module that defines it."""
    return rule.__module__.rpartition(".")[2].replace("_", "-")


def page_title(rule: Arithmetic) -> str:
    """The number and name that a rule shares with the others on its page."""
    return f"{rule.number} {rule_page(rule).replace('-', ' ')}"


def rule_link(rule: Arithmetic | type[Arithmetic], text: str, section: str = "") -> str:
    """A link to a rule's page."""
    return f"[{text}](/spec/rules/{rule_page(rule)}.md{section and '#' + section})"


def rule_title(rule: Arithmetic | type[Arithmetic]) -> str:
    """A rule's number and name, as a link that stays on one line."""
    return rule_link(rule, f"{rule.number} {rule.name}".replace("-", " ").replace(" ", "&nbsp;"))


def key(ops: Iterable[Instruction]) -> str:
    """What each letter means among some instructions' parameters, and their inner rules'."""
    rules = list({type(op.arithmetic): op.arithmetic for op in ops}.values())
    rules += [inner for rule in rules for inner in values_of(rule, Role.RULE)]
    lines = {
        name: f"- ${one.letter}$ (`{name}`): {_MEANINGS.get(name, one.phrase.format('so many'))}"
        for rule in rules
        for name, one in parameters_of(rule).items()
        if one.letter
    }
    return "\n".join([":::{container} key", *lines.values(), ":::"])
