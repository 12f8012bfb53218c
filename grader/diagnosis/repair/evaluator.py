"""Scores candidates in the sandbox. Expected values stay in the judge, and the work done is counted."""

from collections.abc import Callable, Sequence

import msgspec

from grader.diagnosis.repair.answer_scores import PASSED, CallTest, Score
from grader.diagnosis.repair.line_ranking import TestTrace
from grader.execution.check_runner import CheckRecord
from grader.execution.check_selection import Check
from grader.execution.session import Session
from grader.rpc.candidates import (
    CANDIDATES_OPERATION,
    LIMIT_ERRORS,
    TOP_LEVEL,
    Candidate,
    CandidateRequest,
    FunctionInfo,
    InstallCandidate,
    ListFunctions,
    Outcome,
    RunCandidates,
)

# Work is counted in units of about 25 microseconds, but does not depend on the machine's speed or load.
_WORK_BUDGET = 20_000
_NUMERICAL_WORK_BUDGET = 4_000  # Smaller, as trial edits clear most statements of numerical code.
_CHECK_WORK_BUDGET = 12_000  # If a test is a whole check, whose verdict gives no value to compare.
_MAX_CHECK_WORK = 2 * _CHECK_WORK_BUDGET  # Ends a search in the middle of a batch of slow checks.
_WORK_PER_COMPILED_CHARACTER = 0.01
_WORK_PER_CHECK = 25  # A third of its cost: a question whose calls cannot be replayed gets more time.
_WORK_PER_CALLBACK = 2  # A third of its cost too.
_WORK_PER_TOP_LEVEL_RUN = 35
_WORK_PER_BYTE = 1 / 4000
_WORK_PER_TIMEOUT = 4000
_MIN_STEP_LIMIT = 400
_MAX_STEP_LIMIT = 50_000
_NOT_RUN = Outcome(error="not run")
_REQUEST_CPU_SECONDS = 10.0
_MAX_SEARCH_CPU_SECONDS = 15.0  # A backstop for code whose cost the counted work does not reflect.


class SearchAbortedError(Exception):
    """The sandbox process can run no more candidates."""


class SandboxEvaluator:
    def __init__(
        self,
        session: Session,
        run_check: Callable[[Check], CheckRecord],
        *,
        is_numerical: bool,
    ) -> None:
        """`run_check` runs a check in `session`. With `is_numerical`, a step is assumed to call numpy."""
        self.tests: list[CallTest | Check] = []
        self._session, self._run_check = session, run_check
        self._work_per_step = 0.2 if is_numerical else 0.02
        self._work = 0.0
        self._is_numerical = is_numerical
        self.budget_share = 1.0
        self._step_limit = _MAX_STEP_LIMIT
        self._has_traced = False
        self._compiled_texts: set[str] = set()  # The worker caches their code.
        self._generation = session.generation
        self._cpu_limit = session.get_cpu_seconds() + _MAX_SEARCH_CPU_SECONDS

    @property
    def budget_spent(self) -> float:
        budget = _WORK_BUDGET
        if self._is_numerical:
            has_checks = any(isinstance(test, Check) for test in self.tests)
            budget = _CHECK_WORK_BUDGET if has_checks else _NUMERICAL_WORK_BUDGET
        return self._work / (self.budget_share * budget)

    def list_functions(self, filenames: list[str]) -> list[FunctionInfo]:
        return self._send_request(ListFunctions(filenames), list[FunctionInfo])

    def trace_tests(self, candidate: Candidate) -> list[TestTrace]:
        """Also sets the step limit of later candidates, from the steps that `candidate` takes."""
        self._step_limit = _MAX_STEP_LIMIT // 10
        (results,) = self._run_tests([candidate], range(len(self.tests)), records_coverage=True)
        if not self._has_traced and any(outcome is _NOT_RUN for _, outcome in results):
            raise SearchAbortedError  # The submitted code is too slow.
        self._has_traced = True
        finished_steps = [outcome.step_count for _, outcome in results if not outcome.error]
        largest_size = max((_get_byte_count(test) // 8 for test in self.tests), default=0)
        step_limit = _MIN_STEP_LIMIT + 4 * max(finished_steps, default=_MIN_STEP_LIMIT) + 2 * largest_size
        self._step_limit = min(step_limit, _MAX_STEP_LIMIT)
        return [
            TestTrace(
                score,
                frozenset(outcome.covered_lines),
                self._get_work(test, outcome),
                outcome.error_line,
                outcome.error and f"{outcome.error}: {outcome.error_message}",
                isinstance(test, CallTest) and test.has_zero_argument,
                isinstance(test, CallTest) and test.has_empty_argument,
            )
            for test, (score, outcome) in zip(self.tests, results, strict=True)
        ]

    def score_candidates(self, candidates: Sequence[Candidate], tests: Sequence[int]) -> list[list[Score]]:
        return [[score for score, _ in results] for results in self._run_tests(candidates, tests)]

    def passes_check(self, candidate: Candidate, check: Check) -> bool:
        return self._run_check_test(candidate, check, records_coverage=False)[0].value == PASSED

    def _run_tests(
        self, candidates: Sequence[Candidate], indices: Sequence[int], *, records_coverage: bool = False
    ) -> list[list[tuple[Score, Outcome]]]:
        tests = [self.tests[index] for index in indices]
        call_tests = [test for test in tests if isinstance(test, CallTest)]
        outcome_lists: list[list[Outcome]] = [[] for _ in candidates]
        if call_tests and candidates:
            scripts = [test.script for test in call_tests]
            request = RunCandidates(list(candidates), scripts, self._step_limit, records_coverage)
            outcome_lists = self._send_request(request, list[list[Outcome]])
            self._work += sum(map(self._get_install_work, candidates))
        if len(outcome_lists) != len(candidates):
            raise SearchAbortedError
        all_results = []
        for candidate, outcome_list in zip(candidates, outcome_lists, strict=True):
            outcomes, results = iter(outcome_list), []
            for test in tests:
                if isinstance(test, CallTest):
                    outcome = next(outcomes, _NOT_RUN)
                    results.append((test.score_outcome(outcome), outcome))
                else:
                    results.append(self._run_check_test(candidate, test, records_coverage))
                outcome = results[-1][1]
                is_timeout = outcome.error in LIMIT_ERRORS and outcome.step_count <= self._step_limit
                self._work += self._get_work(test, outcome) + _WORK_PER_TIMEOUT * is_timeout
            all_results.append(results)
        return all_results

    def _run_check_test(
        self, candidate: Candidate, check: Check, records_coverage: bool
    ) -> tuple[Score, Outcome]:
        if self._work > _MAX_CHECK_WORK:
            raise SearchAbortedError
        self._send_request(InstallCandidate(candidate, 10 * self._step_limit, records_coverage), Outcome)
        record = self._run_check(check)
        self._work += _WORK_PER_CALLBACK * record.callback_count
        outcome = self._send_request(InstallCandidate({}, _MAX_STEP_LIMIT, False), Outcome)
        self._work += self._get_install_work(candidate)
        return Score(PASSED if record.passed else 0.0 if record.raised or outcome.error else 0.1), outcome

    def _get_install_work(self, candidate: Candidate) -> float:
        new_texts = [text for text in candidate.values() if text not in self._compiled_texts]
        self._compiled_texts.update(new_texts)
        compile_work = sum(3 + _WORK_PER_COMPILED_CHARACTER * min(len(text), 1000) for text in new_texts)
        return compile_work + _WORK_PER_TOP_LEVEL_RUN * (TOP_LEVEL in candidate)

    def _get_work(self, test: CallTest | Check, outcome: Outcome) -> float:
        base_work = (
            1.5 + _WORK_PER_BYTE * _get_byte_count(test) if isinstance(test, CallTest) else _WORK_PER_CHECK
        )
        return base_work + self._work_per_step * max(outcome.step_count, 0)

    def _send_request[T](self, request: CandidateRequest, reply_type: type[T]) -> T:
        session = self._session
        if session.generation != self._generation or session.get_cpu_seconds() > self._cpu_limit:
            raise SearchAbortedError
        session.begin_check(1, _REQUEST_CPU_SECONDS, hidden=True)
        reply = session.send_request(
            session.build_request(CANDIDATES_OPERATION, 0, (), msgspec.msgpack.encode(request))
        )
        try:
            return msgspec.msgpack.decode(reply.value, type=reply_type)
        except msgspec.DecodeError:
            raise SearchAbortedError from None


def _get_byte_count(test: CallTest | Check) -> int:
    return test.byte_count if isinstance(test, CallTest) else 0
