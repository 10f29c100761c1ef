#!py
import sys


def run():
    renderer = "worker" if "natron_worker" in sys.argv[0] else "port"
    return {"tell": {"runner.probe.note": [{"name": data["name"]}, {"text": renderer}]}}
