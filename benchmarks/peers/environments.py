"""Each peer's own virtual environment, kept between runs."""

import json
import platform
import sys
from collections.abc import Sequence
from importlib.metadata import distributions, version
from pathlib import Path

from filelock import FileLock

from benchmarks.measure import measure_command


def create_environment(cache: Path, packages: Sequence[str]) -> Path:
    """Return an environment with the packages and our numpy. pip compiles their bytecode."""
    directory = cache.absolute() / f"{'+'.join(packages)}-python{platform.python_version()}"
    requirements, stamp_path = [*packages, f"numpy=={version('numpy')}"], directory / "installed.json"
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{directory}.lock"):
        if not (stamp_path.exists() and json.loads(stamp_path.read_text()) == requirements):
            print(f"Installing {', '.join(packages)} in {directory}", file=sys.stderr)
            measure_command([sys.executable, "-m", "venv", "--clear", directory], cache)
            measure_command(
                [directory / "bin/python", "-m", "pip", "install", "--quiet", *requirements], cache
            )
            stamp_path.write_text(json.dumps(requirements))
    return directory


def get_installed_version(environment: Path, package: str) -> str:
    path = [str(directory) for directory in environment.glob("lib/*/site-packages")]
    return next(iter(distributions(name=package, path=path))).version
