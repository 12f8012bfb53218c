"""The service's components and background threads."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

from filelock import FileLock, Timeout

from grader.grading.pool import count_cpus
from grader.models.errors import CourseError, GraderError
from grader.server import sessions
from grader.server.catalog import AssignmentVersion, Catalog
from grader.server.class_list import ClassCache
from grader.server.config import ServerConfig
from grader.server.database import Database
from grader.server.grader_cache import GraderCache
from grader.server.grading_queue import GradingQueue, requeue_attempts
from grader.server.handouts import HandoutCache
from grader.server.keys import KeyStore
from grader.server.lti.http_client import LmsHttpClient
from grader.server.lti.launch import LaunchVerifier
from grader.server.lti.memberships import RosterSynchronizer
from grader.server.lti.scores import ScoreSender
from grader.server.lti.service_client import ServiceClient
from grader.server.release import list_classrooms_due_for_release, reapply_rules, set_released
from grader.server.tables import Attempt, Enrolment
from grader.server.upload_validation import UploadValidator
from grader.server.workspace.leases import LeaseTable

log = logging.getLogger(__name__)
CLUSTER_JOBS = 32  # Attempts in flight on a cluster, unless --jobs says otherwise.
POLL_INTERVAL_SECONDS = 1.0


class Service:
    def __init__(self, config: ServerConfig) -> None:
        self.config = config
        self.catalog = Catalog(config.course)
        with ExitStack() as stack:
            stack.enter_context(_lock_state_directory(config))
            self.keys = KeyStore(config.state / "keys")
            self.database = Database(config.database_url, config.state, self.catalog)
            stack.callback(self.database.close)
            with self.database.write() as db:
                sessions.get_or_create_owner(db)
            self._resources = stack.pop_all()
        self.http_client = LmsHttpClient(config.lms_networks)
        self.verifier = LaunchVerifier(self.http_client)
        service_client = ServiceClient(self.keys, self.http_client)
        self.score_sender = ScoreSender(self.database, service_client)
        self.roster_synchronizer = RosterSynchronizer(self.database, self.catalog, service_client)
        self.handouts = HandoutCache(config.state / "handouts")
        self.class_cache = ClassCache()
        self.leases = LeaseTable()
        self.graders = GraderCache(config, [config.state, *filter(None, [self.database.sqlite_path])])
        self.upload_validator = UploadValidator(self.catalog, self.graders)
        self.stop_event = threading.Event()
        self._queue = GradingQueue(self.database, self.catalog, self.graders, self.stop_event)
        self._attempts_pending = threading.Event()
        self._scores_pending = threading.Event()
        self._threads: list[threading.Thread] = []
        self._applied_versions: dict[str, AssignmentVersion] = {}

    def get_owner_link(self) -> str:
        with self.database.write() as db:
            return self.config.public_url + sessions.get_link_path(
                self.keys, sessions.get_or_create_owner(db)
            )

    def _check_confinement(self) -> None:
        """Raise at start-up, rather than at the first upload, if confinement is unavailable."""
        for version in self.catalog.versions.values():
            with suppress(CourseError), self.graders.acquire(version) as grader:
                grader.prepare()
                return

    def start(self, *, check_confinement: bool = False) -> None:
        """Start the background threads. Those that grade nothing run during the confinement check."""
        self._start_thread(self._preload_class_rows, self.stop_event)
        self._start_thread(self._run_periodic_tasks, self.stop_event)
        if check_confinement:
            self._check_confinement()
        for _ in range(self.config.jobs or (CLUSTER_JOBS if self.config.scheduler else count_cpus())):
            self._start_thread(self._grade_next, self._attempts_pending)
        self._start_thread(self._sync_with_lms, self._scores_pending)

    def _start_thread(self, run_once: Callable[[], bool], wake_event: threading.Event) -> None:
        thread = threading.Thread(target=self._run_worker_loop, args=(run_once, wake_event), daemon=True)
        thread.start()
        self._threads.append(thread)

    @property
    def is_healthy(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def notify_workers(self) -> None:
        """Wake the grading and score threads, which may have pending work."""
        self._attempts_pending.set()
        self._scores_pending.set()

    def warm_up(self, version: AssignmentVersion) -> None:
        """Start the judge and build the handout for `version` in the background."""
        self.handouts.get_or_start_build(version)
        if not self.graders.is_cached(version):
            threading.Thread(target=self.upload_validator.load_plan, args=[version], daemon=True).start()

    def close(self) -> None:
        self.stop_event.set()
        self.notify_workers()
        self.graders.close()
        for thread in self._threads:
            thread.join(timeout=2)
        self.graders.close()  # A thread may have acquired a new grader while stopping.
        self.http_client.close()
        self._resources.close()

    def _run_worker_loop(self, run_once: Callable[[], bool], wake_event: threading.Event) -> None:
        while not self.stop_event.is_set():
            try:
                if not run_once() and wake_event.wait(POLL_INTERVAL_SECONDS) and not self.stop_event.is_set():
                    wake_event.clear()
            except Exception:  # The database is down or the disk is full; the work stays queued.
                log.exception("Background work failed, and will be tried again")
                self.stop_event.wait(5 * POLL_INTERVAL_SECONDS)

    def _grade_next(self) -> bool:
        if graded := self._queue.grade_next():
            self._scores_pending.set()
        return graded

    def _sync_with_lms(self) -> bool:
        sender = self.score_sender
        return self.roster_synchronizer.sync_next() or sender.send_next() or sender.verify_next()

    def _preload_class_rows(self) -> bool:
        with self.database.read() as db:
            self.class_cache.preload_rows(db, self.catalog.versions)
        return False

    def _run_periodic_tasks(self) -> bool:
        self.catalog.refresh()
        for assignment_id, version in self.catalog.versions.items():
            with self.database.read() as db:
                due_classroom_ids = list_classrooms_due_for_release(db, version)
            if due_classroom_ids or self._applied_versions.get(assignment_id) is not version:
                self._apply_version(version)
        self.graders.close_unused(self.catalog)
        return False

    def _apply_version(self, version: AssignmentVersion) -> None:
        assignment = version.assignment
        with self.database.write() as db:
            for classroom_id in list_classrooms_due_for_release(db, version):
                set_released(db, assignment, classroom_id, True, by_deadline=True)
            if self._applied_versions.get(assignment.id) is not version:
                # An edit or a restart may have changed the rules, or fixed the cause of a held result.
                is_startup = assignment.id not in self._applied_versions
                reapply_rules(db, assignment, keeps_change_times=is_startup)
                requeue_attempts(db, Enrolment.assignment == assignment.id, Attempt.held.is_(True))
        self._applied_versions[assignment.id] = version
        self.notify_workers()


def _lock_state_directory(config: ServerConfig) -> ExitStack:
    """Create `config.state` with mode 0700 and a .gitignore, and lock it against a second server."""
    directory = config.state
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (directory / "keys").is_dir() and any(directory.glob("[!.]*")):
        raise GraderError(
            f"{directory} is not empty and has no keys in it. The service needs a directory of its own."
        )
    directory.chmod(0o700)
    (directory / ".gitignore").write_text("*\n")
    stack = ExitStack()
    try:
        stack.enter_context(FileLock(directory / ".lock", timeout=0, thread_local=False))
    except Timeout as error:
        raise GraderError(
            f"Another `grader serve` is using {directory}. Stop it, or give --state."
        ) from error
    return stack
