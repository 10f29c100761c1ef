"""The files that the worker has loaded from. Once one changes, the worker must end."""

import glob
import os
import sys

import salt.version

SALT_FOLDER = os.path.dirname(salt.version.__file__)
OWN_FOLDER = os.path.dirname(__file__)  # which is removed once the worker has started


class Sources:
    def __init__(self, opts, key_file):
        # Each start of the master writes the key, and installing a package changes a folder on the path.
        self.marks = {path: mark(path) for path in [key_file, salt.version.__file__, *sys.path]}
        self.trees = {}
        self.add([opts["extension_modules"], *config_files(opts)])

    def add(self, paths):
        """Takes in files, and folders with all below them, before they are loaded. They need not exist."""
        for path in paths:
            if not any(is_within(path, known) for known in [SALT_FOLDER, *self.trees]):
                self.trees[path] = survey(path)

    def add_imports(self):
        """Takes in what the loaded modules have imported from outside Python's own folders."""
        installed = [sys.prefix, sys.base_prefix, SALT_FOLDER, OWN_FOLDER, *self.trees]
        for module in list(sys.modules.values()):
            path = getattr(module, "__dict__", {}).get("__file__")  # a lazy module would load for getattr
            if isinstance(path, str) and not any(is_within(path, folder) for folder in installed):
                self.marks[path] = mark(path)

    def have_changed(self):
        if any(mark(path) != before for path, before in self.marks.items()):
            return True
        return any(survey(path) != before for path, before in self.trees.items())


def config_files(opts):
    """Lists the files that Salt reads again for each runner, to find grains."""
    folder = os.path.dirname(opts["conf_file"])
    paths = [opts["conf_file"], os.path.join(folder, "grains"), os.path.join(folder, "master.d")]
    includes = opts.get("include") or []
    if isinstance(includes, str):
        includes = [includes]
    for pattern in includes:
        paths += glob.glob(os.path.join(folder, os.path.expanduser(pattern)))
    return paths


def is_within(path, folder):
    return path == folder or path.startswith(folder + os.sep)


def mark(path):
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def survey(path):
    """Marks the files at and below path, less hidden ones and those that Python compiles."""
    try:
        names = os.listdir(path)
    except NotADirectoryError:
        return {path: mark(path)}
    except OSError:
        return {}
    marks = {}
    for name in names:
        if name != "__pycache__" and not name.startswith("."):
            marks.update(survey(os.path.join(path, name)))
    return marks
