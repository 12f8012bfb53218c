"""Handout archives, built in a background thread because each build audits the assignment."""

import hashlib
import logging
import threading
import time
from pathlib import Path
from weakref import WeakKeyDictionary

from grader.config import Assignment
from grader.models.errors import GraderError
from grader.server.catalog import AssignmentVersion
from grader.server.keys import write_private_file

log = logging.getLogger(__name__)
RETRY_SECONDS = 300


class HandoutCache:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._build_lock = threading.Lock()
        self._build_start_times: WeakKeyDictionary[AssignmentVersion, float] = WeakKeyDictionary()
        self._paths: WeakKeyDictionary[AssignmentVersion, Path | None] = WeakKeyDictionary()
        self.build_errors: WeakKeyDictionary[AssignmentVersion, str] = WeakKeyDictionary()

    def get_or_start_build(self, version: AssignmentVersion) -> Path | None:
        """Return the path of the handout for `version`, or None until a background build has written it."""
        start_time = self._build_start_times.get(version)
        if (path := self._paths.get(version)) and not path.exists():
            start_time = self._paths[version] = None
        if start_time is None and (path := self._get_path(version)).exists():
            self._build_start_times[version], self._paths[version] = time.monotonic(), path
        elif start_time is None or (
            version in self.build_errors and time.monotonic() - start_time > RETRY_SECONDS
        ):
            self._build_start_times[version] = time.monotonic()
            threading.Thread(target=self._build_and_store, args=[version], daemon=True).start()
        return self._paths.get(version)

    def _get_path(self, version: AssignmentVersion) -> Path:
        return self._directory / version.assignment.id / f"{_compute_cache_key(version)}.zip"

    def _build_and_store(self, version: AssignmentVersion) -> None:
        try:
            path = self._get_path(version)
            directory = path.parent
            with self._build_lock:
                if not path.exists():
                    data = build_handout(version.assignment)
                    directory.mkdir(parents=True, exist_ok=True)
                    for old_path in directory.iterdir():
                        old_path.unlink()
                    write_private_file(path, data)
        except Exception as error:
            is_unexpected = not isinstance(error, GraderError | OSError)
            log.warning("No handout for %s: %s", version.assignment.id, error, exc_info=is_unexpected)
            self.build_errors[version] = str(error)
        else:
            self._paths[version] = path
            self.build_errors.pop(version, None)


def build_handout(assignment: Assignment) -> bytes:
    from grader.authoring.handout import build_handout_zip

    return build_handout_zip(assignment)


def _compute_cache_key(version: AssignmentVersion) -> str:
    """Hash the fingerprint and top-level files. A handout does not depend on `late` or `attempts`."""
    hasher = hashlib.sha256(repr(version.fingerprint).encode())
    for path in sorted(version.assignment.directory.glob("[!.]*")):
        if path.is_file() and path.name != "rubric.yaml":
            hasher.update(path.read_bytes())
    return hasher.hexdigest()[:24]
