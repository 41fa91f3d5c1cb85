"""A device that runs the PTX of the simulation's kernels, translated to C line by line.

So LLVM's optimiser and its NVIDIA back end are tested too. An opcode that it lacks is an error.
"""

import ctypes
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from gpu_checks.cpu_device import CpuDevice, scheduler
from mmaspec_gpu.compilers import Module
from mmaspec_gpu.compilers.compiler import run_tool
from mmaspec_gpu.simulation.assembling import Assembler

_HEADER = """
#include <stdint.h>
#include <string.h>
typedef uint8_t u8, b8, pred; typedef uint16_t u16, b16; typedef uint32_t u32, b32;
typedef uint64_t u64, b64; typedef unsigned __int128 u128;
typedef int8_t s8; typedef int16_t s16; typedef int32_t s32; typedef int64_t s64;
int cpu_thread(void), cpu_block(void); void cpu_barrier(void); extern int cpu_fault;
static _Alignas(16) char shared[48 << 10];
/* An address in a window of memory. One that is outside it, or misaligned, is a fault. */
static void *at(u64 base, u64 address, u64 first, u64 end, u64 size) {
  if (address % size || address < first || address + size > end) return cpu_fault = 1, shared;
  return (void *)(base + address);
}
"""
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FORMULAS = {
    "add": "(u64){a} + {b}",
    "sub": "(u64){a} - {b}",
    "mul.lo": "(u64){a} * {b}",
    "mul.wide": "(u64){a} * {b}",
    "mul.hi": "(u128){a} * {b} >> {n}",
    "mad.lo": "(u64){a} * {b} + {z}",
    "mad.wide": "(u64){a} * {b} + {z}",
    "div": "{a} / {b}",
    "rem": "{a} % {b}",
    "neg": "-(u64){a}",
    "abs": "{a} < 0 ? -(u64){a} : {a}",
    "min": "{a} < {b} ? {a} : {b}",
    "max": "{a} > {b} ? {a} : {b}",
    "and": "{a} & {b}",
    "or": "{a} | {b}",
    "xor": "{a} ^ {b}",
    "not": "~{a}",
    "shl": "(u32){y} < {n} ? (u64){a} << (u32){y} : 0",
    "shr": "(__int128){a} >> ((u32){y} < {n} ? (u32){y} : {n})",
    "shf.l.wrap": "((u64){b} << 32 | {a}) << ({z} & 31) >> 32",
    "shf.r.wrap": "((u64){b} << 32 | {a}) >> ({z} & 31)",
    "bfe": "({type})((u64){a} << {n} - {y} - {z}) >> {n} - {z}",
    "clz": "{a} ? __builtin_clzll({a}) - 64 + {n} : {n}",
    "popc": "__builtin_popcountll({a})",
    "selp": "{z} & 1 ? {a} : {b}",
    "mov": "{a}",
    "cvta.local": "{a}",
} | {f"setp.{name}": f"{{a}} {sign} {{b}}" for name, sign in _COMPARISONS.items()}
_WINDOWS = {
    "global": "0, {}, 1 << 20, -1",
    "shared": "(u64)shared, {}, 0, shared_end",
    "local": "0, {}, (u64)depot, (u64)depot + sizeof depot",
}


def _access(parts, operands):
    address, values = operands[::-1] if parts[0] == "ld" else operands
    values, type = values.strip("{}").split(","), parts[-1]
    if parts[1] == "param":
        return f"{values[0]} = ({type})words[{re.search(r'([0-9]+)]', address)[1]}];"
    window = _WINDOWS.get(parts[1], _WINDOWS["local"]).format(address[1:-1])
    form = "{1} = place[{0}];" if parts[0] == "ld" else "place[{0}] = {1};"
    moves = " ".join(form.format(*pair) for pair in enumerate(values))
    return f"{{ {type} *place = at({window}, {len(values)} * sizeof({type})); {moves} }}"


def _statement(opcode, operands):
    parts = opcode.split(".")
    name, type, (d, x, y, z) = ".".join(parts[:-1]), parts[-1], [*operands, *[""] * 4][:4]
    if parts[0] in ("ld", "st"):
        return _access(parts, operands)
    if control := {"bra": f"goto {d};", "bar": "cpu_barrier();", "ret": "return;"}.get(parts[0]):
        return control
    if parts[0] == "cvt":
        return f"{d} = ({parts[1]})({type}){x};"
    n = 1 if type == "pred" else int(type[1:])
    if d.startswith("{"):
        low, high = d[1:-1].split(",")
        return f"{low} = {x}, {high} = ({type}){x} >> {n // 2};"
    if x.startswith("{"):
        low, high = x[1:-1].split(",")
        return f"{d} = (u{n // 2})({low}) | (u64)({high}) << {n // 2};"
    if parts[0] in ("addc", "subc") or "cc" in parts:
        sign, carry = "+" if "add" in name else "-", "carry" if len(parts[0]) == 4 else "0"
        out = f", carry = wide >> {n} & 1" * ("cc" in parts)
        return f"wide = (u128)(u{n}){x} {sign} (u{n}){y} {sign} {carry}, {d} = wide{out};"
    terms = {"a": f"({type}){x}", "b": f"({type}){y}", "y": y, "z": z, "n": n, "type": type}
    return f"{d} = {_FORMULAS[name].format(**terms)};"


def as_c(ptx):
    """A function like that of `CpuDevice`."""
    body = re.sub(r"//.*|\{ *\.reg \.b\d+ tmp;|(?<=;) *\}", "", ptx[ptx.index("\n{") + 2 :])
    body = body.replace("%tid.x", "cpu_thread()").replace("%ctaid.x", "cpu_block()")
    lines, shared, depot = [], 0, 1
    for line in map(str.strip, body.replace("$", "").splitlines()):
        if found := re.match(r"\.reg\s+\.(\w+)\s+%(\w+)(?:<(\d+)>)?", line):
            type, name, count = found.groups()
            names = [f"R{name}{i}" for i in range(int(count))] if count else [f"R{name}"]
            lines.append(f"{type} {', '.join(names)};")
        elif found := re.match(r"\.(shared|local) \.align \d+ \.b8\s+(\w+)\[(\d+)]", line):
            space, name, size = found.groups()
            lines.append(f"u64 {name} = {shared if space == 'shared' else '(u64)depot'};")
            shared, depot = (shared + int(size), depot) if space == "shared" else (shared, size)
        elif line.endswith(":"):
            lines.append(f"{line};")
        elif found := re.fullmatch(r"(?:@(!?)(\S+)\s+)?([\w.]+)\s*(.*);", line.replace("%", "R")):
            negated, guard, opcode, rest = found.groups()
            operands = re.findall(r"\{.*?}|[^,\s]+", rest)
            lines.append(
                f"if ({negated}({guard} & 1)) " * bool(guard) + _statement(opcode, operands)
            )
        else:
            assert line in ("", "{", "}"), line
    return "\n".join(
        [
            _HEADER,
            "void kernel(const s64 *words) {",
            "if (!words) { memset(shared, 9, sizeof shared); return; }",
            f"_Alignas(64) char depot[{depot}]; u64 tmp, carry, shared_end = {shared}; u128 wide;",
            *lines,
            "}",
        ]
    )


class PtxAssembler(Assembler):
    """It stops before ptxas."""

    def __init__(self):
        super().__init__("sm_90")

    def module(self, template):
        with TemporaryDirectory() as folder:
            (source := Path(folder, "kernel.ll")).write_text(self.compiler.dialect.source(template))
            run_tool(self.compiler.commands(source, source, "sm_90")[0])
            return Module(self.compiler, source.with_suffix(".ptx").read_text(), b"")


class PtxDevice(CpuDevice):
    def load(self, module, entry):
        scheduler()
        with TemporaryDirectory() as folder:
            command = ["gcc", "-shared", "-fPIC", "-w", "-xc", "-", "-o", f"{folder}/kernel.so"]
            subprocess.run(command, input=as_c(module.source), text=True, check=True)
            function = ctypes.CDLL(f"{folder}/kernel.so").kernel
        self.kernels.append((function, module.source.count(f".param .u64 {entry}_param")))
        return len(self.kernels) - 1
