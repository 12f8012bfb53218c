"""Imports members, tracks and extensions from a roster, as a list of changes that staff can preview."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from sqlalchemy.orm import Session

from grader.config import Assignment
from grader.lms.roster import IdIndex, Person, Roster
from grader.lms.roster_matching import names_match
from grader.policy.late_penalty import get_deadline
from grader.server import members
from grader.server.catalog import Catalog
from grader.server.deadlines import format_time
from grader.server.forms import compute_checksum
from grader.server.grade_state import get_grade_state
from grader.server.tables import Classroom, Member, RosterImport


@dataclass
class RosterChange:
    student_key: str
    label: str
    description: str
    apply: Callable[[], None]
    warning: str = ""  # Why the change is not selected by default.
    adds_student: bool = False

    @property
    def id(self) -> str:
        """A checksum that includes the old value, so a selection is void if that has changed since."""
        return compute_checksum((self.student_key, self.description))


@dataclass
class RosterPlan:
    listed_count: int
    changes: list[RosterChange] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    has_unknown_extensions: bool = False

    @property
    def needs_preview(self) -> bool:
        return self.has_unknown_extensions or any(
            change.warning or not change.adds_student for change in self.changes
        )


class RosterImporter:
    """Compares an uploaded roster with the classroom. Nothing changes until `apply` is called."""

    def __init__(self, db: Session, catalog: Catalog, upload: RosterImport, author: str) -> None:
        self._db, self._catalog, self._upload, self._author = db, catalog, upload, author
        self._classroom = db.get_one(Classroom, upload.classroom_id)
        self._roster = members.parse_stored_roster(upload.file_name, upload.data)
        self._assignment = catalog.get(upload.assignment).assignment if upload.assignment else None
        self.plan = RosterPlan(len(self._roster.people), notices=self._roster.notices)
        self._build_plan()

    def apply(self, changes: list[RosterChange]) -> str:
        """Apply `changes`, a subset of the plan's, and return a summary."""
        for change in changes:
            change.apply()
        self._classroom.roster_gives_tracks |= self._roster.has_tracks
        self._upload.applied = True
        self._db.add(self._upload)
        added_count = sum(change.adds_student for change in changes)
        summary = (
            f"{self._upload.file_name} lists {self.plan.listed_count}, of whom {added_count} are new. "
            f"Other changes: {len(changes) - added_count} made, "
            f"{len(self.plan.changes) - len(changes)} left out."
        )
        return " ".join([summary, *self.plan.notices])

    def _build_plan(self) -> None:
        roster, in_lms = self._roster, self._classroom.platform_id is not None
        existing_members = members.list_members(self._db, self._classroom.id, include_removed=True)
        matches = (_match_lms_members if in_lms else _match_members)(roster, existing_members)
        has_students = any(not member.is_staff for member in existing_members)
        staff_labels, unknown_keys = [], []
        for person in roster.people:
            track = members.resolve_track(self._catalog, person.track, person.key)
            for member in matches.get(person.key, ()):
                if member.is_staff:
                    staff_labels.append(f"{member.label} ({person.key})")
                else:
                    self.plan.changes += self._iter_updates(member, person, track)
            if person.key not in matches:
                unknown_keys.append(person.key)
                if not in_lms:
                    is_suspect = has_students and "extension" in roster.columns
                    self.plan.changes.append(self._plan_addition(person, track, is_suspect))
        if in_lms:
            self.plan.has_unknown_extensions = any(roster.by_key[key].extension for key in unknown_keys)
            self._add_notice("Not here so far (a track waits, an extension is not granted)", unknown_keys)
        self._add_notice("These are staff, and stay as they are", staff_labels)
        with_extension = [person for person in roster.people if person.extension]
        if self._assignment:
            keys = [person.key for person in with_extension if not self._get_extension(person)]
            self._add_notice("Not granted, as the extension ends by the deadline", keys)
        elif with_extension:
            self.plan.notices.append(
                "Its extensions were not taken. Choose their assignment, and give the roster again."
            )

    def _add_notice(self, text: str, labels: list[str]) -> None:
        if labels:
            self.plan.notices.append(f"{text}: {', '.join(labels)}.")

    def _plan_addition(self, person: Person, track: str | None, is_suspect: bool) -> RosterChange:
        members.validate_key(person.key)

        def add_student() -> None:
            member = members.add_member(self._db, self._classroom.id, person.key)
            member.name, member.email, member.track = person.name, person.email, track
            if self._assignment and (extension := self._get_extension(person)):
                self._db.flush()
                self._set_extension(self._assignment, member, extension)

        label = f"{person.name} ({person.key})" if person.name else person.key
        warning = "Unknown id" if is_suspect else ""
        return RosterChange(person.key, label, "Add as a student", add_student, warning, adds_student=True)

    def _iter_updates(self, member: Member, person: Person, track: str | None) -> Iterator[RosterChange]:
        make_change = partial(RosterChange, member.key, member.label)
        if member.removed:
            restore = partial(members.set_removed, self._db, self._catalog, member, False)
            yield make_change("Restore", restore, "Was removed")
        for attribute in ("name", "email"):
            old, new = getattr(member, attribute), getattr(person, attribute)
            # An LMS sends the name and email at each launch, and its email is what identifies a member.
            is_writable = self._classroom.platform_id is None or (attribute == "name" and not old)
            if is_writable and new and new != old:
                is_other_name = attribute == "name" and old and not names_match(old, new)
                yield make_change(
                    f"{attribute.capitalize()}: {old or 'none'} → {new}",
                    partial(members.set_identity, self._db, self._catalog, member, **{attribute: new}),
                    "Another person?" if is_other_name else "",
                )
        if self._roster.has_tracks and (track or "").casefold() != (member.track or "").casefold():
            yield make_change(
                f"Track: {member.track or 'none'} → {track or 'none'}",
                partial(members.set_track, self._db, self._catalog, member, track, self._author),
                "" if track else "Erases the track",
            )
        if (assignment := self._assignment) and (extension := self._get_extension(person)):
            stored = get_grade_state(self._db, assignment, member).enrolment.extension
            if extension != stored:
                old_text = format_time(stored, assignment) if stored else "none"
                yield make_change(
                    f"Extension: {old_text} → {format_time(extension, assignment)}",
                    partial(self._set_extension, assignment, member, extension),
                    "Shortens the extension" if stored and extension < stored else "",
                )

    def _get_extension(self, person: Person) -> datetime | None:
        """Return the deadline that the roster gives `person`, if it is later than the class's."""
        assert self._assignment
        late, timezone = self._assignment.late, self._assignment.timezone
        deadline = get_deadline(late, timezone, extension=person.extension)
        return None if deadline == get_deadline(late, timezone) else deadline

    def _set_extension(self, assignment: Assignment, member: Member, extension: datetime) -> None:
        grade_state = get_grade_state(self._db, assignment, member, enrol=True)
        members.set_extension(grade_state, extension, self._author, f"From {self._upload.file_name}.")


def _match_lms_members(roster: Roster, existing_members: list[Member]) -> dict[str, list[Member]]:
    """Return the members that each person in `roster` matches, by the person's key."""
    matches: dict[str, list[Member]] = {}
    for member in existing_members:
        if person := members.find_roster_entry(roster, member):
            matches.setdefault(person.key, []).append(member)
    return matches


def _match_members(roster: Roster, existing_members: list[Member]) -> dict[str, list[Member]]:
    """Like `_match_lms_members`, for private links, where an id may lose leading zeros between imports."""
    unmatched = {member.key: member for member in existing_members}
    unlisted = IdIndex((key, member.ids) for key, member in unmatched.items() if key not in roster.by_key)
    matches = {}
    for person in roster.people:
        keys = [person.key] if person.key in unmatched else unlisted.find(person.key)
        if not keys and person.email:
            keys = [
                key for key in unlisted.find(person.email) if _may_be_same_person(unmatched.get(key), person)
            ]
        if len(keys) == 1 and (member := unmatched.pop(keys[0], None)):
            matches[person.key] = [member]
    return matches


def _may_be_same_person(member: Member | None, person: Person) -> bool:
    """Compare names, since an email may be a placeholder and a false match would disclose a private link."""
    return member is not None and (not (member.name and person.name) or names_match(member.name, person.name))
