"""Reads a gradescope-utils autograder, or a pytest or unittest suite."""

import ast
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from grader.authoring.audit.imported import find_required_files
from grader.importers.draft import DEFAULT_CPU_SECONDS, Draft, DraftCheck, DraftQuestion, SourceError
from grader.importers.notebook_scope import find_bound_names, parse_statements
from grader.importers.preload import set_preload
from grader.importers.suite_collector import CollectedTest, collect_tests
from grader.importers.suite_layout import SuiteLayout, find_layout
from grader.importers.suite_rewriting import remove_tests, replace_grader_api
from grader.models.text import decode_text

_ANSWER_FILE = re.compile(r"expected|answer|solution|reference|label|output|truth|key|\.out$", re.IGNORECASE)
_HOST_DIRECTORY = re.compile(r"/autograder/(?:source|submission)/")


def read_suite(title: str, files: Mapping[str, bytes], solution: Path | None, only: str = "") -> Draft:
    """Convert the suite in `files`, or only its test file `only`."""
    layout = find_layout(files, solution, only)
    is_gradescope = any("gradescope_utils" in text for text in layout.code.values())
    draft = Draft("gradescope" if is_gradescope else "pytest", title, layout.submission, notes=layout.notes)
    draft.options["limits"] = {"cpu_seconds": DEFAULT_CPU_SECONDS, "load_seconds": DEFAULT_CPU_SECONDS}
    draft.solution = layout.solution
    code = "\n".join(layout.code.values())
    if "subprocess" in code and not any(
        re.search(rf"(?m)(?:import|^\s*from\b).*\b{m}\b", code) for m in layout.modules
    ):
        draft.options["run"] = "script"
    if any(map(_HOST_DIRECTORY.search, layout.code.values())):
        layout.code = {path: _HOST_DIRECTORY.sub("", text) for path, text in layout.code.items()}
        draft.notes.append("Paths under /autograder/ are now relative to the working directory.")
    tests = collect_tests(
        layout.data | {path: text.encode() for path, text in layout.code.items()} | draft.solution,
        layout.test_paths,
        [] if draft.solution else layout.modules,
    )
    draft.notes += [f"{test.selector} is skipped, so it is left out." for test in tests if test.is_skipped]
    runner = decode_text(files.get("run_tests.py", b""))
    default_visibility = (
        match[1] if (match := re.search(r"\bvisibility *= *['\"](\w+)", runner)) else "visible"
    )
    if not is_gradescope and "run_autograder" in files:
        draft.notes.append(
            "The points that run_autograder's own runner gives are not read. Set them in rubric.yaml."
        )
    if "post_processor" in runner:
        draft.notes.append("run_tests.py has a post_processor, which is not carried over.")
    checks: dict[str, DraftCheck] = {}
    for path, text in layout.code.items():
        file_tests = [test for test in tests if test.path == path]
        checks |= _add_check_files(draft, layout, path, text, file_tests, default_visibility)
    for test in sorted(tests, key=_get_sort_key):
        if not test.is_skipped:
            _add_question(draft, test, checks[test.selector])
    if not draft.questions:
        raise SourceError(f"{', '.join(layout.test_paths)}: pytest finds no test to run.")
    _add_data(draft, layout)
    _add_notes(draft, tests)
    sources = [*layout.code.values(), layout.solution_code]
    set_preload(draft, [node for source in sources for node in parse_statements(source)])
    draft.files["README.md"] = f"# {title}\n\nComplete `{'`, `'.join(layout.modules)}`.\n".encode()
    return draft


def _get_sort_key(test: CollectedTest) -> tuple[bool, list[tuple[int, str]]]:
    """Order by `@number`, with 1.10 after 1.9, and then as collected."""
    parts = re.findall(r"\d+|[^\d.]+", str(test.decorators.get("number", [""])[0]))
    return not parts, [(int(part), "") if part.isdecimal() else (0, part) for part in parts]


def _add_check_files(
    draft: Draft,
    layout: SuiteLayout,
    path: str,
    text: str,
    tests: list[CollectedTest],
    default_visibility: str,
) -> dict[str, DraftCheck]:
    """Add the file `path`, in two if it has public and hidden tests. Return the checks by old selector."""
    active = [test for test in tests if not test.is_skipped]
    if draft.source_format == "gradescope":
        public = [
            test
            for test in active
            if test.decorators.get("visibility", [default_visibility])[0] == "visible"
            and "hide_errors" not in test.decorators
        ]
    else:
        public = active if re.search(r"(?<![a-z])(?:public|visible)", path.lower()) else []
    hidden = [test for test in active if test not in public]
    public_text = remove_tests(text, {test.line for test in tests if test not in public} - {0})
    if public and (reason := _find_reason_to_hide(layout, public_text, tests if hidden else [])):
        draft.notes.append(f"The visible tests of {path} are hidden checks, since {reason}.")
        public, hidden = [], active
    public_path = f"{path.removesuffix('.py')}_public.py" if hidden else path
    texts = {public_path: public_text} if public else {}
    if hidden or not tests:
        texts[path] = remove_tests(text, {test.line for test in tests if test not in hidden} - {0})
    for name, content in texts.items():
        draft.files[f"checks/{name}"] = replace_grader_api(content, layout.submission).encode()
    return {
        test.selector: DraftCheck(test.selector.replace(path, public_path, 1), public=True)
        if test in public
        else DraftCheck(test.selector, public=False)
        for test in active
    }


def _find_reason_to_hide(layout: SuiteLayout, text: str, mixed_tests: list[CollectedTest]) -> str:
    """Return why students must not get the test file `text`, or why its `mixed_tests` cannot be split."""
    if any(not test.line for test in mixed_tests) or len({t.line for t in mixed_tests}) < len(mixed_tests):
        return "the file generates or inherits tests, and cannot be split"
    for name in layout.data:
        if PurePosixPath(name).parts[0] in text or PurePosixPath(name).name in text:
            return f"they may read {name}"
    for name in find_required_files(text):
        if name.removesuffix(".py") not in layout.modules:
            return f"they require {name}, which the self-check does not look for"
    solution = parse_statements(layout.solution_code)
    graded = set(find_bound_names(n for n in solution if isinstance(n, ast.FunctionDef | ast.ClassDef)))
    imports = " ".join(
        ast.unparse(n) for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Import | ast.ImportFrom)
    )
    for path, code in layout.code.items():
        stem = PurePosixPath(path).stem
        if re.search(rf"\b{re.escape(stem)}\b", imports):
            defined = set(find_bound_names(parse_statements(code)))
            if path in layout.test_paths or _ANSWER_FILE.search(path) or graded & defined:
                return f"they import {path}, which may hold a solution or hidden tests"
    return ""


def _add_question(draft: Draft, test: CollectedTest, check: DraftCheck) -> None:
    decorators, names = test.decorators, test.selector.split("::")
    if draft.source_format != "gradescope":
        points = float(test.case_count) if test.points is None else test.points
    elif "leaderboard" in decorators:  # gradescope-utils gives these no score.
        points = 0.0
    else:
        points = float(
            next((decorators[key][0] for key in ("weight", "partial_credit") if key in decorators), 0)
        )
    keys = [*map(str, decorators.get("number", ())), names[-1], ".".join(names[1:]), test.selector]
    key = next(key for key in keys if key not in draft.questions)
    draft.questions[key] = DraftQuestion(test.title or key, max(points, 0), [check])
    if points < 0:
        draft.notes.append(f"{test.selector} has the weight {points:g}. It now has 0 points.")


def _add_data(draft: Draft, layout: SuiteLayout) -> None:
    draft.add_data("students", {path: layout.code[path].encode() for path in layout.solution_helpers})
    solution = "\n".join([layout.solution_code, *(layout.code[path] for path in layout.solution_helpers)])
    is_beside_checks = any("__file__" in text for text in layout.code.values())
    for name, content in layout.data.items():
        audience = "judge" if _ANSWER_FILE.search(name) else "grading"
        draft.add_data("students" if PurePosixPath(name).name in solution else audience, {name: content})
        if is_beside_checks:
            draft.files[f"checks/{name}"] = content
    if draft.data:
        draft.notes.append("Check under `data` in rubric.yaml who may read each file.")


def _add_notes(draft: Draft, tests: list[CollectedTest]) -> None:
    if any(check.public for question in draft.questions.values() for check in question.checks):
        draft.notes.append("Visible tests are public checks: the handout holds their source.")
    else:
        draft.notes.append("Every check is hidden. List a file under `public` for students to run it.")
    if any("tags" in test.decorators for test in tests):
        draft.notes.append("`@tags` is not carried over.")
    if any(test.decorators.get("visibility", ["visible"]) != ["visible"] for test in tests):
        draft.notes.append(
            "Other visibilities are hidden checks. `attempts.show_hidden` says when they are shown."
        )
