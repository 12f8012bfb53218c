"""rubric.yaml as typed objects."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from grader.config.inputs import Inputs
from grader.config.metric_score import MetricScore
from grader.config.policies import Attempts, LatePolicy
from grader.models.errors import GraderError, format_suggestion
from grader.models.result import CheckKind

Amount = Annotated[float, Meta(ge=0, le=1e9)]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Megabytes = Annotated[int, Meta(ge=1)]
Isolation = Literal["separate", "shared"]
InheritedIsolation = Annotated[Isolation | None, Meta(description="Overrides the enclosing `isolation`.")]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Tolerance(Section, frozen=True):
    """An answer may be off by atol + rtol * |expected|. A key left out is inherited."""

    rtol: Amount | None = None
    atol: Amount | None = None


class Limits(Section, frozen=True):
    """What a submission may use."""

    cpu_seconds: Annotated[Seconds, Meta(description="For one check.")] = 2.0
    load_seconds: Annotated[Seconds, Meta(description="For one top-level statement.")] = 5.0
    memory_mb: Annotated[Megabytes, Meta(description="Beyond the preloaded libraries.")] = 1024
    scratch_mb: Annotated[Megabytes, Meta(description="For files that the submission writes.")] = 128
    scratch_files: Annotated[int, Meta(ge=100, description="The number of those files.")] = 10_000


class Selection(Section, frozen=True):
    """Some checks and their settings. Of a question's entries for one check, the later overrides."""

    select: Annotated[str, Meta(description="`file.py` or `file.py::test_name`; `*` matches any text.")]
    weight: Annotated[Amount | None, Meta(description="Of each check: 1 if hidden, 0 if public.")] = None
    kind: CheckKind | None = None
    tolerance: Tolerance = Tolerance()
    isolation: InheritedIsolation = None


Selections = str | tuple[str | Selection, ...]


class Question(Section, frozen=True):
    """One part of the assignment, with its own points."""

    points: Annotated[Amount | dict[str, Amount], Meta(description="A number, or one for each track.")]
    title: str = ""
    checks: Annotated[Selections, Meta(description="Hidden checks.")] = ()
    public: Annotated[Selections, Meta(description="Checks that students can read and run.")] = ()
    inputs: Annotated[Inputs | None, Meta(description="Describes checks that need no Python.")] = None
    names: Annotated[
        tuple[str, ...], Meta(description="What it grades: functions, variables or `Class.method`s.")
    ] = ()
    credit: Literal["partial", "all_or_nothing"] = "partial"
    score: MetricScore | None = None
    tolerance: Tolerance = Tolerance()
    cpu_seconds: Annotated[Seconds | None, Meta(description="Overrides limits.cpu_seconds.")] = None
    changing_inputs: Annotated[
        Literal["note", "fail", "expected"], Meta(description="When a function changes its arguments.")
    ] = "note"
    figure: Annotated[str | None, Meta(description="A variable whose figure the report shows.")] = None
    written: Annotated[bool, Meta(description="An answer in words, which staff mark.")] = False
    extra_credit: bool = False
    forbid: Annotated[tuple[str, ...], Meta(description="Added to the rubric's `forbid`.")] = ()
    isolation: InheritedIsolation = None

    def get_points(self, track: str | None) -> float | None:
        """Return the question's points, or None if it is not set on that track."""
        return self.points.get(track or "") if isinstance(self.points, dict) else self.points


class Data(Section, frozen=True):
    """Files and directories in the assignment's data directory, by who may read them."""

    students: Annotated[tuple[str, ...], Meta(description="In the handout and the sandbox.")] = ()
    grading: Annotated[tuple[str, ...], Meta(description="In the sandbox during hidden checks.")] = ()
    judge: Annotated[tuple[str, ...], Meta(description="For checks only.")] = ()


class CellSeed(Section, frozen=True):
    """With `run: cells`, seeds numpy's and Python's global generators before each cell."""

    value: Annotated[int, Meta(ge=0, le=2**32 - 1)]
    variable: Annotated[str, Meta(description="If given, this variable is set to `value` instead.")] = ""


class Rubric(Section, frozen=True):
    """How one assignment is marked."""

    title: str
    questions: Annotated[dict[str, Question], Meta(min_length=1)]
    submission: Annotated[str, Meta(description="The file to hand in; by default `<id>.py`.")] = ""
    run: Annotated[
        Literal["needed", "all", "cells", "script"] | None,
        Meta(
            description="Which top-level statements run; `all` by default if variables or figures are graded."
        ),
    ] = None
    forbid: Annotated[
        tuple[str, ...],
        Meta(description="Modules, dotted names, builtins, `.method`s or `loops` that answers may not use."),
    ] = ()
    preload: Annotated[tuple[str, ...], Meta(description="Modules imported once for the whole class.")] = ()
    leaderboard: Annotated[bool, Meta(description="Whether students see the class's metrics.")] = True
    follow_through: Annotated[
        bool, Meta(description="Whether a question is graded again with earlier wrong answers corrected.")
    ] = True
    tolerance: Tolerance = Tolerance()
    limits: Limits = Limits()
    tracks: tuple[str, ...] = ()
    default_track: Annotated[str | None, Meta(description="Without it, no track holds the result.")] = None
    data: Data = Data()
    late: LatePolicy | None = None
    attempts: Attempts = Attempts()
    isolation: Annotated[
        Isolation, Meta(description="`shared` runs checks beside the submission, which could forge them.")
    ] = "separate"
    pytest_options: Annotated[tuple[str, ...], Meta(description="Added to pytest's command line.")] = ()
    cell_seed: CellSeed | None = None
    imported_from: Annotated[str, Meta(description="If set, weak checks do not stop a release.")] = ""

    def get_isolation(self, question: Question, entry: str | Selection) -> Isolation:
        """Return the isolation of the checks that `entry`, one of the selectors of `question`, selects."""
        return (None if isinstance(entry, str) else entry.isolation) or question.isolation or self.isolation

    @property
    def has_shared_checks(self) -> bool:
        return any(
            self.get_isolation(question, entry) == "shared"
            for question in self.questions.values()
            for entries in (question.public, question.checks)
            for entry in ((entries,) if isinstance(entries, str) else entries)
        )

    @property
    def prediction_scores(self) -> dict[str, MetricScore]:
        """The `score` of each question that grades a file of predictions."""
        return {key: q.score for key, q in self.questions.items() if q.score and q.score.predictions}

    @property
    def prediction_files(self) -> dict[str, str]:
        """Maps the name of each file of predictions that students hand in to the file of its labels."""
        configs = (score.predictions for score in self.prediction_scores.values())
        return {config.file: config.labels for config in configs if config}

    @property
    def needs_code(self) -> bool:
        """Whether any question grades something other than a file of predictions."""
        return self.prediction_scores.keys() != self.questions.keys()

    def resolve_track(self, requested_track: str | None) -> str | None:
        """Return the track that matches `requested_track` or the default. Raise GraderError if
        there is none.
        """
        if not self.tracks:
            return None
        if not (track_name := requested_track or self.default_track):
            raise GraderError(
                "The assignment has tracks. Give a roster with a Track column, --track, or a default_track."
            )
        for track in sorted(self.tracks, key=lambda track: track != track_name):
            if track.casefold() == track_name.casefold():
                return track
        raise GraderError(f"There is no track '{track_name}'. {format_suggestion(track_name, self.tracks)}")

    def get_points_by_question(self, track: str | None) -> dict[str, float]:
        """Return the points of each question that is set on the track, in order."""
        points = {key: question.get_points(track) for key, question in self.questions.items()}
        return {key: value for key, value in points.items() if value is not None}

    def get_max_score(self, track: str | None) -> float:
        points = self.get_points_by_question(track)
        return round(sum(value for key, value in points.items() if not self.questions[key].extra_credit), 6)
