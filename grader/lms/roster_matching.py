"""Matches authors to roster entries. An ambiguous match selects nobody."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from grader.lms.gradebook_formats import match_moodle_identifiers
from grader.lms.raw_submission import Author
from grader.lms.roster import IdIndex, Person, Roster
from grader.models.errors import GraderError

# These layouts use LMS-internal ids, which may equal another person's student number.
_LAYOUTS_WITH_INTERNAL_IDS = ("canvas", "moodle", "brightspace", "roster")


class HasKeyAndName(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def name(self) -> str: ...


class RosterMatch(Struct, frozen=True):
    person: Person | None = None
    by_name: bool = False
    problem: str = ""  # Why there is no person.
    is_ambiguous: bool = False  # A candidate exists, but the match is uncertain.


class RosterMatcher:
    """A roster, indexed for the authors of one layout."""

    def __init__(self, roster: Roster, layout: str) -> None:
        self.roster = roster
        self.layout = layout
        # These downloads use the same ids in the archive and in the gradebook.
        self.uses_same_ids = roster.lms == layout != "brightspace"
        self._key_index = IdIndex((person.key, [person.key]) for person in roster.people)
        self._groups: dict[str, list[Person]] = defaultdict(list)
        for person in roster.people:
            if person.group:
                self._groups[_normalize_name(person.group)].append(person)

    def match_author(self, author: Author) -> RosterMatch:
        id_matches = self._find_by_id(author)
        confirmed = [person for person in id_matches if self._is_id_match_confirmed(author, person)]
        if len(confirmed) == 1:
            return RosterMatch(confirmed[0])
        name_matches = [] if self.uses_same_ids or confirmed else self._find_by_name(author)
        if len(name_matches) == 1 and not (id_matches and self.layout == "roster"):
            return RosterMatch(name_matches[0], by_name=True)
        if len(candidates := confirmed or name_matches) > 1:
            return RosterMatch(
                problem=f"fits {' and '.join(map(describe_person, candidates[:5]))}", is_ambiguous=True
            )
        if id_matches:
            return RosterMatch(
                problem=f"has the id of {describe_person(id_matches[0])} but not their name",
                is_ambiguous=True,
            )
        return RosterMatch(problem="is not on the roster")

    def find_group_members(self, author: Author) -> list[Person]:
        """Return the members of the group that `author` names.

        The name must match, to exclude tutorial groups.
        """
        members = self._groups.get(_normalize_name(author.name or author.key), [])
        by_id = self._find_by_id(author) if members else []
        if any(not author.name or names_match(author.name, person.name) for person in by_id):
            return []
        if self.layout == "canvas" and self.uses_same_ids:  # The id is one member's.
            return [member for member in members if any(member.group == person.group for person in by_id)]
        return members if len({member.group for member in members}) == 1 else []

    def _find_by_id(self, author: Author) -> list[Person]:
        if self.uses_same_ids:
            return [self.roster.by_key[key] for key in self._key_index.find(author.key)]
        ids = filter(None, (author.key, author.email))
        return list(dict.fromkeys(person for text in ids for person in self.roster.find_all(text)))

    def _is_id_match_confirmed(self, author: Author, person: Person) -> bool:
        if self.uses_same_ids and self.layout == "moodle":  # A group's number looks like a participant's.
            return (
                names_match(author.name, person.name) or _normalize_name(author.name) == self._anonymous_name
            )
        if self.uses_same_ids or self.layout not in _LAYOUTS_WITH_INTERNAL_IDS or not author.key.isdigit():
            return True
        if author.email and author.email.casefold() == person.email.casefold():
            return True
        if person.name and split_name(author.name) not in ([], ["participant"]):
            return names_match(author.name, person.name)
        # With no names to compare, a number counts only where staff wrote it themselves.
        return self.layout == "roster" or not self.roster.lms or author.key in person.linked_ids

    def _find_by_name(self, author: Author) -> list[Person]:
        return list(self._name_index.get(_normalize_name(author.name or author.key), {}))

    @cached_property
    def _name_index(self) -> dict[str, dict[Person, None]]:
        index: dict[str, dict[Person, None]] = defaultdict(dict)
        for person in self.roster.people:
            for spelling in {
                *_get_name_rotations(person.name),
                _normalize_name(person.email.partition("@")[0]),
            } - {""}:
                index[spelling][person] = None
        return index

    @cached_property
    def _anonymous_name(self) -> str:
        """The worksheet's word for a participant, which is everyone's name under anonymous marking."""
        return _normalize_name(next(iter(match_moodle_identifiers(self.roster.table).values()))["word"])


def merge_rosters(rosters: Sequence[Roster]) -> Roster:
    """Merge the tracks, groups, extensions and ids of the other `rosters` into the gradebook export."""
    base, *others = sorted(rosters, key=lambda roster: roster.lms is None)
    for other in others:
        if other.lms:
            raise GraderError(f"{base.table.name} and {other.table.name} are both gradebooks. Give one.")
        matcher = RosterMatcher(base, "roster")
        people = dict(base.by_key)
        lines: dict[str, int] = {}
        for extra_person in other.people:
            location = f"{other.table.name}:{extra_person.line}: {describe_person(extra_person)}"
            matches = [
                matcher.match_author(Author(text, extra_person.name, extra_person.email))
                for text in extra_person.ids
            ]
            by_id = {match.person for match in matches if match.person and not match.by_name}
            candidates = by_id or {match.person for match in matches if match.person}
            ambiguities = [match.problem for match in matches if match.is_ambiguous]
            if len(candidates) > 1 or (ambiguities and not by_id):
                problem = (
                    ambiguities[0]
                    if ambiguities
                    else f"fits {' and '.join(sorted(map(describe_person, candidates)))}"
                )
                raise GraderError(f"{location} {problem} in {base.table.name}.")
            person = (
                _merge_person(candidates.pop(), extra_person) if candidates else replace(extra_person, line=0)
            )
            if (first_line := lines.setdefault(person.key, extra_person.line)) != extra_person.line:
                raise GraderError(f"{location} is the same student as on line {first_line}.")
            people[person.key] = person
        base = Roster(
            people.values(),
            table=base.table,
            lms=base.lms,
            columns=base.columns | other.columns,
            ignored_columns=base.ignored_columns + other.ignored_columns,
            warnings=base.warnings + other.warnings,
        )
    return base


def _merge_person(person: Person, extra: Person) -> Person:
    fields = ("track", "group", "extension", "submitted")
    overrides = {field: getattr(extra, field) for field in fields if getattr(extra, field)}
    if extra.submitted:  # A submission time from staff accepts a draft.
        overrides["is_draft"] = False
    ids = tuple(dict.fromkeys(person.ids + extra.ids))
    return replace(
        person, ids=ids, linked_ids=person.linked_ids + extra.ids, name=person.name or extra.name, **overrides
    )


def describe_person(person: HasKeyAndName) -> str:
    return f"{person.key} ({person.name})" if person.name and person.name != person.key else person.key


def split_name(name: str) -> list[str]:
    """Split a name, without its case, accents and punctuation."""
    if not name.isascii():
        name = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return re.findall(r"[^\W_]+", name.casefold())


def names_match(first: str, second: str) -> bool:
    """Compare two names, allowing surname-first order, Canvas's omitted spaces and a middle name."""
    if _get_name_rotations(first) & _get_name_rotations(second):
        return True
    shorter, longer = sorted((set(split_name(first)), set(split_name(second))), key=len)
    return len(shorter) > 1 and shorter <= longer


def _normalize_name(name: str) -> str:
    return "".join(split_name(name))


def _get_name_rotations(name: str) -> set[str]:
    parts = split_name(name)
    return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))}
