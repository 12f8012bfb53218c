"""Expands nbgrader's AUTOTEST comments into assertions, with the values that the solution gives."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from jinja2.sandbox import SandboxedEnvironment

from grader.authoring.files import write_files
from grader.importers.draft import SourceError
from grader.importers.notebook_files import Notebook
from grader.loader.replay import NotebookReplay
from grader.loader.replay_cells import Step
from grader.models.text import decode_text
from grader.rpc.load_plan import ReplayPlan

_DIRECTIVE = re.compile(r"^[ \t]*#(?P<prefix>.*?)AUTOTEST(?P<snippets>.*)$", re.MULTILINE)


def expand_autotests(
    name: str, notebook: Notebook, files: Mapping[str, bytes], templates: bytes
) -> list[str]:
    """Replace the directives in the cells of `notebook`, and return notes. `templates` is autotests.yml."""
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    directives = [directive for cell in cells for directive in _DIRECTIVE.finditer(cell["source"])]
    if not directives:
        return []
    kernel = notebook["metadata"].get("kernelspec", {}).get("name", "python3")
    try:
        config = yaml.safe_load(decode_text(files.get("autotests.yml", templates)))[kernel]
    except yaml.YAMLError, KeyError, TypeError:
        raise SourceError(
            f"{name} uses AUTOTEST, but no autotests.yml has templates for '{kernel}'."
        ) from None
    steps = []
    for index, cell in enumerate(cells):
        start = 0
        for directive in _DIRECTIVE.finditer(cell["source"]):
            steps += [
                Step(cell["source"][start : directive.start()]),
                Step("", test=f"{index}:{directive.start()}"),
            ]
            start = directive.end()
        steps.append(Step(cell["source"][start:]))
    replay = NotebookReplay(ReplayPlan({}, 0), {name: [steps]}, {})

    def expand_directive(index: int, directive: re.Match[str]) -> str:
        replay.enter_test(name, f"{index}:{directive.start()}", 0, ())
        try:
            exec(config.get("setup") or "", replay.namespace)
            lines = list(_render_assertions(directive, config, lambda code: eval(code, replay.namespace)))
        except Exception as error:
            raise SourceError(f"{name}: `{directive[0].strip()}` raises {error!r} on the solution.") from None
        replay.leave_test()
        return "\n".join([config.get("setup") or "", *lines])

    with TemporaryDirectory(prefix="numgrade-import-") as directory, contextlib.chdir(directory):
        write_files(Path(directory), files)
        for index, cell in enumerate(cells):
            cell["source"] = _DIRECTIVE.sub(partial(expand_directive, index), cell["source"])
    return [f"{name}: {len(directives)} AUTOTEST lines are now assertions, which do not follow later edits."]


def _render_assertions(
    directive: re.Match[str], config: Mapping[str, Any], evaluate: Callable[[str], object]
) -> Iterator[str]:
    def render(template: str, **values: object) -> str:
        return SandboxedEnvironment().from_string(template).render(**values)

    for snippet in filter(None, map(str.strip, directive["snippets"].split(";"))):
        kind = evaluate(render(config["dispatch"], snippet=snippet))
        kind_name = f"{kind.__module__}.{kind.__name__}" if isinstance(kind, type) else str(kind)
        templates = config["templates"]
        for template in templates.get(kind_name.removeprefix("builtins."), templates["default"]):
            code = render(config["normalize"], snippet=render(template["test"], snippet=snippet))
            if "HASHED" in directive["prefix"]:
                code = render(config["hash"], snippet=code, salt=f"{directive.start():x}")
            value = str(evaluate(code)).encode("unicode_escape").decode().replace('"', '\\"')
            message = render(template["fail"], snippet=snippet).replace('"', '\\"')
            yield render(config["check"], snippet=code, value=value, message=message)
