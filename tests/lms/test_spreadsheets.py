import io
import zipfile

import pytest

from grader.lms.spreadsheets import escape_formula, to_csv_bytes, to_xlsx_bytes


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\t=1", " =1", "\r=1"])
def test_no_cell_becomes_a_formula(text):
    assert escape_formula(text) == f"'{text}"
    assert to_csv_bytes([[text]]).lstrip(b'"').startswith(b"'")
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(to_xlsx_bytes([[text]]))).read("xl/worksheets/sheet1.xml")


def test_numbers_stay_numbers():
    assert to_csv_bytes([[-2.5, 100.0, 0.1 + 0.2, -0.0, None, "007", "-"]]) == b"-2.5,100,0.3,0,,007,-\r\n"
