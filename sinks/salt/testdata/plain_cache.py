"""A job cache with the limits of Salt's SQL returners: it lists no minions, and keeps
a return without its code. The tests give each copy a name, and so a folder."""

import json
import os

import salt.utils.jid

FOLDER = __file__[: -len(".py")] + ".jobs"


def _write(jid, name, data):
    os.makedirs(os.path.join(FOLDER, jid), exist_ok=True)
    path = os.path.join(FOLDER, jid, name)
    with open(f"{path}.{os.getpid()}", "w") as out:
        json.dump(data, out, default=str)
    os.rename(out.name, path)


def _read(jid, name):
    try:
        with open(os.path.join(FOLDER, jid, name)) as text:
            return json.load(text)
    except FileNotFoundError:
        return {}


def prep_jid(nocache=False, passed_jid=None):
    return passed_jid or salt.utils.jid.gen_jid(__opts__)


def save_load(jid, load, minions=None):
    if not get_load(jid):
        _write(jid, "load", load)


def save_minions(jid, minions, syndic_id=None):
    pass


def get_load(jid):
    return _read(jid, "load")


def returner(ret):
    _write(ret["jid"], ret["id"] + ".ret", {"return": ret["return"]})


def get_jid(jid):
    folder = os.path.join(FOLDER, jid)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return {name[: -len(".ret")]: _read(jid, name) for name in names if name.endswith(".ret")}
