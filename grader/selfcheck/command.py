"""`python check.py`."""

import argparse
import contextlib
import gc
import json
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from grader import report
from grader.lms.submission_files import read_submission
from grader.models.errors import GraderError
from grader.models.result import Finding, Result
from grader.models.submission import Submission
from grader.sandbox.launcher import Launcher
from grader.sandbox.startup import SINGLE_THREAD_ENVIRONMENT
from grader.selfcheck.offline import Handout, all_passed

if TYPE_CHECKING:
    from grader.execution.call_log import CallSequence
    from grader.grading.context import GradingContext

REPORT_FILE_NAME = "report.html"
_POLL_SECONDS = 0.01


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python check.py", description="Run the public checks on your work."
    )
    parser.add_argument("question", nargs="?", help="check only this question")
    parser.add_argument(
        "--file", type=Path, help="check this file, directory or zip, not the work beside check.py"
    )
    parser.add_argument("--track", help="your track, if the assignment has tracks")
    parser.add_argument("--html", action="store_true", help=f"also write the report to {REPORT_FILE_NAME}")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--json", action="store_true", help="print the result as JSON, and nothing else")
    mode.add_argument("--watch", action="store_true", help="check again whenever you save")
    mode.add_argument("--debug", action="store_true", help="step through the first failing example in pdb")
    return parser


def main(directory: Path) -> int:
    """Return 0 if every public check passes, 1 if not, and 2 if nothing could be checked."""
    arguments = _build_parser().parse_args()
    # Most of a run is imports. They make little garbage, and numpy's idle threads would slow the sandbox's.
    gc.disable()
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)
    try:
        arguments.html |= _delete_report(directory)
        handout = Handout(directory)
        assignment = handout.assignment
        launcher = Launcher(
            preload=assignment.get_preloaded_modules(),
            limits=assignment.get_sandbox_limits(),
            trusted=True,
            private=(),
        )
        with contextlib.closing(launcher):
            command = _CheckCommand(handout, arguments)
            while (status := handout.run_with_context(launcher, command.run)) is None:
                pass
        return status
    except (GraderError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 0 if arguments.watch else 130
    finally:
        gc.freeze()  # Skips garbage collection at exit.


def _delete_report(directory: Path) -> bool:
    """Delete the report of an earlier run from `directory`, and return whether there was one."""
    path = directory / REPORT_FILE_NAME
    if is_report := path.is_file() and b'<article class="report">' in path.read_bytes():
        path.unlink()
    return is_report


class _CheckCommand:
    def __init__(self, handout: Handout, arguments: argparse.Namespace) -> None:
        self.handout, self.arguments = handout, arguments
        self.source: Path = (arguments.file or handout.directory).absolute()
        self._last_file_stamps: object = None

    def run(self, context: "GradingContext") -> int | None:
        """Return the exit status, or None to be called again with a fresh judge."""
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        if not self.arguments.watch:
            return self._run_checks(context)
        while True:
            if (file_stamps := self._get_file_stamps()) == self._last_file_stamps:
                time.sleep(_POLL_SECONDS)
                continue
            self._last_file_stamps = file_stamps
            print("\033[2J\033[H" if sys.stdout.isatty() and sys.platform != "win32" else "", end="")
            try:
                self._run_checks(context)
            except (GraderError, OSError) as error:  # An editor may be halfway through saving.
                print(error)
            print("Watching for changes. Press Ctrl-C to stop.", flush=True)
            if context.loaded.needs_restart():
                return None

    def _get_file_stamps(self) -> object:
        paths = [
            self.source,
            *self.source.glob("*.ipynb"),
            *map(self.source.joinpath, self.handout.assignment.rubric.prediction_files),
            *self.source.glob("*.py"),
            *self.source.glob("*/*.py"),
            *self.source.glob("*/*/*.py"),
        ]
        stamps = []
        for path in paths[self.source.is_dir() :]:
            with contextlib.suppress(OSError):
                stamps.append((path, path.stat().st_mtime_ns, path.stat().st_size))
        return sorted(stamps)

    def _read_submission(self) -> Submission:
        submission = read_submission(self.source, "you", self.arguments.track)
        paths = map(self.handout.directory.joinpath, self.handout.assignment.rubric.prediction_files)
        predictions = {path.name: path.read_bytes() for path in paths if path.is_file()}
        if self.arguments.file:
            return replace(submission, files=predictions | submission.files)
        # Other files here would not be there at grading.
        code_files = {
            name: data for name, data in submission.files.items() if name.lower().endswith((".py", ".ipynb"))
        }
        return replace(
            submission,
            files={name: data for name, data in code_files.items() if name != "check.py"} | predictions,
        )

    def _run_checks(self, context: "GradingContext") -> int:
        from grader.grading.judge import grade_submission
        from grader.grading.options import GradingOptions

        arguments, handout = self.arguments, self.handout
        _delete_report(handout.directory)
        questions_to_run, questions_to_show = handout.select_questions(arguments.question, arguments.track)
        submission = self._read_submission()
        examples: dict[str, CallSequence] = {}
        options = GradingOptions(
            public_only=True, question_ids=questions_to_run, on_example=examples.setdefault
        )
        full_result = grade_submission(context, submission, options)
        result = handout.filter_result(full_result, questions_to_show)
        if not arguments.file:
            result = replace(
                result, findings=(*result.findings, *_list_submission_notes(full_result, context))
            )
        if arguments.json:
            print(json.dumps(json.loads(result.to_json())))  # As ASCII, which any console can print.
        else:
            print(report.terminal(result, colour=sys.stdout.isatty() and sys.platform != "win32"))
        if arguments.html:
            (handout.directory / REPORT_FILE_NAME).write_text(report.html(result), encoding="utf-8")
            print(f"The report is in {REPORT_FILE_NAME}.", file=sys.stderr)
        if arguments.debug:
            from grader.selfcheck.debug import debug_example

            debug_example(
                context,
                submission,
                next((examples[key] for key in questions_to_show if examples.get(key)), ()),
            )
        return 0 if all_passed(result) else 1


def _list_submission_notes(result: Result, context: "GradingContext") -> list[Finding]:
    files = list(dict.fromkeys(source.file for source in result.staff.sources)) if result.staff else []
    files += context.assignment.rubric.prediction_files
    if files in ([], [context.assignment.file_name]):
        return []
    zip_advice = " together, in one zip" if files[1:] else ""
    return [Finding("note", "hand_in", f"Hand in {', '.join(f'`{file}`' for file in files)}{zip_advice}.")]
