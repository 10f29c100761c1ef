"""Natron's worker: it loads Salt once, and forks for each call.

start.py writes to its standard input what it inherits from the master, and reads
one line from its standard output: why it has not started, or else an empty one.
"""

import os
import pickle
import signal
import sys

START_SECONDS = 120


def main():
    signal.alarm(START_SECONDS)
    report = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    try:
        server = prepare()
    except BaseException as error:  # a module may call sys.exit as it loads
        with report:
            print(type(error).__name__ + ":", *str(error).split(), file=report)
        return
    signal.alarm(0)
    with report:
        print(file=report)
    server.serve()


def prepare():
    sys.path[:] = pickle.load(sys.stdin.buffer)
    settings, opts, log_opts = pickle.load(sys.stdin.buffer)
    detach()

    from .server import Server  # it imports Salt, which needs the path

    return Server(settings, opts, log_opts)


def detach():
    """Leaves the process as Salt leaves a runner's, so that what is printed goes nowhere."""
    os.chdir("/")
    with open(os.devnull, "r+b") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdin.fileno())
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


main()
os._exit(0)  # without waiting for any thread that a module has started
