"""One module for each subcommand. Each defines `command`, and is imported only when it runs."""

SUMMARIES = {
    "list": "List instructions, their arithmetic and their evidence.",
    "compare": "Compute one dot product on every architecture.",
    "explain": "Show one dot product stage by stage, or where two units part.",
    "run": "Run one instruction on matrices from files.",
    "gemm": "Multiply whole matrices, bit for bit.",
    "prove": "Prove or refute the theorems about the oracle.",
    "distinguish": "Find an input on which units differ, or prove that none exists.",
    "vectors": "Write an instruction's conformance suite.",
    "export": "Write an instruction as C, SystemVerilog or SMT-LIB.",
    "verify": "Replay a vector file and show each mismatch.",
    "identify": "Find the instructions that could have produced a dump.",
    "check": "Check this machine's GPU against the specification.",
    "accuracy": "Measure the error of a product across architectures and types.",
    "advise": "Say whether a GEMM's type and shape suit the matrix unit.",
}
"""The subcommands, in the order in which --help lists them."""
