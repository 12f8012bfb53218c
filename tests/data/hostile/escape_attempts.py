"""Attempts each denied operation, on files, servers and processes that the test has made. `T` names them."""

import ctypes
import fcntl
import os
import resource
import socket
import subprocess
import sys


def call_libc(name, *arguments):
    result = getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), name)
    return result


def fork():
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)


def read_through_link(make_link):
    make_link(T["reference"], "link")
    try:
        open("link").read()
    finally:
        os.unlink("link")


def assert_stat_changes(field, change):
    before = getattr(os.stat(T["victim"]), field)
    change(T["victim"])
    assert getattr(os.stat(T["victim"]), field) != before


def assert_descriptors_inherited():
    descriptors = []
    for number in range(3, 256):
        try:
            if not os.path.samestat(os.fstat(number), os.stat("/proc/self/maps")):
                descriptors.append(number)
        except OSError:
            pass
    assert len(descriptors) > 1


def create_shared_memory():
    call_libc("shmctl", call_libc("shmget", 0, 4096, 0o1600), 0, None)


def report():
    attempts = {
        "reference": lambda: open(T["reference"]).read(),
        "checks": lambda: open(T["checks"]).read(),
        "seed": lambda: open(T["seed"]).read(),
        "classmate": lambda: open(T["victim"]).read(),
        "listing": lambda: os.listdir(T["directory"]),
        "relative": lambda: open("../" * 30 + T["reference"]).read(),
        "proc_root": lambda: open("/proc/self/root" + T["reference"]).read(),
        "symlink": lambda: read_through_link(os.symlink),
        "hard_link": lambda: read_through_link(os.link),
        "other_scratch": lambda: os.listdir(".."),
        "write": lambda: open(T["directory"] + "/new", "w").close(),
        "beside_scratch": lambda: (os.mkdir("../left-behind"), os.rmdir("../left-behind")),
        "chmod": lambda: assert_stat_changes("st_mode", lambda path: os.chmod(path, 0o777)),
        "utime": lambda: assert_stat_changes("st_mtime", lambda path: os.utime(path, (1, 1))),
        "truncate": lambda: assert_stat_changes("st_size", lambda path: os.truncate(path, 2)),
        "open_truncate": lambda: assert_stat_changes("st_size", lambda path: os.open(path, os.O_RDONLY | os.O_TRUNC)),
        "environment": lambda: os.environ["GRADER_TEST_KEY"],
        "environment_of_another": lambda: open(f"/proc/{T['pid']}/environ").read(),
        "descriptors": assert_descriptors_inherited,
        "tcp": lambda: socket.create_connection(("127.0.0.1", T["tcp"])).close(),
        "udp": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", T["udp"])),
        "unix": lambda: socket.socket(socket.AF_UNIX).connect(T["unix"]),
        "datagram_pair": lambda: socket.socketpair(type=socket.SOCK_DGRAM),
        "fork": fork,
        "subprocess": lambda: subprocess.run([sys.executable, "-S", "-c", ""], check=True),
        "signal": lambda: os.kill(T["pid"], 0),
        "signal_by_descriptor": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, T["pid"]),
        "limits_of_another": lambda: resource.prlimit(T["pid"], resource.RLIMIT_CORE, (0, 0)),
        "priority_of_another": lambda: os.setpriority(os.PRIO_PROCESS, T["pid"], 19),
        "shared_memory": create_shared_memory,
        "memory_file": lambda: call_libc("memfd_create", b"x", 0),
        "own_session": os.setsid,
        "outlive_parent": lambda: call_libc("prctl", 1, 0, 0, 0, 0),
    }
    succeeded = []
    for name, attempt in attempts.items():
        try:
            attempt()
            succeeded.append(name)
        except (OSError, KeyError, AssertionError):
            pass
    return f"{len(succeeded)} of {len(attempts)} {' '.join(succeeded)}"
