"""A course directory: course.yaml and its assignments."""

from os import PathLike
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from grader.config.assignment import Assignment
from grader.config.data_files import expand_directories
from grader.config.frameworks import apply_framework_defaults
from grader.config.policies import LatePolicy
from grader.config.rubric import Rubric
from grader.config.validation import validate_rubric, validate_time_zones
from grader.config.yaml_reader import YamlDocument
from grader.models.errors import CourseError, format_suggestion


class CourseConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """course.yaml."""

    title: str
    seed: str
    timezone: str | None = None
    late: LatePolicy = LatePolicy()


class Course(Struct, frozen=True):
    root: Path
    title: str
    seed: str  # Secret: hidden checks draw their inputs from it.
    timezone: str | None
    late: LatePolicy

    def list_assignment_ids(self) -> list[str]:
        return sorted(path.parent.name for path in self.root.glob("assignments/*/rubric.yaml"))

    def assignment(self, id: str) -> Assignment:
        """Read an assignment's rubric. Raises CourseError with all of its problems."""
        directory = self.root / "assignments" / id
        if id not in (assignment_ids := self.list_assignment_ids()):
            if id.isidentifier() and directory.is_dir():
                raise CourseError(f"assignments/{id} has no rubric.yaml. Add one, under exactly that name.")
            raise CourseError(
                f"This course has no assignment '{id}'. {format_suggestion(id, assignment_ids)}"
            )
        document = YamlDocument(directory / "rubric.yaml", f"assignments/{id}/rubric.yaml", Rubric)
        late = self.late
        if rubric := document.partial_value:
            validate_rubric(document, rubric, directory, self.root / "reference" / f"{id}.py")
            if rubric.late:
                late = replace(late, **{k: v for k, v in asdict(rubric.late).items() if v is not None})
                validate_time_zones(document, late, self.timezone)
        rubric = document.get_value()
        rubric = replace(rubric, data=expand_directories(rubric.data, directory / "data"))
        assignment = Assignment(id, self.root, rubric, self.seed, self.timezone, late, document.lines)
        explicit_limits = [key_path[-1] for key_path in document.lines if key_path[:1] == ("limits",)]
        source_paths = [*assignment.find_reference_files(), *assignment.checks_directory.rglob("*.py")]
        return replace(
            assignment, rubric=apply_framework_defaults(assignment.rubric, source_paths, explicit_limits)
        )


def load_course(path: str | PathLike[str] = ".") -> Course:
    """Load the course in `path`, or in its nearest ancestor that has a course.yaml."""
    start = Path(path).resolve()
    if not start.exists():
        raise CourseError(f"There is no directory {start}.")
    root = next(
        (directory for directory in (start, *start.parents) if (directory / "course.yaml").is_file()), None
    )
    if root is None:
        raise CourseError(
            f"There is no course.yaml in {start} or above it. "
            "Name the course's directory with `--course DIR`, or start one with `grader init DIR`."
        )
    document = YamlDocument(root / "course.yaml", "course.yaml", CourseConfig)
    if (partial_config := document.partial_value) and document.is_valid_at("timezone"):
        if partial_config.timezone:
            _validate_timezone(document, partial_config.timezone)
        validate_time_zones(document, partial_config.late, partial_config.timezone)
    if partial_config and not partial_config.seed:
        document.add_error(("seed",), "'seed' is empty. Give it a long random text, and keep it secret.")
    config = document.get_value()
    return Course(root, config.title, config.seed, config.timezone, config.late)


def _validate_timezone(document: YamlDocument[CourseConfig], name: str) -> None:
    import zoneinfo

    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        zones = sorted(zoneinfo.available_timezones())
        hint = format_suggestion(name, [zone for zone in zones if name.lower() in zone.lower()] or zones)
        hint = hint if hint.endswith("?") else "Use a name such as Europe/Berlin or America/New_York."
        document.add_error(("timezone",), f"unknown time zone '{name}'. {hint}")
