"""`python check.py --debug`: pdb in the student's code, on the example that the report shows."""

import pdb
import traceback
from functools import reduce
from typing import Any

from grader.diagnosis.evidence import format_call_sequence
from grader.execution.call_log import CallSequence
from grader.grading.context import GradingContext
from grader.loader import load_program
from grader.models.submission import Submission
from grader.worker.operations import OPERATIONS


class _Debugger(pdb.Pdb):
    def canonic(self, filename: str) -> str:
        """Return `filename` unchanged: the loader registers sources in linecache under names that are not
        paths.
        """
        return filename


def debug_example(context: GradingContext, submission: Submission, call_sequence: CallSequence) -> None:
    call_indices = [index for index, record in enumerate(call_sequence) if record.operation == "call"]
    if not call_indices:
        print("There is no failing call to step through.")
        return
    program = load_program(
        submission.files, context.baseline.plan, replacements={}, on_step=lambda step: None
    )
    print(
        f"Stepping into:\n{format_call_sequence(call_sequence)}\nn: next line, p NAME: print, l: list, c: "
        "continue, q: quit"
    )
    debugger = _Debugger(nosigint=True, readrc=False)
    results: list[Any] = []
    try:
        for index, record in enumerate(call_sequence[: call_indices[-1] + 1]):
            owner, path = (
                (program.get_value(record.path[0]), record.path[1:])
                if record.receiver_index < 0
                else (results[record.receiver_index], record.path)
            )
            target: Any = reduce(getattr, path, owner)
            args, kwargs = record.decode_arguments()
            if index == call_indices[-1]:
                print("It returned:", debugger.runcall(target, *args, **kwargs))
            else:
                results.append(
                    target
                    if record.operation == "get"
                    else OPERATIONS[record.operation](target, *args, **kwargs)
                )
    except Exception as error:
        print("It raised:", *traceback.format_exception_only(error), end="")
