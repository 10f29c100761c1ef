"""A service manager for a test's minion: its one service runs while the file `up` exists."""

import pathlib


def _file(name):
    return pathlib.Path(__opts__["root_dir"], name)


def status(name, sig=None):
    return _file("up").exists()


def restart(name):
    with _file("restarts").open("a") as restarts:
        restarts.write(name + "\n")
    _file("up").touch()
    return True
