"""Renders templates with the Jinja renderer of Salt's own reactor.

Takes a master's config as its argument. Reads {event, templates} and writes a
list of {text} or {error}.
"""
import copy
import io
import json
import logging
import sys

import salt.config
import salt.utils.reactor

logging.disable(logging.CRITICAL)
render = salt.utils.reactor.Reactor(salt.config.master_config(sys.argv[1])).rend["jinja"]
request = json.load(sys.stdin)
results = []
for template in request["templates"]:
    try:
        event = copy.deepcopy(request["event"])
        results.append({"text": render(io.StringIO(template), "base", "", tmplpath="/t.sls", **event).read()})
    except Exception as error:
        results.append({"error": str(error)[:200] or "failed"})
json.dump(results, sys.stdout)
