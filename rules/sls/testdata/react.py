"""Runs reactor files through Salt's own reactor, up to the call of a client.

Takes a master's config as its argument. Reads a list of {path, tag, data} and
writes, for each, the list of calls.
"""
import json
import logging
import sys

import salt.config
import salt.payload
import salt.utils.args
import salt.utils.reactor


class Recorder(salt.utils.reactor.ReactWrap):
    """Stands in for the clients. Every runner and wheel function takes any keyword."""

    def __init__(self):
        self.calls = []
        self.functions = self
        self.client_cache = {"runner": self, "wheel": self}

    def get(self, fun):
        return lambda **kwargs: None

    def populate_client_cache(self, low):
        pass

    def record(self, kind, low, **call):
        # What Salt's wire format makes of the values is what arrives.
        call = salt.payload.loads(salt.payload.dumps({"arg": list(low["arg"]), "kwarg": low["kwarg"], **call}))
        self.calls.append({"id": low["__id__"], "kind": kind, "with": call})

    def local(self, fun, tgt, **low):
        if not isinstance(low["kwarg"], dict):
            low["kwarg"] = {}
        ret = {"ret": low["ret"]} if low.get("ret") else {}
        if tgt is not None:
            self.record("salt", low, fun=fun, tgt=tgt, tgt_type=low.get("tgt_type", "glob"), **ret)

    def runner(self, fun, **low):
        self.record("runner", low, fun=fun)

    def wheel(self, fun, **low):
        self.record("wheel", low, fun=fun)

    def caller(self, fun, **low):
        self.record("caller", low, fun=fun)


logging.disable(logging.CRITICAL)
reactor = salt.utils.reactor.Reactor(salt.config.master_config(sys.argv[1]))
results = []
for case in json.load(sys.stdin):
    reactor.wrap = Recorder()
    reactor.call_reactions(reactor.reactions(case["tag"], case["data"], [case["path"]]))
    results.append(reactor.wrap.calls)
json.dump(results, sys.stdout)
