"""A course with the one assignment `twice`."""

COURSE = {
    "course.yaml": "title: T\nseed: s\ntimezone: UTC\n",
    "reference/twice.py": "def twice(x):\n    return 2 * x\n",
    "assignments/twice/README.md": "Write `{{twice}}`.",
    "assignments/twice/rubric.yaml": """
        title: Twice
        questions:
          twice: {points: 100, public: test_public.py, checks: test_hidden.py}
    """,
    "assignments/twice/checks/test_public.py": "def test_one(student):\n    assert student.twice(1) == 2\n",
    "assignments/twice/checks/test_hidden.py": """
        def test_secret_title(student):
            if student.twice(7654321) == "break the check":
                undefined_name_7654321
            assert student.twice(7654321) == 2 * 7654321
    """,
}
