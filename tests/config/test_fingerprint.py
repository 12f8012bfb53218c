from grader.config import assignment
from tests.lms.samples import write_file


def test_fingerprint_depends_on_engine_source(make_course, tmp_path, monkeypatch):
    monkeypatch.setattr(assignment, "__file__", str(tmp_path / "engine/config/assignment.py"))
    monkeypatch.setattr(assignment, "_hash_engine_source", assignment._hash_engine_source.__wrapped__)
    rubric = "title: T\nquestions: {why: {points: 1, written: true}}"
    hw = make_course({"assignments/hw/rubric.yaml": rubric}).assignment("hw")
    write_file(tmp_path / "engine/grading/scoring.py", "VALUE = 1\n")
    before = hw.compute_fingerprint()
    assert hw.compute_fingerprint() == before
    write_file(tmp_path / "engine/grading/scoring.py", "VALUE = 2\n")
    assert hw.compute_fingerprint() != before
