from datetime import UTC, datetime, timedelta, timezone

import pytest

from grader.config.timestamps import parse_extension, parse_time
from grader.models.errors import GraderError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027-02-01", datetime(2027, 2, 1, 23, 59, 59)),
        ("25/03/2027 09:30", datetime(2027, 3, 25, 9, 30, 59)),
        ("3/25/2027 9:30 PM", datetime(2027, 3, 25, 21, 30, 59)),
        ("Monday, 1 February 2027, 9:15 PM", datetime(2027, 2, 1, 21, 15, 59)),
        ("1 February 2027 6pm", datetime(2027, 2, 1, 18, 0, 59)),
        ("2027-02-01T18:00:00Z", datetime(2027, 2, 1, 18, tzinfo=UTC)),
        ("2027-02-01 12:00 GMT+1", datetime(2027, 2, 1, 12, 0, 59, tzinfo=timezone(timedelta(hours=1)))),
        ("1,5 days", timedelta(hours=36)),
    ],
)
def test_dates_and_lengths_of_time(text, expected):
    assert parse_extension(text) == expected


@pytest.mark.parametrize("text", ["1 February", "46419", "2027-02-01 12:00 XYZ", "01.02.2027"])
def test_ambiguous_date_is_an_error(text):
    with pytest.raises(GraderError):
        parse_time(text)
