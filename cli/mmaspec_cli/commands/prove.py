"""mmaspec prove."""

from collections import Counter
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from mmaspec_cli import options
from mmaspec_cli.output import note, print_json, progress
from mmaspec_proofs import prove, reporting
from mmaspec_proofs.instances import not_stated, theorems_named
from mmaspec_proofs.solver import DEFAULT_TIMEOUT


def command(
    theorems: Annotated[
        list[str] | None,
        typer.Argument(metavar="THEOREM", help="Default: all.", show_default=False),
    ] = None,
    arch: Annotated[
        list[str] | None,
        typer.Option(
            "--arch", metavar="ARCH", help="Only this architecture or .toml unit. May be repeated."
        ),
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The solver's time for each query.")
    ] = DEFAULT_TIMEOUT,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1024, help="Processes. Default: one for each core."),
    ] = None,
    smt2: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write every query there, as SMT-LIB.")
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Show every instance, with its witness.")
    ] = False,
    list_only: Annotated[
        bool, typer.Option("--list", help="Print the theorems' statements, and prove nothing.")
    ] = False,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Settle everything afresh, and keep nothing.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Prove or refute the theorems, by running the oracle's own source on symbolic integers.

    Each claim is settled for every distinct arithmetic that it is about. The exit status is 0
    only if every verdict is the expected one. Nothing is expected of a custom unit: the output
    says what holds, and the status is 1 only if a verdict is unknown.
    """
    if list_only:
        _print_statements(theorems or [], json)
        return
    with progress("proving") as report:
        results = prove(
            *theorems or [],
            arch=arch,
            timeout=timeout,
            jobs=jobs,
            smt2=smt2,
            progress=report,
            cache=not no_cache,
        )
    silent = [one.blank for one in not_stated(theorems_named(theorems or []), arch or [])]
    stated = [result for result in results if result.verdict != "not stated"]
    if json:
        for result in results:
            print_json(asdict(result))
    elif stated:
        print(reporting.report(stated, verbose=verbose))
    for theorem, group in groupby(silent, lambda result: result.theorem):
        rules = sorted(Counter(result.rule for result in group).items())
        counts = ", ".join(f"{count} of rule {rule}" for rule, count in rules)
        note(f"{theorem} is not stated of these arithmetics: {counts}")
    if not stated:
        note("No claim of those theorems is about those units, so nothing was settled.")
        raise typer.Exit(1)
    unexpected = sum(not result.as_expected for result in stated)
    note(f"{len(stated)} instances, {unexpected} unknown or not as expected.")
    raise typer.Exit(1 if unexpected else 0)


def _print_statements(names: list[str], json: bool) -> None:
    for theorem in theorems_named(names):
        for claim in theorem.claims:
            if json:
                print_json(
                    {"theorem": theorem.name, "claim": claim.name, "statement": claim.sentence}
                )
            else:
                print(f"{theorem.name}, {claim.name}: {claim.sentence}\n")
