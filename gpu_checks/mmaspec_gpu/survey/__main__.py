"""Run all that needs a GPU, and leave a summary and one archive.

The exit status is 0 if every task passes or is skipped, 1 if not, and 2 if there is no GPU.
"""

import argparse
import json
import os
import platform
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import mmaspec
from mmaspec.fast.schedule import default_threads
from mmaspec.files.atomic import atomic_write
from mmaspec_gpu import devices
from mmaspec_gpu.checks.capture import describe_device
from mmaspec_gpu.devices.device import DeviceInfo
from mmaspec_gpu.devices.isolated import IsolatedDevice
from mmaspec_gpu.survey import archive
from mmaspec_gpu.survey.plan import PARTS, Plan
from mmaspec_gpu.survey.pool import Ending, Pool
from mmaspec_gpu.survey.report import GOOD, records_of, summary
from mmaspec_gpu.survey.tasks import CAPTURE, MISMATCHES, Record, Task

_MOST_JOBS = 16
_NOTE_SECONDS = 15


def _between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"it must be from {least} to {most:,}")
        return int(text)

    return number


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m mmaspec_gpu.survey", description=__doc__)
    add, jobs = parser.add_argument, min(default_threads(), _MOST_JOBS)
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    add("--output", type=Path, default=Path(), metavar="FOLDER", help="default: this folder")
    for name, least, most, default, help in (
        ("--seconds", 1, 1_000_000, 450, "the time limit, before the archive is written"),
        ("--jobs", 1, 256, jobs, "processes that use the GPU at once"),
        ("--device", 0, 1000, 0, "the index of the GPU"),
        ("--samples", 1, 1_000_000, 10_000, "random inputs of each kind"),
        ("--seed", 0, 2**32, 0, "chooses the random inputs"),
    ):
        text = f"{help}; default: {default}"
        add(name, type=_between(least, most), default=default, metavar="N", help=text)
    add("--type", help="only the matrix instructions with these operands")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"no part is called {unknown[0]}: choose from {', '.join(PARTS)}")
    return options


def _note(text: str) -> None:
    """A terminal that has gone away must not end the survey."""
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _run(pool: Pool, phases: Sequence[tuple[list[Task], float]]) -> Iterator[Ending]:
    """Run each phase until its deadline, and say how it is going."""
    total, done, noted = sum(len(tasks) for tasks, _ in phases), 0, time.monotonic()
    for tasks, deadline in phases:
        for ending in pool.run(tasks, deadline):
            yield ending
            done += not ending.task.sequel_to
            for record in records_of(ending, pool.folder):
                if record["status"] in ("mismatch", "harness-fault", "failed"):
                    _note(f"{record['status']}: {ending.task.name}")
            if time.monotonic() - noted > _NOTE_SECONDS:
                noted = time.monotonic()
                _note(f"{done} of {total} tasks have ended")


def _pack(work: Path, endings: Sequence[Ending], info: DeviceInfo, heading: str) -> list[Record]:
    """Turn the tasks' folder into the summary and the archive, beside it."""
    name, said = work.stem, [(x, records_of(x, work)) for x in endings]
    records = [record | describe_device(info) for _, own in said for record in own]
    said.sort(key=lambda pair: all(record["status"] in GOOD for record in pair[1]))
    folders = list(dict.fromkeys(work / ending.task.folder for ending, _ in said))
    lines = [*summary(records, [*PARTS, "diagnosis"], heading), ""]
    report = "".join(json.dumps(record) + "\n" for record in records).encode()
    contents = archive.Contents(folders, report, archive.LIMIT - len("\n".join(lines)) - 8192)
    if contents.left_out:
        counts = ", ".join(f"{count} {kind}" for kind, count in contents.left_out.items())
        lines.append(f"Left out of the archive for their size: {counts}. It has every mismatch.")
    lines.append(f"The archive is {name}.tar.gz.")
    for member in (MISMATCHES, CAPTURE):
        if member in contents.members:
            lines.append(f"Once it is unpacked: mmaspec verify {name}/{member}")
    text = "\n".join([*lines, ""]).encode()
    with atomic_write(work.with_name(f"{name}.txt")) as file:
        file.write(text)
    members = {"summary.txt": text} | contents.members
    archive.write_archive(work.with_name(f"{name}.tar.gz"), name, members)
    shutil.rmtree(work, ignore_errors=True)
    return records


def _survey(options: argparse.Namespace) -> int:
    started, opener = time.monotonic(), partial(devices.open_device, options.device)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The processes take every core as it is.
    with IsolatedDevice(opener) as device:
        info = device.info
    choices = {name: vars(options)[name] for name in ("device", "type", "samples", "seed")}
    shares = Plan(parts=options.parts or PARTS, **choices).phases(info.target)
    if not (planned := [task for tasks, _ in shares for task in tasks]):
        raise mmaspec.InputError(f"{info.target} has nothing to run in the chosen parts")
    work = options.output / f"mmaspec-{info.target}-{time.strftime('%Y%m%d-%H%M%S')}.partial"
    work.mkdir(parents=True)
    pool = Pool(opener, work.resolve(), options.jobs)

    def stop(number: int, frame: object) -> None:
        pool.stopped = f"{signal.Signals(number).name} came"

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    heading = f"{info.name} ({info.target}), driver {info.driver}"
    _note(f"{heading}: {len(planned)} tasks, for at most {options.seconds} s")
    endings = list(_run(pool, [(x, started + share * options.seconds) for x, share in shares]))
    places = {task.name: place for place, task in enumerate(planned)}
    endings.sort(key=lambda ending: places[ending.task.sequel_to or ending.task.name])
    heading += (
        f"; origin: {info.origin}\n{time.monotonic() - started:.0f} s with {options.jobs} jobs, "
        f"seed {options.seed}, {options.samples:,} samples\n"
        f"mmaspec {mmaspec.__version__}, Python {platform.python_version()}"
    )
    records = _pack(work, endings, info, heading)
    print(work.with_suffix(".txt").read_text("utf-8"), end="", flush=True)
    _note(f"The summary and the archive are in {options.output.resolve()}")
    return int(any(record["status"] not in GOOD for record in records))


def main() -> int:
    """Run the survey that the command line asks for."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    try:
        return _survey(_options())
    except KeyboardInterrupt:
        return 130
    except (mmaspec.MmaspecError, OSError) as error:
        _note(f"error: {error}")
        return 2


if __name__ == "__main__":
    sys.exit(main())
