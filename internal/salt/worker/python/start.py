"""Starts the worker from inside a runner, as a template of Salt's py renderer.

So the worker has what a runner has: the master's user, interpreter, environment
and control group, and its options as it holds them, whatever is on disk by now.
It is a new process and not a fork, which would keep the master's sockets open.

The renderer sets the globals `folder` and `settings`, which start.jinja gives it.
"""

import pickle
import shutil
import subprocess
import sys
import traceback
from collections.abc import Mapping

from salt._logging import get_logging_options_dict  # the renderer takes the name `salt`
from salt.runner import RunnerClient


def run():
    """Returns why the worker has not started, or an empty text once it listens."""
    try:
        return {"problem": start()}
    except Exception as error:  # Salt would report only the line of the template
        return {"problem": f"{type(error).__name__}: {error}"}
    finally:
        shutil.rmtree(folder)


def start():
    opts = plain(master_options())
    log_opts = plain(get_logging_options_dict())
    inheritance = pickle.dumps(sys.path) + pickle.dumps((plain(settings), opts, log_opts))
    worker = subprocess.Popen(
        [sys.executable, "-m", "natron_worker"],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    with worker.stdin:
        worker.stdin.write(inheritance)
    with worker.stdout:
        line = worker.stdout.readline()
    if not line:
        return f"{sys.executable} ended with status {worker.wait()}"
    return line.decode().strip()


def master_options():
    """Takes them from the client that runs this runner, as salt.cmd has changed those in __opts__."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        caller = frame.f_locals.get("self")
        if isinstance(caller, RunnerClient):
            return caller.opts
    raise RuntimeError("this release of Salt does not call runners from a RunnerClient")


def plain(value):
    """Copies options out of the wrappers that Salt keeps them in."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value
