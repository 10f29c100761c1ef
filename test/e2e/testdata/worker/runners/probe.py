"""Runners that show where they ran, and how often."""

import os
import sys
import time


def route():
    return "worker" if "natron_worker" in sys.argv[0] else "port"


def note(name, text):
    with open(os.path.join(__opts__["root_dir"], name), "a", encoding="utf-8") as notes:
        notes.write(f"{text}\n")


def await_file(name):
    for _ in range(3600):
        if os.path.exists(os.path.join(__opts__["root_dir"], name)):
            return True
        time.sleep(0.05)
    raise TimeoutError(name)
