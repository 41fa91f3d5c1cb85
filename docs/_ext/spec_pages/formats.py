"""The tables and the drawing of the formats."""

from mmaspec.formats import FORMATS, INTEGER_FORMATS, Format, Specials
from spec_pages import inputs
from spec_pages.markup import signed, table


def drawing() -> str:
    """Each format as a row of bits, with its fields coloured."""
    rows = [
        f'<tr><th scope="row">{format}</th><td>{_bits(format)}</td></tr>'
        for format in FORMATS.values()
    ]
    fields = ("sign", "exponent", "fraction", "ignored")
    legend = " ".join(f'<span><i class="{field}"></i> {field}</span>' for field in fields)
    drawn = f"<table>{''.join(rows)}</table>"
    return f'<figure class="fields">{drawn}<figcaption>{legend}</figcaption></figure>'


def _top_bits(format: Format) -> int:
    return format.width - format.exponent_bits - format.fraction_bits - format.padding_bits


def _sign(format: Format) -> str:
    return "1" if format.signed else "ignored" if _top_bits(format) else "none"


def _bits(format: Format) -> str:
    fields = [
        ("sign" if format.signed else "ignored", _top_bits(format)),
        ("exponent", format.exponent_bits),
        ("fraction", format.fraction_bits),
        ("ignored", format.padding_bits),
    ]
    return "".join(f'<i class="{field}"></i>' * count for field, count in fields)


def parameters() -> str:
    """What decoding needs to know of each format."""
    header = ["Format", "Bits", "Sign", "Exponent", "Fraction $w$", "Padding", "Bias"]
    header += [r"$e_{\min}$", r"$e_{\max}$", "Special values"]
    rows = [
        [
            *(format, format.width, _sign(format), format.exponent_bits, format.fraction_bits),
            *(format.padding_bits, format.bias, signed(format.min_exponent), format.max_exponent),
            format.specials.value,
        ]
        for format in FORMATS.values()
    ]
    return table(header, rows, "prose-last")


def codes() -> str:
    """The codes of 1, of the ends of the range, and of the special values."""
    header = ["Format", "One", "Least positive", "Largest", "+inf", "Quiet NaN"]
    return table(header, map(_codes, FORMATS.values()))


def _codes(format: Format) -> list[object]:
    def code(bits: int) -> str:
        return f"`{format.hex(bits)}`"

    least = format.subnormals << format.padding_bits
    ends = [f"{code(bits)}<br>{inputs.value(bits, format)}" for bits in (least, format.largest)]
    return [
        format,
        code(format.one),
        *ends,
        code(format.infinity) if format.specials is Specials.IEEE else "none",
        "none" if format.specials is Specials.NONE else code(format.quiet_nan),
    ]


def integers() -> str:
    """Each integer format's width and range."""
    rows = [
        [
            *(format, format.width, "two's complement" if format.signed else "unsigned"),
            *(inputs.number(bits, format) for bits in (format.sign_bit, format.largest)),
        ]
        for format in INTEGER_FORMATS.values()
    ]
    return table(["Format", "Bits", "Code", "Least", "Largest"], rows)
