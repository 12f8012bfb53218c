"""The one Jinja2 set-up, shared by reports and the web service."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from grader.models.version import VERSION
from grader.report import assets, code_listing, formatting

_PACKAGE_DIRECTORY = Path(__file__).parent


class _TemplateBytecodeCache(jinja2.FileSystemBytecodeCache):
    """Kept beside our .pyc files, so that only someone who could change our code can change them."""

    def __init__(self) -> None:
        versions = f"{VERSION}-{jinja2.__version__}.{sys.implementation.cache_tag}"
        super().__init__(str(_PACKAGE_DIRECTORY / "__pycache__"), f"template-%s-{versions}.pyc")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if not sys.dont_write_bytecode:
            with suppress(OSError):  # A read-only installation compiles them in each process.
                super().dump_bytecode(bucket)


@cache
def get_environment(*directories: Path) -> jinja2.Environment:
    """Return an environment that looks for templates in the directories, then among the reports' own."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*directories, _PACKAGE_DIRECTORY / "templates"]),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_TemplateBytecodeCache(),
    )
    templates.globals.update(assets=assets)
    templates.filters.update(
        fenced=formatting.to_fenced_block,
        highlight=code_listing.highlight_python,
        md=formatting.text_to_markdown,
        one_line=formatting.to_single_line,
        parts=formatting.get_example_parts,
        location=formatting.format_location,
        plural=formatting.pluralize,
        points=formatting.format_points,
        prose=formatting.text_to_html,
        visible=formatting.escape_control_characters,
    )
    return templates
