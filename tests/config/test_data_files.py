import pytest

from grader.models.errors import CourseError


def load_assignment(make_course, data):
    rubric = f"title: T\ndata: {data}\nquestions: {{f: {{points: 1, written: true}}}}"
    names = ("mail/b.txt", "mail/old/a.txt", "mail/.DS_Store", "labels.csv")
    files = {f"assignments/hw/data/{name}": "1" for name in names}
    return make_course(files | {"assignments/hw/rubric.yaml": rubric}).assignment("hw")


def test_directory_is_expanded_to_its_files(make_course):
    data = load_assignment(make_course, "{students: [mail/], judge: [labels.csv]}").rubric.data
    assert (data.students, data.judge) == (("mail/b.txt", "mail/old/a.txt"), ("labels.csv",))


def test_directory_cannot_contain_a_file_of_another_audience(make_course):
    with pytest.raises(CourseError, match=r"'mail/old/a\.txt' is already listed under 'students'"):
        load_assignment(make_course, "{students: [mail], judge: [mail/old/a.txt]}")
