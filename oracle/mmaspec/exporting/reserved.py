"""Words that can't be names in C, C++, SystemVerilog or SMT-LIB, or that the printers use."""

import re

_WORDS = """
a b c d scale_a scale_b selected out main bit_length alignas alignof always always_comb always_ff
always_latch alias and as asm assert assign assume auto automatic before begin bind bins bit bool
break buf byte case casex casez catch cell chandle char checker class clocking compl concat concept
config const constexpr constraint context continue cover cross deassign decltype default defparam
delete design disable dist distinct do double edge else end enum event exists expect explicit
export extends extern extract false final float for forall force foreach forever fork friend
function generate genvar global goto if iff implies import initial inline inout input inside
instance int integer interface intersect ite join large let library local localparam logic long
longint match matches medium module mutable namespace nand negedge new noexcept nor not null
nullptr operator or output package packed par parameter posedge primitive priority private program
property protected public pure rand real ref reg register release repeat requires restrict return
scalared sequence short shortint signed sizeof small soft solve specify static string strong struct
super switch table tagged task template this throughout throw time tran tri true try type typedef
typeid typename union unique unsigned until use using var vectored virtual void volatile wait wand
weak while wildcard wire with within wor xnor xor
"""

RESERVED = frozenset(_WORDS.split())

_NOT_AT_THE_TOP = re.compile(
    r"end(case|checker|class|clocking|config|function|generate|group|interface|module|package"
    r"|primitive|program|property|sequence|specify|table|task)|(supply|pull|strong|weak|highz|tri"
    r"|bufif|notif|r?tranif)[01]|r?[cnp]mos|pullup|pulldown|u?int\w*_t|U?INT\w*_(C|MIN|MAX)"
    r"|(size|wchar)_t|(abs|exp|fma|floor|ceil|log|pow|round|sqrt|trunc)[fl]?|linux|unix"
)


def is_taken(name: str) -> bool:
    """Whether a function or a module can't have this name, which C's library may also use."""
    return name in RESERVED or bool(_NOT_AT_THE_TOP.fullmatch(name))
