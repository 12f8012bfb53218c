import os
import stat
import struct
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.lms import submission_files
from grader.lms.submission_files import build_submission, make_upload_entry, read_submission
from grader.models.errors import GraderError
from tests.lms.samples import make_zip, write_directory, write_file

FILES = {"work.py": b"x = 1\n", "pkg/helper.py": b"y = 2\n"}
IGNORED_FILES = {
    "__MACOSX/._work.py": b"?",
    "_grader/run.py": b"?",
    ".git/config": b"?",
    ".ipynb_checkpoints/work.py": b"?",
    ".DS_Store": b"?",
}


def read_upload(data, name="work.zip"):
    return build_submission([make_upload_entry(name, data)], "s")


def test_a_directory_and_its_zip_are_the_same_submission(tmp_path):
    directory = read_submission(write_directory(tmp_path / "a" / "s1", FILES | IGNORED_FILES))
    archive = read_submission(write_file(tmp_path / "s1.ZIP", make_zip(FILES | IGNORED_FILES)))
    assert directory == archive
    assert (directory.student, directory.files, directory.refusal) == ("s1", FILES, None)


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(GraderError, match="does not exist"):
        read_submission(tmp_path / "work.py")


def test_upload_uses_only_the_base_name():
    assert list(read_upload(b"", "..\\../etc/work.py").files) == ["work.py"]


def test_a_zip_beside_other_files_gets_a_directory():
    actual = read_upload(make_zip({"work.py": "new", "old.zip": make_zip({"work.py": "old"})}))
    assert actual.files == {"work.py": b"new", "old.zip/work.py": b"old"}


def test_member_names_are_decoded_and_normalized():
    unflagged = make_zip({"ABe.py": ""}).replace(b"ABe.py", "ëe.py".encode())
    assert list(read_upload(unflagged).files) == ["ëe.py"]
    assert list(read_upload(make_zip({"./pkg\\e\u0308.py": ""})).files) == ["pkg/ë.py"]


def test_a_large_notebook_is_normal():
    assert read_upload(make_zip({"work.ipynb": b" " * 30_000_000})).refusal is None


def make_symlink_zip():
    member = zipfile.ZipInfo("work.py")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return make_zip({member: "../other.py"})


def make_zip_with_header_field(offset, layout, value):
    data = bytearray(make_zip({"work.py": b" " * 100_000}))
    struct.pack_into(layout, data, data.rindex(b"PK\x01\x02") + offset, value)
    return bytes(data)


def make_nested_zip(depth):
    return make_zip({"in.zip": make_nested_zip(depth - 1)} if depth > 1 else FILES)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: make_zip({"../work.py": ""}), "points outside"),
        (lambda: make_zip({"a/..\\..\\work.py": ""}), "points outside"),
        (lambda: make_zip({"/work.py": ""}), "points outside"),
        (lambda: make_zip({"C:\\work.py": ""}), "points outside"),
        (make_symlink_zip, "is a link"),
        (
            lambda: make_zip_with_header_field(24, "<I", submission_files.MAX_SUBMISSION_BYTES + 1),
            "larger than 128 MB",
        ),
        (lambda: make_zip_with_header_field(24, "<I", 10), "damaged"),
        (lambda: make_zip_with_header_field(8, "<H", 1), "password"),
        (lambda: make_zip(FILES, zipfile.ZIP_BZIP2), "other than deflate"),
        (
            lambda: make_zip({f"{n}.py": "" for n in range(submission_files.MAX_FILES + 1)}),
            "more than 2,000 files",
        ),
        (lambda: b"PK\x01\x02" * (submission_files.MAX_ZIP_MEMBERS + 1), "lists more than"),
        (lambda: make_zip({"a/" * 40 + "work.py": ""}), "directories deep"),
        (lambda: make_nested_zip(4), "nested"),
        (lambda: make_zip({"work.py": "a", "./work.py": "b"}), "Two different files"),
        (lambda: make_zip(FILES)[:-30], "damaged"),
        (lambda: make_zip({"work.tar.gz": "?"}), "other than a zip"),
    ],
)
def test_an_unsafe_or_oversized_archive_is_refused(make, reason):
    actual = read_upload(make())
    assert reason in actual.refusal
    assert actual.files == {}


def test_nesting_up_to_the_limit_is_unpacked():
    assert read_upload(make_nested_zip(3)).files == FILES


def test_the_size_limit_covers_all_inner_zips_together(monkeypatch):
    monkeypatch.setattr(submission_files, "MAX_SUBMISSION_BYTES", 2**20)
    inner = make_zip({"work.py": b" " * 600_000})
    assert read_upload(make_zip({"a.zip": inner})).refusal is None
    assert "larger than" in read_upload(make_zip({"a.zip": inner, "b.zip": inner})).refusal


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
def test_links_and_pipes_in_a_directory_are_never_opened(tmp_path):
    secret = write_file(tmp_path / "secret" / "work.py", "answer")
    for name, target in (("file", secret), ("directory", secret.parent), ("pipe", None)):
        path = tmp_path / name / "work.py"
        path.parent.mkdir()
        path.symlink_to(target) if target else os.mkfifo(path)
        actual = read_submission(path.parent)
        assert actual.files == {}
        assert "'work.py' is" in actual.refusal


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(make_zip(FILES)) - 1), st.integers(0, 255)), max_size=4))
def test_a_damaged_zip_gives_true_contents_or_a_refusal(changes):
    data = bytearray(make_zip(FILES))
    for index, value in changes:
        data[index] = value
    actual = read_upload(bytes(data))
    assert actual.refusal or set(actual.files.values()) <= set(FILES.values())


def test_reading_a_submission_imports_nothing_heavy():
    code = (
        "import sys, grader.lms.submission_files; print({'numpy', 'yaml', 'jinja2', "
        "'csv'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
