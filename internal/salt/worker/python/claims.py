"""The record of the calls that have begun, by which none begins twice."""

import contextlib
import os
import time

KEEP_SECONDS = 3 * 24 * 3600


class Claims:
    """A folder of symbolic links, each from a call's ticket to its jid. Natron reads it too.

    A link is made whole or not at all. It is not synced: what loses it, a crash of
    the host, also ends the runner.
    """

    def __init__(self, folder):
        self.folder = folder

    def take(self, ticket, jid):
        """Returns the jid that has the ticket, which is the given one unless another came first."""
        os.makedirs(self.folder, mode=0o700, exist_ok=True)  # someone may have cleared the cache
        path = os.path.join(self.folder, os.path.basename(ticket))
        try:
            os.symlink(jid, path)
        except FileExistsError:
            return os.readlink(path)
        return jid

    def prune(self):
        if not os.path.isdir(self.folder):
            return
        oldest = time.time() - KEEP_SECONDS
        for entry in os.scandir(self.folder):
            with contextlib.suppress(FileNotFoundError):
                if entry.stat(follow_symlinks=False).st_mtime < oldest:
                    os.unlink(entry.path)
