"""Archives, directories and a Moodle worksheet for tests."""

import io
import zipfile

MOODLE = (
    "Identifier,Full name,Email address,Group,Grade,Maximum Grade,Last modified (submission),"
    "Last modified (grade),Feedback comments\n"
    'Participant 501,Sämple One,1@example.org,Team A,{},50.00,"Monday, 1 March 2027, 10:05 PM",-,- keep\n'
    'Participant 502,Sample Two,2@example.org,Team A,{},50.00,"Monday, 1 March 2027, 10:05 PM",-,\n'
    'Participant 503,Sample Three,3@example.org,Team B,{},50.00,"Wednesday, 3 March 2027, 9:00 AM",-,\n'
    "Participant 504,Sample Four,4@example.org,Team C,,50.00,-,-,\n"
)


def make_zip(files, compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def to_bytes(content):
    return content.encode() if isinstance(content, str) else content


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(to_bytes(content))
    return path


def write_directory(directory, files):
    for name, content in files.items():
        write_file(directory / name, content)
    return directory
