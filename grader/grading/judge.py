"""Entry points of the pipeline, with the repeated runs that keep a fault of ours out of a mark."""

import dataclasses
import errno
import os
import traceback
import zlib
from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from grader.diagnosis.known_mistakes import Mistake
from grader.diagnosis.time_limited_session import TimeLimitedSession
from grader.execution.check_runner import HoldError
from grader.execution.load_job import LoadJob
from grader.execution.message_log import NondeterministicCheckError
from grader.execution.sandbox_session import SandboxSession
from grader.execution.session import Session
from grader.grading import course_modules, follow_through, reruns, scoring
from grader.grading.context import GradingContext
from grader.grading.options import GradingOptions
from grader.grading.pipeline import SessionFactory, run_pipeline
from grader.grading.repair_stage import TaintedSessionFactory
from grader.loader.project import CODE_SUFFIX
from grader.models.errors import GraderError, UnreadableSubmissionError
from grader.models.result import Result
from grader.models.submission import Submission
from grader.rpc.load_plan import LoadPlan
from grader.sandbox.errors import CpuStarvationError, ForkServerError, SandboxKilledError

_MAX_KILL_RETRIES = 5


def grade_submission(context: GradingContext, submission: Submission, options: GradingOptions) -> Result:
    """Grade `submission` in the sandbox. No question gets less than it would with plain Python's loading."""
    load_job = _create_load_job(context, submission, context.baseline.plan)
    first_outcomes = reruns.FailureLog()
    result = _run_load_job(
        context, submission, options._replace(on_first_round=first_outcomes.record), load_job
    )
    if load_job.has_failed and load_job.plan.mode == "sliced" and not load_job.plan.replay:
        plain_job = _create_load_job(context, submission, replace(context.baseline.plan, mode="plain"))
        return _run_load_job(context, submission, options, plain_job)
    if context.assignment.rubric.run == "script":  # Each check has run the file as Python does.
        return result
    for plan in reruns.iter_rerun_plans(context.baseline, load_job.summaries, result):
        if not (failed_questions := reruns.find_failed_questions(result)):
            break
        if plan.reread_names and not options.rereads_variables:
            continue
        load_job = _create_load_job(context, submission, plan)
        load_job.deadline = options.deadline
        # The other stages cost far more than the failed checks, so they run only if an outcome changes.
        failed_ids, new_outcomes = tuple(question.id for question in failed_questions), reruns.FailureLog()
        expected_failures = first_outcomes.describe_failures(failed_ids)
        trial_options = options._replace(
            question_ids=failed_ids,
            check_ids=frozenset(expected_failures),
            scores_only=True,
            on_first_round=new_outcomes.record,
        )
        rerun = _run_load_job(context, submission, trial_options, load_job)
        if rerun.status == "graded" and new_outcomes.describe_failures(failed_ids) != expected_failures:
            rerun = _run_load_job(context, submission, options, load_job)
            if rerun.status == "graded":
                result = reruns.merge_results(result, rerun, prefers_rerun=plan.mode == "plain")
        if rerun.status == "held" and not load_job.has_failed:
            return rerun  # Its unknown score might be the better one.
    return result


def _create_load_job(context: GradingContext, submission: Submission, plan: LoadPlan) -> LoadJob:
    assert context.loaded.launcher
    # Not the course seed: output printed during loading may be shown to the student.
    seed = zlib.crc32((context.baseline.seed or "").encode())
    files, rubric = submission.files, context.assignment.rubric
    if not rubric.needs_code and not any(map(CODE_SUFFIX.search, files)):
        files = files | {plan.file_name: b""}  # Without any code, the loader would hold the result.
    return LoadJob(files, plan, rubric.limits, context.loaded.launcher, seed)


def _run_load_job(
    context: GradingContext, submission: Submission, options: GradingOptions, load_job: LoadJob
) -> Result:
    def open_session(
        replaced_names: follow_through.ReplacedNames, with_grading_data: bool, job: LoadJob = load_job
    ) -> Session:
        replacements = follow_through.build_replacements(
            context.replacements_by_name, replaced_names, context.baseline
        )
        data = context.assignment.read_data_files(grading=with_grading_data)
        secret = with_grading_data or bool(replacements.values) or job is not load_job
        return SandboxSession(job, data, replacements, starts_tainted=secret)

    def open_tainted_session(
        files: Mapping[str, bytes], replaced_names: follow_through.ReplacedNames, with_grading_data: bool
    ) -> Session:
        job = dataclasses.replace(load_job, files=dict(files), summaries=[])
        return open_session(replaced_names, with_grading_data, job)

    grade = partial(grade_solution, context, submission, options, open_session, open_tainted_session)
    result = grade()
    if reruns.find_failed_questions(result) and _mentions_full_disk(result):
        result = grade()  # The disk may have space again.
    if reruns.find_failed_questions(result):
        free_mb = load_job.launcher.get_free_megabytes()
        if free_mb < (load_job.limits.scratch_mb if _mentions_full_disk(result) else 1):
            reason = f"The temporary directory has {free_mb} MB free. Free some space, or set TMPDIR."
            result = scoring.build_held_result(context.assignment, submission, reason)
    return result


def grade_mistake(context: GradingContext, mistake: Mistake, options: GradingOptions) -> Result:
    """Grade the reference with `mistake` applied."""
    module = context.reference_module
    assert module
    # The search for `forbid` entries would read only the reference's source, which the audit grades itself.
    plan = replace(context.baseline.plan, forbid=(), forbid_by_name={})

    def open_session(replaced_names: follow_through.ReplacedNames, with_grading_data: bool) -> Session:
        names = (
            vars(module) if mistake.name in replaced_names else course_modules.apply_mistake(module, mistake)
        )
        return TimeLimitedSession(names, plan)

    return grade_solution(context, Submission(mistake.code, {}), options, open_session)


def grade_solution(
    context: GradingContext,
    submission: Submission,
    options: GradingOptions,
    session_factory: SessionFactory,
    open_tainted_session: TaintedSessionFactory | None = None,
) -> Result:
    """Grade the solution that `session_factory` opens.

    Any grader error except `ForkServerError` gives a held result.
    """
    reason = submission.refusal or context.baseline.hold_reason
    retries = {CpuStarvationError: 1, SandboxKilledError: _MAX_KILL_RETRIES}
    while not reason:
        try:
            with course_modules.suppress_output():
                return run_pipeline(context, submission, options, session_factory, open_tainted_session)
        except (CpuStarvationError, SandboxKilledError) as fault:
            if isinstance(fault, SandboxKilledError) and context.loaded.snapshot.has_changed():
                raise ForkServerError(f"{fault} Grade it again.") from None  # A retry needs a new judge.
            retries[type(fault)] -= 1
            if retries[type(fault)] < 0 or context.loaded.snapshot.has_changed():
                reason = f"{fault} Grade it again."
        except NondeterministicCheckError:  # The cache has disabled itself.
            if context.loaded.needs_restart():
                raise ForkServerError("A check is not deterministic. Grade it again.") from None
        except ForkServerError:
            raise  # The pool replaces this judge and its fork server.
        except UnreadableSubmissionError as error:
            reason = str(error)
            submission = replace(submission, refusal=reason)
        except (HoldError, GraderError) as error:
            reason = str(error) or type(error).__name__
        except Exception:
            reason = f"The grader failed.\n{traceback.format_exc()}"
        finally:
            if context.reference:
                context.reference.close()
    return scoring.build_held_result(context.assignment, submission, reason)


def _mentions_full_disk(result: Result) -> bool:
    serialized = result.to_json()
    return any(os.strerror(code).encode() in serialized for code in (errno.ENOSPC, errno.EDQUOT))
