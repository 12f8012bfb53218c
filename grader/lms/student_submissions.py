"""Selects the submission that counts for each student."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from grader.lms.entries import ZIP_ERRORS
from grader.lms.raw_submission import Author, Download, RawSubmission
from grader.lms.roster import Person, Roster
from grader.lms.roster_matching import RosterMatch, RosterMatcher, describe_person, names_match
from grader.lms.submission_files import MAX_SUBMISSION_BYTES, build_submission
from grader.models.submission import Submission

REFUSED_DIGEST_PREFIX = "refused:"


class Student(Struct, frozen=True):
    key: str
    name: str
    raw_submission: RawSubmission
    person: Person | None = None
    unmatched_reason: str = ""  # Why the roster has no row for them.
    hold_reason: str = ""  # Why their work cannot be graded.
    group: str = ""
    matched_by_name: bool = False  # Whether only their name ties them to the roster.

    @property
    def ids(self) -> tuple[str, ...]:
        """Everything by which staff may refer to them."""
        emails = (
            author.email for author in self.raw_submission.authors if author.key == self.key and author.email
        )
        return (self.key, *emails, *(self.person.ids if self.person else ()))

    @property
    def roster_line(self) -> int:
        """Their line in the first roster, or 0."""
        return self.person.line if self.person else 0

    def read_submission(self, track: str | None = None) -> Submission:
        submission = build_submission(self.raw_submission.files.values(), self.key, track)
        return replace(
            submission, refusal=self.hold_reason or self.raw_submission.refusal or submission.refusal
        )

    def get_digest(self, submission: Submission) -> str:
        """Return the digest of `submission`. If it was refused and has no files, hash its entries."""
        entries = sorted(self.raw_submission.files.values(), key=lambda entry: entry.name)
        if submission.files or not (entries and submission.refusal):
            return submission.digest()
        digest = hashlib.sha256()
        is_within_limit = sum(entry.size for entry in entries) <= MAX_SUBMISSION_BYTES
        for entry in entries:
            digest.update(f"{entry.name!a}:{entry.size}:".encode())
            if is_within_limit and not entry.problem:
                with suppress(OSError, *ZIP_ERRORS):
                    digest.update(entry.read())
        return REFUSED_DIGEST_PREFIX + digest.hexdigest()


class ClassSubmissions(Struct, frozen=True):
    students: list[Student]  # In order of key.
    missing: list[Person]  # On the roster, with no submission that is surely theirs.
    files: list[tuple[str, str, str]]  # Each file's path, status and student keys.


class _Attribution(Struct, frozen=True):
    """The attribution of a raw submission to one author."""

    author: Author
    raw_submission: RawSubmission
    match: RosterMatch
    group: str = ""


def find_students(download: Download, roster: Roster | None) -> ClassSubmissions:
    attributions = _list_attributions(download, roster)
    by_key: dict[str, list[_Attribution]] = defaultdict(list)
    for attribution in _resolve_roster_conflicts(attributions):
        by_key[attribution.author.key].append(attribution)
    students = [_select_submission(by_key[key]) for key in sorted(by_key)]

    held_keys = {student.key for student in students if student.hold_reason}
    counted = {student.raw_submission for student in students}
    owners: dict[RawSubmission, list[str]] = defaultdict(list)
    for attribution in attributions:
        owners[attribution.raw_submission].append(attribution.author.key)
    files = [(path, file_status, "") for path, file_status in download.unused_files.items()]
    for raw_submission, keys in owners.items():
        file_status = (
            "held" if held_keys.issuperset(keys) else "graded" if raw_submission in counted else "superseded"
        )
        files += [(path, file_status, " ".join(keys)) for path in raw_submission.files]

    matched_keys = {student.person.key for student in students if student.person}
    matched_keys |= {
        attribution.match.person.key
        for attribution in attributions
        if attribution.match.person and attribution.author.key in held_keys
    }
    missing = [person for person in roster.people if person.key not in matched_keys] if roster else []
    return ClassSubmissions(students, missing, sorted(files))


def _list_attributions(download: Download, roster: Roster | None) -> list[_Attribution]:
    matcher = roster and RosterMatcher(roster, download.layout)
    attributions = []
    for raw_submission in download.raw_submissions:
        author_names = [author.name or author.key for author in raw_submission.authors]
        group = " & ".join(author_names) if len(author_names) > 1 else ""
        for author in raw_submission.authors:
            if members := matcher and not group and matcher.find_group_members(author):
                attributions += [
                    _Attribution(
                        Author(member.key, member.name),
                        raw_submission,
                        RosterMatch(member),
                        member.group or "",
                    )
                    for member in members
                ]
            else:
                attributions.append(
                    _Attribution(
                        author,
                        raw_submission,
                        matcher.match_author(author) if matcher else RosterMatch(),
                        group,
                    )
                )
    return attributions


def _resolve_roster_conflicts(attributions: list[_Attribution]) -> list[_Attribution]:
    """Discard a match by name if another author matches the same roster row."""
    keys: dict[str, dict[str, bool]] = defaultdict(dict)
    for attribution in attributions:
        if attribution.match.person:
            keys[attribution.match.person.key][attribution.author.key] = attribution.match.by_name
    resolved_attributions = []
    for attribution in attributions:
        person = attribution.match.person
        conflicting_keys = dict(keys[person.key]) if person else {}
        conflicting_keys.pop(attribution.author.key, None)
        if person and conflicting_keys and (attribution.match.by_name or not all(conflicting_keys.values())):
            problem = f"fits {describe_person(person)}, and so does {' and '.join(conflicting_keys)}"
            # Two submissions under two of one person's ids are both theirs, and one must be removed.
            match = RosterMatch(
                None if attribution.match.by_name else person, problem=problem, is_ambiguous=True
            )
            attribution = replace(attribution, match=match)
        resolved_attributions.append(attribution)
    return resolved_attributions


def _select_submission(attributions: list[_Attribution]) -> Student:
    """Select the latest attempt that contains code, so that a later PDF upload does not replace it."""
    attributions = list(
        {
            (attribution.raw_submission, attribution.author): attribution for attribution in attributions
        }.values()
    )
    attempts = [
        attribution for attribution in attributions if attribution.raw_submission.has_code
    ] or attributions
    times = {attribution.raw_submission.submitted for attribution in attempts}
    is_ordered = len(attempts) == 1 or (None not in times and len(times) == len(attempts))
    last = max(attempts, key=_get_submission_time) if is_ordered else attempts[0]
    person, hold_reason = last.match.person, ""
    if not is_ordered or not all(_is_same_author(last, attribution) for attribution in attributions):
        locations = sorted(
            {
                next(iter(attribution.raw_submission.files), "").partition("/")[0]
                for attribution in attributions
            }
        )
        hold_reason = f"Several submissions have this key: {', '.join(locations)}. Remove all but one."
    elif person and last.match.is_ambiguous:
        hold_reason = f"This submission {last.match.problem}. Remove all but one."
        person = None
    name = person.name if person and person.name else last.author.name
    return Student(
        last.author.key,
        name,
        last.raw_submission,
        person,
        last.match.problem,
        hold_reason,
        last.group,
        last.match.by_name,
    )


def _get_submission_time(attribution: _Attribution) -> datetime:
    return attribution.raw_submission.submitted or datetime.min


def _is_same_author(first: _Attribution, second: _Attribution) -> bool:
    if first.match.person and second.match.person:
        return first.match.person == second.match.person
    names = first.author.name, second.author.name
    return first.author.email == second.author.email and (not all(names) or names_match(*names))


def list_match_notices(class_submissions: ClassSubmissions, roster: Roster | None, layout: str) -> list[str]:
    """Return notices for staff about uncertain matches between submissions and `roster`."""
    notices = roster.notices if roster else []
    if by_name := sum(student.matched_by_name for student in class_submissions.students):
        notices.append(f"Submissions matched to the roster by name, for want of a shared id: {by_name}.")
    if class_submissions.missing and any(student.unmatched_reason for student in class_submissions.students):
        notices.append("An unmatched submission may belong to a student who seems to have handed in nothing.")
    if superseded := sum(file_status == "superseded" for _, file_status, _ in class_submissions.files):
        notices.append(f"Files superseded by another attempt, and listed in files.csv: {superseded}.")
    for student in class_submissions.students if roster and roster.lms == layout == "canvas" else ():
        name = student.raw_submission.authors[0].name
        if student.person and not student.group and not names_match(name, student.name):
            notices.append(
                f"{describe_person(student)} handed in as '{name}'. If that is a group, "
                "only they get its mark "
                "until a roster has a Group column."
            )
    for person in class_submissions.missing:
        if not person.line and roster:
            notices.append(
                f"{describe_person(person)} is in a second roster, but not in {roster.table.name}."
            )
    return notices
