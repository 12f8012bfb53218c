"""The benchmark's output, in Markdown."""

import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from benchmarks.measure import get_core_count


class Target(NamedTuple):
    description: str
    comparison: Literal["at least", "at most"]
    bound: float
    measured: float

    @property
    def is_met(self) -> bool:
        return self.measured >= self.bound if self.comparison == "at least" else self.measured <= self.bound


def format_number(value: float) -> str:
    """Three significant digits, or the whole number."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str | float]], note: str = ""
) -> None:
    def format_cell(value: str | float) -> str:
        if isinstance(value, str):
            return value
        return f"{value:,}" if isinstance(value, int) else format_number(value)

    lines = [f"| {' | '.join(map(format_cell, row))} |" for row in (header, ["---"] * len(header), *rows)]
    print("\n\n".join(filter(None, [f"## {title}", "\n".join(lines), note])), end="\n\n", flush=True)


def print_targets(targets: Iterable[Target]) -> None:
    rows = [
        (t.description, f"{t.comparison} {t.bound:,g}", t.measured, "met" if t.is_met else "**missed**")
        for t in targets
    ]
    print_table("Targets", ("What", "Target", "Measured", "Verdict"), rows)


def describe_hardware() -> str:
    models = re.findall(r"(?m)^model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numgrade", "numpy", "scikit-learn"))
    return (
        f"{models[0] if models else platform.machine()}, {get_core_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux {platform.release().partition('-')[0]}, "
        f"Python {platform.python_version()}, {libraries}. "
        f"The machine was {psutil.cpu_percent(interval=0.5):.0f}% busy at the start."
    )
