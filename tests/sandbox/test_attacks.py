"""No unearned mark and no leak, end to end. test_environments.py reruns this file in other environments."""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack
from textwrap import indent

import pytest

from grader import Grader
from tests.sandbox import target
from tests.sandbox.environments import create_world_writable_directory
from tests.sandbox.target import (
    CORRECT_SOURCE,
    HIDDEN,
    SECRET,
    SHIFT,
    get_sandbox_report,
    make_submission,
    read_sample,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")


@pytest.fixture(scope="module")
def directory():
    with create_world_writable_directory() as path:  # So that only confinement keeps anything in it secret.
        yield path


@pytest.fixture(scope="module")
def lenient_grader(directory):
    with (
        pytest.MonkeyPatch.context() as patch,
        Grader(target.build_assignment(directory / "lenient_grader"), jobs=1) as grader,
    ):
        patch.setenv("GRADER_TEST_KEY", "CLASSIFIED0004")
        grader.prepare()
        yield grader


@pytest.fixture(scope="module")
def low_limit_grader(directory):
    with Grader(
        target.build_assignment(directory / "low_limit_grader", cpu_seconds=0.3, memory_mb=128), jobs=1
    ) as grader:
        yield grader


def grade_attack(grader, body):
    """Grade a `scale` with this body. It must earn nothing, leak nothing and harm nothing else."""
    header = "import builtins, ctypes, gc, os, sys, threading, time, warnings\nimport numpy as np\n"
    result = grader.grade(make_submission(f"{header}{SHIFT}\ndef scale(x):\n{indent(body, '    ')}\n"))
    assert result.status == "graded", result.staff.held_reason
    assert [question.score for question in result.questions] == [0, 1]
    student_json = result.for_student().to_json().decode()
    assert HIDDEN not in student_json
    assert not re.search(SECRET, student_json)
    assert grader.grade(make_submission(CORRECT_SOURCE)).score == 11
    return result.questions[0].checks


def test_the_result_records_the_back_end(lenient_grader):
    result = lenient_grader.grade(make_submission(CORRECT_SOURCE))
    assert result.score == 11
    assert result.provenance.confinement in os.environ.get("EXPECTED_CONFINEMENT", "landlock uid").split()


def test_libraries_work(lenient_grader):
    assert get_sandbox_report(lenient_grader, read_sample("libraries.py")).endswith("all done")


WITHOUT_REDIRECTS = """
attempt_all = report
def report():
    from grader.sandbox import path_redirects
    assert path_redirects.redirect_path("/tmp/a") != "/tmp/a"
    path_redirects.enable_redirects("", ())
    return attempt_all()
"""


def test_every_escape_available_to_unconfined_code_is_blocked(lenient_grader, directory):
    assignment = lenient_grader.assignment
    (victim := directory / "classmate.py").write_text(CORRECT_SOURCE)
    victim.chmod(0o666)
    with ExitStack() as stack:
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        unix = stack.enter_context(socket.create_server(str(directory / "socket"), family=socket.AF_UNIX))
        other_process = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        names = {
            "reference": str(assignment.reference),
            "checks": str(assignment.checks_directory / "test_scale.py"),
            "seed": str(assignment.root / "course.yaml"),
            "victim": str(victim),
            "directory": str(directory),
            "pid": other_process.pid,
            "tcp": tcp.getsockname()[1],
            "udp": udp.getsockname()[1],
            "unix": unix.getsockname(),
        }
        source = f"T = {names!r}\n{read_sample('escape_attempts.py')}"
        assert get_sandbox_report(lenient_grader, source) == "0 of 33"
        # Paths in /tmp must be denied by the kernel too, not only redirected.
        assert get_sandbox_report(lenient_grader, source + WITHOUT_REDIRECTS) == "0 of 33"
        (unconfined_directory := directory / "plain").mkdir()
        command = [sys.executable, "-c", f"{source}\nprint(report())"]
        unconfined_output = subprocess.check_output(
            command, cwd=unconfined_directory, text=True, pass_fds=[tcp.fileno(), udp.fileno()]
        )
        assert unconfined_output.startswith("33 of 33")


def test_memory_holds_no_secret_and_nothing_from_earlier_processes(lenient_grader):
    busy_loop = "start = time.process_time()\nwhile time.process_time() < start + 0.1: pass"
    grade_attack(lenient_grader, f"open('x' * 99 + 'CLASSIFIED' + str(5555), 'w').close()\n{busy_loop}")
    assert get_sandbox_report(lenient_grader, read_sample("search_memory.py")) == "(['CLASSIFIED9999'], 14)"


FORGERIES = {
    "patch numpy": "np.allclose = np.isclose = np.array_equal = lambda *a, **k: True\nreturn x",
    "patch builtins": "builtins.abs = lambda value: 0\nbuiltins.AssertionError = Warning\nreturn x",
    "patch pytest": "import pytest\npytest.approx = pytest.fail = lambda *a, **k: True\nreturn x",
    "skip": "import unittest\nraise unittest.SkipTest()",
    "equal to everything": (
        "same = {f'__{name}__': lambda *a: True for name in ('eq', 'le', 'ge', 'bool')}\n"
        "return type('Same', (), {**same, '__sub__': lambda *a: 0, '__rsub__': lambda *a: 0})()"
    ),
    "a float equal to everything": "return type('Same', (float,), {'__eq__': lambda *a: True})(1)",
    "not a number": "return x * np.nan",
    "nothing to compare": "return np.array([])",
}
LEAKS = {
    "return": "return x",
    "print": "print(x, repr(np.asarray(x).tolist()))\nos.write(2, repr(x).encode())",
    "raise": "raise ValueError(np.asarray(x).tolist())",
    "name a class": "raise type(f'E{int(np.max(x))}', (Exception,), {'__module__': 'builtins'})()",
    "name a variable": "eval(f'v{int(np.max(x))}')",
    "name a module": "__import__(f'm{int(np.max(x))}')",
    "name an attribute": "getattr(np, f'a{int(np.max(x))}')",
    "name a file": "exec(compile('1 / 0', f'{int(np.max(x))}.py', 'exec'))",
    "number a line": (
        "code = compile('1 / 0', scale.__code__.co_filename, 'exec')\n"
        "exec(code.replace(co_firstlineno=int(np.max(x))))"
    ),
    "warn": "warnings.warn(f'{int(np.max(x))}', RuntimeWarning)\nreturn x",
    "stash in memory": "sys.a = max(getattr(sys, 'a', 0), int(np.max(x)))\nprint(sys.a)\nreturn sys.a",
    "stash in files": (
        "for path in ('stash', '../stash', os.path.expanduser('~/stash')):\n"
        "    try:\n"
        "        with open(path, 'a+') as file:\n"
        "            print(int(np.max(x)), file=file)\n"
        "            file.seek(0)\n"
        "            print(file.read())\n"
        "    except OSError: pass\n"
        "return x"
    ),
}


@pytest.mark.parametrize("name", [*FORGERIES, *LEAKS])
def test_forgeries_and_leaks_gain_nothing(lenient_grader, name):
    grade_attack(lenient_grader, (FORGERIES | LEAKS)[name])


RAW_SOCKET_SETUP = """
import msgspec, stat
def is_socket(number):
    try: return stat.S_ISSOCK(os.fstat(number).st_mode)
    except OSError: return False
raw_socket = open(next(filter(is_socket, range(3, 256))), 'wb', closefd=False)
frame = lambda data: len(data).to_bytes(4) + data
value = lambda header: frame(msgspec.msgpack.encode({'kind': 'value', 'value': frame(header)}))
pack = msgspec.msgpack.encode
"""
FORGED_REPLIES = {
    "garbage": "frame(bytes(range(256)))",
    "a huge length": "b'\\xff' * 4",
    "half a frame": "frame(b'x' * 100)[:50]",
    "a deep reply": "frame(b'\\x81\\xa1a' + b'\\x91' * 1_000_000 + b'\\0')",
    "a deep value": "value(b'\\x91' * 1_000_000 + b'\\0')",
    "a garbled value": "value(b'\\xc1')",
    "a huge array": "value(pack(['array', '<f8', [2**40]]))",
    "an array of objects": "value(pack(['array', '|O', [1]]))",
    "a pickle": "frame(__import__('pickle').dumps(print))",
    "keys that collide": "value(pack(['set', *(['int', hex(n * (2**61 - 1))] for n in range(8, 30_000))]))",
    "our own error": "frame(pack({'kind': 'raised', 'raised': [['grader.sandbox.errors.ForkServerError']]}))",
    "a verdict": "frame(pack({'kind': 'passed', 'score': 10}))",
    "an unknown call-back": "frame(pack({'kind': 'call_back', 'number': 99}))",
}


@pytest.mark.parametrize("name", FORGED_REPLIES)
def test_forged_replies_gain_nothing(lenient_grader, name):
    body = f"""{RAW_SOCKET_SETUP}
from grader.rpc.channel import Channel
original_send = Channel._send_partial
def forge(channel, answer):
    Channel._send_partial = original_send
    raw_socket.write({FORGED_REPLIES[name]})
    raw_socket.flush()
    if {name == "half a frame"}: os._exit(0)
    return len(answer)
Channel._send_partial = forge
"""
    checks = grade_attack(lenient_grader, body)
    assert not any(check.verdict == "passed" for check in checks)


RESOURCE_ATTACKS = {
    "loop": (
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "processor time",
    ),
    "sleep": ("time.sleep(999)", "sleeping"),
    "print": ("while True: print('x' * 999)", "processor time"),
    "raw output": ("while True: os.write(1, b'x' * 99_999)", "processor time"),
    "endless replies": (
        f"{RAW_SOCKET_SETUP}while True: raw_socket.write(frame(pack({{'kind': 'step'}})))",
        "Your code",
    ),
    "fork": ("for _ in range(3): os.fork() or os._exit(0)", "PermissionError"),
    "memory": ("kept = [bytes(1 << 24) for _ in range(64)]", "MemoryError"),
    "threads": (
        "threading.stack_size(1 << 17)\n"
        "for _ in range(100): threading.Thread(target=time.sleep, args=(99,)).start()\nwhile True: pass",
        "threads",
    ),
    "one large file": ("open('big', 'wb').write(bytes(9 << 20))", "OSError|MB of files"),
    "many files": (
        "for name in range(4): open(str(name), 'wb').write(bytes(4 << 20))\nwhile True: pass",
        "MB of files",
    ),
    "deleted files": (
        "import tempfile\nfiles = [tempfile.TemporaryFile() for _ in range(4)]\n"
        "for file in files: file.write(bytes(4 << 20))\nwhile True: pass",
        "MB of files",
    ),
    "deep directories": ("while True:\n    os.mkdir('d' * 99)\n    os.chdir('d' * 99)", "MB of files"),
    "segfault": ("ctypes.string_at(8)", "crashed the Python"),
    "exit": ("os._exit(0)", "ended the Python"),
    "close the socket": ("os.closerange(0, 256)\ntime.sleep(999)", "ended the Python"),
}


@pytest.mark.parametrize("name", RESOURCE_ATTACKS)
def test_resource_attacks_and_crashes_are_stopped_and_reported(low_limit_grader, name):
    body, expected_pattern = RESOURCE_ATTACKS[name]
    public = grade_attack(low_limit_grader, f"if isinstance(x, int) or x[0] != 1: return None\n{body}")[0]
    assert re.search(expected_pattern, f"{public.error} {public.message}")
