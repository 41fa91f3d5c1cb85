"""A command around llvmlite, whose LLVM ends its process when it can't compile something.

Its arguments are: module, output, triple, processor. NVIDIA's output is PTX, and AMD's an object.
"""

import sys
from pathlib import Path

from llvmlite import binding as llvm


def _lower(source: str, output: str, triple: str, processor: str) -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(triple)
    machine = target.create_target_machine(processor, reloc="pic", codemodel="default")
    module, tuning = llvm.parse_assembly(Path(source).read_text()), llvm.PipelineTuningOptions(2)
    tuning.loop_unrolling = tuning.loop_interleaving = False
    tuning.loop_vectorization = tuning.slp_vectorization = False
    # Variables leave the stack first, since AMD's has an address space of its own.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.run(module, llvm.create_pass_builder(machine, tuning))
    module.triple, module.data_layout = triple, str(machine.target_data)
    module.verify()
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    if triple.startswith("nvptx"):
        Path(output).write_text(machine.emit_assembly(module))
    else:
        Path(output).write_bytes(machine.emit_object(module))


if __name__ == "__main__":
    _lower(*sys.argv[1:])
