"""The process that listens. It reads no call, so none can leave anything in it."""

import fcntl
import gc
import logging
import multiprocessing
import os
import select
import signal
import socket
import threading
import time

import salt._logging
import salt.utils.files
import salt.utils.jid

from .call import Call
from .claims import Claims
from .loaded import LoadedSalt
from .sources import Sources

log = logging.getLogger(__name__)

# This bounds the age of the grains, and the stay of a worker that nobody needs.
LIFE_SECONDS = 3600


class Server:
    def __init__(self, settings, opts, log_opts):
        salt._logging.set_logging_options_dict(log_opts)
        salt._logging.setup_logging()
        self.settings = settings
        self.opts = opts
        self.lifeline = connect(settings["master_network"], settings["master_address"])
        self.sources = Sources(opts, settings["key_file"])
        self.salt = LoadedSalt(opts, self.sources)
        self.claims = Claims(settings["claims"])
        self.lock = replace_other_worker(settings["socket"] + ".lock")
        self.listener = listen(settings["socket"])

    def serve(self):
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no child needs reaping
        gc.freeze()  # or a collection in a child would copy every page
        self.fork(self.claims.prune)
        end = time.monotonic() + LIFE_SECONDS
        while self.await_call(end) and not self.sources.have_changed():
            self.accept()
        os.unlink(self.settings["socket"])  # which tells Natron that this is no crash

    def await_call(self, end):
        """Returns False at the end, or once the master has gone. That sends nothing else."""
        left = max(end - time.monotonic(), 0)
        readable, _, _ = select.select([self.listener, self.lifeline], [], [], left)
        return left > 0 and readable == [self.listener]

    def accept(self):
        connection, _ = self.listener.accept()
        with connection:
            jid = salt.utils.jid.gen_jid(self.opts)
            call = Call(connection, jid, self.settings, self.salt, self.claims)
            self.fork(call.answer)

    def fork(self, work):
        """Does work in a process that outlives this one, as a runner outlives the master."""
        if os.fork() != 0:
            return
        try:
            self.listener.close()
            self.lifeline.close()
            self.lock.close()
            os.setsid()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            work()
            finish_background_work()
        except BaseException:
            log.exception("A call in Natron's worker has failed")
        finally:
            os._exit(0)


def finish_background_work():
    """Does what Python does before it exits, less the costly freeing of every object."""
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join()
    for child in multiprocessing.active_children():
        if child.daemon:
            child.terminate()


def connect(network, address):
    if network == "tcp":
        host, _, port = address.rpartition(":")
        return socket.create_connection((host, int(port)))
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    return connection


def listen(path):
    """Listens on a socket that only the master's user can open."""
    if os.path.lexists(path):
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    with salt.utils.files.set_umask(0o177):
        listener.bind(path)
    listener.listen(socket.SOMAXCONN)
    return listener


def replace_other_worker(path):
    """Ends any other worker of this master, and returns the lock that this one must hold.

    The other has hung, or is of another release. Its calls go on without it.
    The file holds the pid of the process that has locked its byte `life`, and
    is read or written only by the one that has locked its byte `turn`.
    """
    turn, life = 0, 1
    lock = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)
    fcntl.lockf(lock, fcntl.LOCK_EX, 1, turn)
    try:
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, life)
    except (BlockingIOError, PermissionError):
        kill(int(lock.read()))
        fcntl.lockf(lock, fcntl.LOCK_EX, 1, life)
    lock.seek(0)
    lock.truncate()
    lock.write(b"%d" % os.getpid())
    fcntl.lockf(lock, fcntl.LOCK_UN, 1, turn)
    return lock


def kill(pid):
    try:
        os.kill(pid, signal.SIGKILL)
    except ProcessLookupError:
        pass  # it has just ended by itself
