"""How sure we are of an arithmetic, and whose measurements say so."""

from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    """Kinds of evidence, from the strongest."""

    CAPTURED = "captured"
    PUBLISHED = "published"
    SECOND_HAND = "second-hand"
    MODEL = "model"
    COMPILER = "compiler"
    DOCUMENTED = "documented"
    ASSUMED = "assumed"
    CUSTOM = "custom"


MEANINGS = {
    Level.CAPTURED: "thousands of random hardware results, with operands below 5 in magnitude",
    Level.PUBLISHED: "a few published hardware results, mostly corner cases",
    Level.SECOND_HAND: "a paper's hardware results, as another project's tests list them",
    Level.MODEL: "no hardware results checked here; a model that its authors tested on hardware",
    Level.COMPILER: "no hardware results checked here; read from the compiler's output",
    Level.DOCUMENTED: "no hardware results checked here; the vendor's manual fixes every bit",
    Level.ASSUMED: "a guess, with no evidence of its bits; `mmaspec check` settles it on a GPU",
    Level.CUSTOM: "a user's own parameters",
}


@dataclass(frozen=True)
class Source:
    """Somebody's work, and what kind of evidence it is."""

    level: Level
    credit: str


KHATTAK_CAPTURES = Source(
    Level.CAPTURED,
    "Khattak and Mikaitis, validation data of 'Accurate Models of NVIDIA Tensor Cores', "
    "github.com/north-numerical-computing/MATLAB-tensor-core",
)
KHATTAK_NVIDIA = Source(Level.PUBLISHED, "Khattak and Mikaitis, arXiv 2512.07004")
FASI = Source(Level.PUBLISHED, "Fasi, Higham, Mikaitis and Pranesh, PeerJ Computer Science 7:e330")
VALPEY = Source(
    Level.PUBLISHED,
    "Valpey, Li, Pai and Gopalakrishnan, github.com/pyxis-roc/tensor_core_semantics",
)
DEEPGEMM = Source(Level.PUBLISHED, "a user's report in github.com/deepseek-ai/DeepGEMM/issues/37")
ROCJITSU = Source(Level.PUBLISHED, "AMD's rocjitsu emulator, github.com/ROCm/rocm-systems")
KHATTAK_AMD = Source(
    Level.SECOND_HAND,
    "Khattak, Mikaitis and Graziani, arXiv 2609.14845, "
    "as listed in github.com/pauljiang03/HardwarePrimitives",
)
MMA_SIM = Source(Level.MODEL, "Xie et al., MMA-Sim, arXiv 2511.10909")
CUDA_COMPILER = Source(Level.COMPILER, "the output of ptxas in CUDA 12.9, 13.0 and 13.5")
ROCJITSU_MODEL = Source(Level.MODEL, "the models in " + ROCJITSU.credit)
PANTHEONSIM = Source(
    Level.MODEL,
    "the model in github.com/pantheongpu/pantheonsim, with A10G results for f16 and tf32",
)
PTX_MANUAL = Source(Level.DOCUMENTED, "NVIDIA, Parallel Thread Execution ISA")
AMD_MANUAL = Source(Level.DOCUMENTED, "AMD's instruction set guides")


def assumed(guess: str) -> Source:
    """What stands in for evidence where there is none. `guess` follows "it is assumed that"."""
    return Source(Level.ASSUMED, f"it is assumed that {guess}")


@dataclass(frozen=True)
class Measurement:
    """Hardware results for some instructions, which the oracle reproduces."""

    source: Source
    devices: str
    instructions: tuple[str, ...]
    caveat: str = ""


@dataclass(frozen=True)
class Evidence:
    """What backs one instruction's arithmetic.

    A measurement counts for the instructions of its architecture that have the very same
    arithmetic, formats included, and the same family. wmma and mma.sync count as one family.
    """

    sources: tuple[Source, ...]
    measurements: tuple[Measurement, ...] = ()

    @property
    def level(self) -> Level:
        """The strongest kind of evidence among the sources."""
        levels = {source.level for source in self.sources}
        return next((level for level in Level if level in levels), Level.CUSTOM)

    def __str__(self) -> str:
        return self.level.value
