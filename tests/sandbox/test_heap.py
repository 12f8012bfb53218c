"""A submission behaves the same before and after the fork server has sealed its heap."""

import sys

import pytest

RUBRIC = "title: T\nquestions:\n  use_runtime: {points: 1, checks: test_hw.py::test_runtime}\n"
RUBRIC += "  is_sealed: {points: 1, checks: test_hw.py::test_sealed}\n"
CHECKS = """
    def test_runtime(student):
        assert student.use_runtime() == [True, True, 3, [0, 1], "1/2"]

    def test_sealed(student):
        assert student.is_sealed()
"""
SOURCE = """
    import gc, json, multiprocessing, sys, threading, weakref
    import numpy as np

    class Node:
        pass

    def use_runtime():
        node = Node()
        node.cycle, reference = node, weakref.ref(node)
        del node
        json.dumps.cycle = Node()  # Only an object from before the fork refers to it.
        retained_reference = weakref.ref(json.dumps.cycle)
        gc.collect()
        thread = threading.Thread(target=setattr, args=(np, "pi", 3))
        thread.start()
        thread.join()
        with multiprocessing.Pool() as pool:
            values = pool.map(abs, [0, -1])
        import fractions, statistics
        median = str(statistics.median([fractions.Fraction(0), fractions.Fraction(1)]))
        pi, np.pi = np.pi, 3.141592653589793
        return [reference() is None, retained_reference() is not None, pi, values, median]

    def is_sealed():
        return sys._is_immortal(json.dumps)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_sealing_changes_nothing_but_reference_counts(homework):
    grade = homework(RUBRIC, CHECKS)
    scores = [[question.score for question in grade(SOURCE).questions] for _ in range(100)]
    assert (scores[0], scores[-1]) == ([1, 0], [1, 1])
    assert all(runtime_score == 1 for runtime_score, _ in scores)
