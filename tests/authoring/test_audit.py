import pytest
from click.testing import CliRunner

from grader.authoring.audit import audit
from grader.cli import main

REFERENCE = """
import numpy as np

def penalty(w, lam):
    return lam * np.sum(w**2) / len(w)

def slope(w, lam):
    return 2 * lam * w / len(w)
"""
CHECKS = """
import numpy as np
import pytest

def weights(rng):
    return rng.normal(size=17)

def test_penalty(student, reference, rng, assert_close):
    w = weights(rng)
    assert_close(student.penalty(w, 0.7), reference.penalty(w, 0.7))

def test_slope(student, reference, rng, assert_close):
    w = weights(rng)
    assert_close(student.slope(w, 0.7), reference.slope(w, 0.7))
"""
RUBRIC = """
title: Penalties
forbid: [pandas]
tolerance: {rtol: 1e-5, atol: 0}
questions:
  penalty: {points: 5, checks: "test_hidden.py::test_penalty*"}
  slope: {points: 5, checks: "test_hidden.py::test_slope*"}
"""
COMPARISON = "assert_close(student.slope(w, 0.7), reference.slope(w, 0.7))"
MISTAKE = '''
from grader.checks import mistake

@mistake("slope", "{code}")
def {code}(w, lam):
    """Explained."""
    return {answer}
'''


@pytest.fixture
def make_audit_course(make_course):
    def make(reference=REFERENCE, rubric=RUBRIC, checks=CHECKS, **other_files):
        files = {"rubric.yaml": rubric, "checks/test_hidden.py": checks}
        files |= {
            {"public": "checks/test_public.py", "audit": "audit.yaml"}.get(k, f"{k}.py"): v
            for k, v in other_files.items()
        }
        return make_course(
            {"reference/hw.py": reference, **{f"assignments/hw/{k}": v for k, v in files.items()}}
        )

    return make


@pytest.fixture
def run_audit(make_audit_course):
    return lambda seeds=0, **changes: audit(make_audit_course(**changes).assignment("hw"), seeds, jobs=1)


def list_failing_sections(audit_result):
    return {
        section.title: "\n".join(section.problems) for section in audit_result.sections if section.problems
    }


def test_a_valid_assignment_passes_the_audit(make_audit_course):
    root = make_audit_course(
        mistakes=MISTAKE.format(code="halved", answer="lam * w / len(w)"),
        alternatives="# %% by a loop\ndef slope(w, lam):\n    return [2 * lam / len(w) * x for x in w]\n",
    ).root
    result = CliRunner().invoke(main, ["audit", "--course", str(root)])
    assert result.exit_code == 0, result.output
    for line in ("1 of 1 get full marks", "1 of 1 lose marks and are named", "9 of 9 caught", "hold under 3"):
        assert line in result.output
    assert "slope (rtol 1e-05, atol 0): farthest right 0.00" in result.output
    assert "nearest wrong 5e+04" in result.output


def test_a_loose_tolerance(make_audit_course):
    root = make_audit_course(rubric=RUBRIC.replace("1e-5", "0.05")).root
    result = CliRunner().invoke(main, ["audit", "hw", "--seeds", "0", "--course", str(root)])
    assert result.exit_code == 1
    assert "the tolerance of 'slope' is too loose" in result.output


def test_a_tolerance_that_accepts_anything(run_audit):
    problems = list_failing_sections(run_audit(rubric=RUBRIC.replace("atol: 0", "atol: 1e6")))
    assert "'slope' catches no mutant" in problems["Mutants"]
    assert "earns 100% of 'penalty'" in problems["Worthless solutions"]


def test_a_tight_tolerance(run_audit):
    reordered = "# %% reordered\ndef slope(w, lam):\n    return w / len(w) * lam * 2\n"
    problems = list_failing_sections(
        run_audit(rubric=RUBRIC.replace("1e-5", "1e-17"), alternatives=reordered)
    )
    assert "as float32 fail" in problems["Reference"] and "too tight" in problems["Reference"]
    assert "'reordered'" in problems["Alternatives"]


def test_a_tolerance_that_only_just_admits_float32(run_audit):
    problems = list_failing_sections(run_audit(rubric=RUBRIC.replace("1e-5", "1e-7")))
    assert list(problems) == ["Tolerances"] and "'slope' is too tight" in problems["Tolerances"]


def test_a_check_that_asserts_nothing(run_audit):
    problems = list_failing_sections(run_audit(checks=CHECKS.replace(COMPARISON, "student.slope(w, 0.7)")))
    assert "returns None earns 100% of 'slope'" in problems["Worthless solutions"]
    assert "Under 95%" in problems["Mutants"]
    assert "test_slope objected to no wrong solution" in problems["Checks"]


def test_an_edge_check_that_forgets_its_assert(run_audit):
    # A bare comparison is refused on loading. An unused variable is left for the audit to find.
    checks = CHECKS + "def test_slope_edge(student):\n    ok = np.allclose(student.slope(np.ones(2), 1), 1)\n"
    rubric = RUBRIC.replace(
        '"test_hidden.py::test_slope*"', "[test_slope, {select: test_slope_edge, kind: edge}]"
    )
    problems = list_failing_sections(run_audit(checks=checks, rubric=rubric))
    assert list(problems) == ["Checks"] and "test_slope_edge objected to no" in problems["Checks"]


@pytest.mark.parametrize("weights", ["rng.random(17)", "np.arange(1, 6)"])
def test_weights_that_are_all_positive(run_audit, weights):
    audit_result = run_audit(checks=CHECKS.replace("rng.normal(size=17)", weights))
    (problem,) = audit_result.problems  # The penalty is even, so its checks need no negative weight.
    assert "gives slope a negative entry in `w`" in problem


def test_a_check_that_accepts_only_arrays(run_audit):
    problems = list_failing_sections(
        run_audit(checks=CHECKS + "    assert student.slope(w, 0.7).shape == (17,)\n")
    )
    assert "as lists fail" in problems["Reference"] and "as columns fail" in problems["Reference"]


def test_hidden_checks_that_repeat_the_public_ones(run_audit):
    checks = CHECKS.replace("rng.normal(size=17)", "np.array([1.5, -2.0, 0.3])")
    rubric = RUBRIC.replace('test_slope*"', 'test_slope*", public: test_public.py')
    audit_result = run_audit(
        checks=checks, rubric=rubric, public=checks.replace("def test_penalty", "def unused")
    )
    (problem,) = audit_result.problems
    assert "knows only the public answers earns 100% of 'slope'" in problem


def test_mistakes_that_pass_or_cannot_be_told_apart(run_audit):
    mistakes = [("harmless", "2 * lam * w / 17"), ("first", "w**3"), ("second", "w * w * w")]
    problems = list_failing_sections(
        run_audit(mistakes="".join(MISTAKE.format(code=c, answer=a) for c, a in mistakes))
    )
    assert "Full marks go to mistake 1 (harmless" in problems["Known mistakes"]
    assert "but mistake 3 (second" in problems["Known mistakes"]


def test_a_verdict_that_depends_on_the_seed(run_audit):
    first_mistake = MISTAKE.format(code="lucky", answer="2 * lam * w / len(w) * (w[0] > w[1])")
    second_mistake = MISTAKE.format(code="unlucky", answer="2 * lam * w / len(w) * (w[0] < w[1])")
    assert (
        "other seeds, mistake"
        in list_failing_sections(run_audit(seeds=10, mistakes=first_mistake + second_mistake))["Other seeds"]
    )


def test_limits_and_deprecations(run_audit):
    slow_source = """
        # %% slow
        import time
        def slope(w, lam):
            end = time.process_time() + 0.25
            while time.process_time() < end:
                pass
            return 2 * lam * w / len(w)
    """
    reference = REFERENCE.replace(
        "    return lam", "    warnings.warn('old call', FutureWarning)\n    return lam"
    ).replace(
        "import numpy as np", "import warnings, numpy as np\nwarnings.warn('old import', DeprecationWarning)"
    )
    checks = CHECKS + "    __import__('warnings').warn('old check', DeprecationWarning)\n"
    problems = list_failing_sections(run_audit(reference=reference, checks=checks, alternatives=slow_source))
    assert "'slow' takes 0." in problems["CPU limits"]
    assert all(f"old {part}" in problems["Deprecation warnings"] for part in ("call", "import", "check"))


def test_a_reference_that_fails(run_audit):
    assert "test_slope" in list_failing_sections(run_audit(checks=CHECKS + "    assert False\n"))["Reference"]
    audit_result = run_audit(
        rubric=RUBRIC.replace("pandas", "pandas, scipy"),
        reference="from scipy.linalg import norm" + REFERENCE.replace("np.sum", "norm"),
    )
    assert "Handed in, the reference fails" in list_failing_sections(audit_result)["Reference"]


def test_an_accepted_survivor_still_counts_in_the_rate(run_audit):
    reference = REFERENCE.replace("def slope(w, lam)", "def slope(w, lam, verbose=False)")
    audit_result = run_audit(reference=reference)
    assert "survived: reference/hw.py:7: def slope(w, lam, verbose=True):" in audit_result.text()
    accept_entry = audit_result.problems[0].split("\n")[-1].replace("your reason", "It is unused.")
    audit_result = run_audit(reference=reference, audit=f"accept:\n{accept_entry}\n  gone: Stale.\n")
    assert audit_result.fit and (audit_result.killed_mutant_count, audit_result.mutant_count) == (9, 10)
    assert "(It is unused.)" in audit_result.text() and audit_result.sections[-1].details == ["gone"]


def test_an_assignment_with_no_reference(make_course):
    course = make_course(
        {
            "assignments/hw/rubric.yaml": "title: T\nquestions:\n  f: {points: 1, checks: test_it.py}\n",
            "assignments/hw/checks/test_it.py": "from hw import f\ndef test_it():\n    assert f(2) == 4\n",
            "assignments/hw/alternatives.py": "# %% right\nf = lambda x: x + x\n# %% wrong\nf = abs\n",
        }
    )
    (problem,) = audit(course.assignment("hw"), 1, jobs=1).problems
    assert "'wrong'" in problem


def test_an_invalid_rubric_does_not_stop_later_audits(make_course):
    root = make_course({f"assignments/{id}/rubric.yaml": "title: T\n" for id in "ab"}).root
    result = CliRunner().invoke(main, ["audit", "--course", str(root)])
    assert result.exit_code == 1 and "Not fit to release: a, b." in result.output


def test_a_check_that_only_raises_on_wrong_answers_is_reported(run_audit):
    checks = CHECKS + "def test_slope_edge(student):\n    student.slope(np.ones(2), 1) + 1\n"
    assert "test_slope_edge objected to no" in list_failing_sections(run_audit(checks=checks))["Checks"]


def test_text_stripped_as_an_answer_continuation_is_reported(run_audit):
    reference = f"{REFERENCE}# %% [markdown]\n# **Answer (why):** So.\n# %% [markdown]\n# Now plot it.\n"
    audit_result = run_audit(reference=reference, rubric=RUBRIC + "  why: {points: 1, written: true}\n")
    assert 'leaves out "Now plot it."' in audit_result.text()


def test_a_survivor_in_a_package_is_named(make_course):
    files = {
        "reference/hw/__init__.py": "def f(x, verbose=False):\n    return -x\n",
        "assignments/hw/rubric.yaml": "title: T\nquestions:\n  f: {points: 1, checks: test_it.py}\n",
        "assignments/hw/checks/test_it.py": "from hw import f\ndef test_it():\n    assert f(2) == -2\n",
    }
    (survivor,) = audit(make_course(files).assignment("hw"), jobs=1).sections[-1].details
    assert "verbose=True" in survivor


def test_a_notebooks_variable_is_audited_with_its_transformed_value(make_course):
    files = {
        "reference/hw.py": "# %%\nimport numpy as np\n\nshares = np.array([2, 5]) / 7  # SOLUTION\n",
        "assignments/hw/rubric.yaml": "title: T\nsubmission: hw.ipynb\ntolerance: {rtol: 0.05}\n"
        "questions:\n  shares: {points: 1, checks: test_it.py}\n",
        "assignments/hw/checks/test_it.py": "def test_it(student, reference, assert_close):\n"
        "    assert_close(student.shares.ravel(), reference.shares)\n",
    }
    problems = list_failing_sections(audit(make_course(files).assignment("hw"), 0, jobs=1))
    assert "as lists fail" in problems["Reference"] and "too loose" in problems["Tolerances"]
