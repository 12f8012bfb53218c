"""pytest marks that select the database or the LMS of a test."""

import pytest

sqlite_only = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
canvas_only = pytest.mark.parametrize("platform", ["canvas"], indirect=True)
