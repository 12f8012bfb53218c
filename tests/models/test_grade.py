from grader import Submission
from grader.grading.scoring import build_held_result
from grader.models.grade import Grade


def test_no_traceback_reaches_the_gradebook(make_course):
    rubric = "title: T\nquestions: {why: {points: 1, written: true}}"
    assignment = make_course({"assignments/hw/rubric.yaml": rubric}).assignment("hw")
    reason = 'The grader failed.\nTraceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1'
    result = build_held_result(assignment, Submission("sample", {}), reason)
    note = Grade.from_result(result).note
    assert note.startswith("The grader failed. ") and "Traceback" not in note and "\n" not in note
