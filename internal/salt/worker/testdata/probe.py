"""Runners that show what a call can see and do."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time

CALLS = []


def surroundings():
    umask = os.umask(0)
    return {
        "ids": [os.getuid(), os.geteuid(), os.getgid(), sorted(os.getgroups())],
        "umask": umask,
        "folder": os.getcwd(),
        "python": sys.executable,
        "environment": dict(sorted(os.environ.items())),
        "user": __user__,
        "tag": __tag__,
        "status of a child": subprocess.call(["sh", "-c", "exit 3"]),
    }


def options():
    return {key: repr(__opts__[key]) for key in sorted(__opts__)}


def raises():
    raise ValueError("no such host")


def exits():
    sys.exit(4)


def retcode():
    __context__["retcode"] = 2
    return "done, badly"


def prints():
    print("to standard output")
    os.write(1, b"x" * 200000)
    os.write(2, b"to standard error")
    return sys.stdin.read()


def logs(text):
    logging.getLogger(__name__).error(text)


def progress():
    __jid_event__.fire_event({"message": "half way"}, "progress")
    return True


def large(size):
    return "x" * size


def odd_types():
    return {1: (b"\xff", 2.5, None), "set": {"one"}}


def leaves_state():
    """Returns what earlier calls have left behind."""
    found = [list(CALLS), __context__.get("left"), __opts__.get("left"), os.environ.get("LEFT")]
    CALLS.append(__jid__)
    __context__["left"] = __opts__["left"] = os.environ["LEFT"] = "something"
    return found


def note(path):
    with open(path, "a", encoding="utf-8") as file:
        file.write("ran\n")


def note_from_thread(path):
    threading.Timer(0.1, note, [path]).start()


def note_and_die(path):
    note(path)
    os.kill(os.getpid(), signal.SIGKILL)


def await_file(path):
    for _ in range(3600):
        if os.path.exists(path):
            return "found"
        time.sleep(0.05)
    return "not found"
