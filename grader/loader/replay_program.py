"""Loads a submission for `run: cells`. Nothing runs until a check asks for the variables at its cell."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from grader.loader import findings
from grader.loader.data_paths import write_data_files
from grader.loader.documents import Document, UnreadableError, read_document
from grader.loader.program import Program, UnreadableProgram
from grader.loader.project import CODE_SUFFIX, normalize_stem
from grader.loader.random_state import RandomState, get_random_state
from grader.loader.replay import REPLAY_NAME, NotebookReplay
from grader.loader.replay_answers import extract_answers
from grader.loader.replay_cells import arrange_steps, match_cells
from grader.models.result import Finding, Location, Source
from grader.rpc.load_plan import LoadPlan, LoadSummary, NotebookCell, ReplayPlan


class ReplayProgram(Program):
    def __init__(
        self, replay: NotebookReplay, summary: LoadSummary, final_values: Mapping[str, object] | None = None
    ) -> None:
        """`final_values`, if given, answers for names outside a test, which spares running the notebooks."""
        self._replay, self.summary, self._final_values = replay, summary, final_values

    def get_value(self, name: str) -> object:
        replay = self._replay
        if name == REPLAY_NAME:
            return replay
        if not replay.is_in_test:  # The diagnosis is calling a function.
            if self._final_values is not None and name in self._final_values:
                return self._final_values[name]
            for notebook, (steps, *_) in replay.arrangements.items():
                if name not in replay.namespace and any(name in step.text for step in steps):
                    replay.run_notebook(notebook, until_defined=name)
        if name in replay.namespace:
            return replay.namespace[name]
        assignment = re.compile(rf"(?:def|class) +{re.escape(name)}\b|\b{re.escape(name)}\b[\w, ]*=[^=]")
        causes = [failure for text, failure in replay.failures if assignment.search(text)]
        raise findings.NameUnavailableError(
            findings.make_assignment_failed(name, causes[-1])
            if causes
            else findings.make_missing_name(name, replay.namespace.keys())
        )

    def locate_error(self, error: BaseException) -> Location | None:
        return self._replay.locate_error(error)


class _LiveReplay(NotebookReplay):
    """A running kernel, whose tests see a copy of its current variables."""

    def __init__(self, plan: ReplayPlan, namespace: Mapping[str, object]) -> None:
        super().__init__(plan, {}, {})
        self.namespace, self.is_in_test = dict(namespace), True

    def enter_test(self, *_: object) -> tuple[Any, ...]:
        return get_random_state(), False, "", True

    def leave_test(self, random_state: RandomState | None = None) -> None:
        pass


def wrap_replay_namespace(namespace: Mapping[str, object], plan: ReplayPlan | None) -> Program | None:
    """Return a Program over the reference's or a kernel's `namespace`, or None without `run: cells`."""
    if isinstance(replay := namespace.get(REPLAY_NAME), NotebookReplay):
        copy = NotebookReplay(replay.plan, replay.arrangements, replay.paths)
        return ReplayProgram(copy, LoadSummary(), namespace)
    return ReplayProgram(_LiveReplay(plan, namespace), LoadSummary()) if plan else None


def get_cells(document: Document) -> Sequence[NotebookCell]:
    """Return the cells of `document`. A script is one cell."""
    return document.cells if document.is_notebook else [NotebookCell("code", document.code, 1)]


def create_replay(plan: ReplayPlan, documents: Mapping[str, Document]) -> NotebookReplay:
    arrangements = {
        name: arrange_steps(plan.starters[name], get_cells(document)) for name, document in documents.items()
    }
    return NotebookReplay(plan, arrangements, {name: document.path for name, document in documents.items()})


def load_replay_program(
    files: Mapping[str, bytes], plan: LoadPlan, on_read: Callable[[tuple[Source, ...]], None]
) -> Program:
    assert plan.replay
    try:
        documents = select_documents(files, plan.replay.starters)
    except UnreadableError as error:
        return UnreadableProgram(str(error))
    sources = tuple(
        Source(source.file, source.text, source.cell or 1)
        for document in documents.values()
        for source in document.sources
    )
    on_read(sources)
    write_data_files(files, next(iter(documents.values())).path)
    written = dict.fromkeys(plan.written, "")
    for name, document in documents.items():
        written |= extract_answers(name, plan.replay.starters[name], get_cells(document), plan.written)
    notes = tuple(
        Finding("note", "notebook_missing", f"The submission has no `{name}`, so its questions earn nothing.")
        for name in plan.replay.starters
        if name not in documents
    )
    summary = LoadSummary(sources=sources, notes=notes, written=written)
    return ReplayProgram(create_replay(plan.replay, documents), summary)


def select_documents(
    files: Mapping[str, bytes], starters: Mapping[str, Sequence[NotebookCell]]
) -> dict[str, Document]:
    """Return the submitted file for each of `starters` that has one. Raises UnreadableError."""
    paths = [path for path in files if CODE_SUFFIX.search(path) or len(files) == 1]
    paths = [path for path in paths if ".ipynb" in path.lower()] or paths
    expected_stems = set(map(normalize_stem, starters))
    documents = {}
    for name, starter in starters.items():
        named = [path for path in paths if normalize_stem(path) == normalize_stem(name)]
        # `part-1.ipynb` and `part-2.ipynb` have the same stem.
        named = [path for path in named if posixpath.basename(path) not in starters.keys() - {name}]
        candidates = [read_document(path, files[path]) for path in named]
        for path in () if any(_has_changes(starter, candidate) for candidate in candidates) else paths:
            with contextlib.suppress(UnreadableError) if len(paths) > 1 else contextlib.nullcontext():
                if normalize_stem(path) not in expected_stems:
                    document = read_document(path, files[path])
                    is_only_file = len(paths) == len(starters) == 1
                    candidates += [document] * (is_only_file or _is_copy(document, name, starters))
        candidates = [
            candidate for candidate in candidates if _has_changes(starter, candidate)
        ] or candidates[:1]
        candidates = [c for c in candidates if posixpath.basename(c.path) == name] or candidates
        if len({candidate.code for candidate in candidates}) > 1:
            listed = " and ".join(f"`{candidate.path}`" for candidate in candidates[:5])
            raise UnreadableError(f"{listed} differ, and each could be `{name}`.")
        if candidates:
            documents[name] = candidates[0]
    if not documents:
        held = ", ".join(f"`{path}`" for path in sorted(files)[:10]) or "nothing"
        raise UnreadableError(f"No file is a copy of `{next(iter(starters))}`. The submission holds {held}.")
    return documents


def _has_changes(starter: Sequence[NotebookCell], document: Document) -> bool:
    given = {cell.text.strip() for cell in starter}
    return any(
        cell.text.strip() not in given and (cell.kind == "code" or cell.role == "solution")
        for cell in get_cells(document)
    )


def _is_copy(document: Document, name: str, starters: Mapping[str, Sequence[NotebookCell]]) -> bool:
    """Return whether `document` shares more cells with the starter `name` than with any other starter."""
    shares = {
        other: sum(map(bool, match_cells(starter, get_cells(document)))) / max(len(starter), 1)
        for other, starter in starters.items()
    }
    return shares[name] > 0.2 and shares[name] == max(shares.values())
