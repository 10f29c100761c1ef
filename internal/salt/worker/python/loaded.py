"""Salt, loaded as far as it can be before a fork."""

import contextlib
import copy
import importlib
import os
import stat
import threading

import salt.loader
import salt.runner
import salt.template
import salt.utils.args
import salt.utils.event
import salt.utils.stringio

# Reactor files often call these modules. Any other is loaded by each render that needs it.
COMMON_FUNCTIONS = ("cmd.run", "config.get", "cp.get_url", "grains.get", "pillar.get", "saltutil.runner")
COMMON_RENDERERS = ("jinja", "json", "py", "yaml")
# Since 3007, Salt imports these when a runner fires its first event, which would add half to its cost.
EVENT_MODULES = ("salt.transport.tcp", "tornado.platform.asyncio")


class LoadedSalt:
    def __init__(self, opts, sources):
        self.opts = opts
        channels = open_channels()
        self.load_runners(sources)
        self.load_renderers(sources)
        sources.add_imports()
        check_forkable(channels)

    def load_runners(self, sources):
        self.client = salt.runner.RunnerClient(self.opts)
        self.client.event.destroy()  # each call opens its own
        runners = self.client.functions
        returners = self.client.mminion.returners
        for loader in (runners, self.client.utils, returners):
            sources.add(loader.module_dirs)
        list(runners)
        returners.get(self.opts["master_job_cache"] + ".returner")
        for name in EVENT_MODULES:
            with contextlib.suppress(ImportError):  # 3006 has a tornado of its own
                importlib.import_module(name)

    def load_renderers(self, sources):
        """Makes what the runner salt.cmd and the function slsutil.renderer make for each call."""
        opts = copy.deepcopy(self.opts)
        opts["grains"] = self.client.mminion.opts["grains"]
        opts["pillar"] = {}
        self.functions = salt.loader.minion_mods(opts, utils=salt.loader.utils(opts), context={})
        sources.add(self.functions.module_dirs)
        sources.add(opts.get("render_dirs", []))
        self.renderers = salt.loader.render(opts, self.functions)
        for name in COMMON_FUNCTIONS:
            self.functions.get(name)
        for name in COMMON_RENDERERS:
            self.renderers.get(name)

    def run(self, fun, low, jid, on_event):
        """Runs a runner as the request port does, with its events and its entry in the job cache."""
        self.client.print_async_event = on_event  # in place of printing to nowhere
        low["__jid__"] = jid
        low["__tag__"] = salt.utils.event.tagify(jid, prefix="run")
        low["__user__"] = self.opts["user"]
        self.client.low(fun, low)

    def evaluate(self, fun, **kwargs):
        """Calls an execution function as the runner salt.cmd does, but leaves no trace."""
        kwargs = salt.utils.args.clean_kwargs(**kwargs)
        if fun == "slsutil.renderer":
            return self.render(**kwargs)
        return self.functions[fun](**kwargs)

    def render(self, path, default_renderer, **variables):
        if not os.path.isabs(path):
            path = self.functions["cp.get_url"](path, saltenv="base")
        rendered = salt.template.compile_template(
            path,
            self.renderers,
            default_renderer,
            self.opts["renderer_blacklist"],
            self.opts["renderer_whitelist"],
            **variables,
        )
        if salt.utils.stringio.is_readable(rendered):
            return rendered.read()
        return rendered


def open_channels():
    """Returns this process's sockets and pipes."""
    channels = set()
    for name in os.listdir("/dev/fd"):
        with contextlib.suppress(OSError):  # the listing's own is closed by now
            status = os.fstat(int(name))
            if stat.S_ISSOCK(status.st_mode) or stat.S_ISFIFO(status.st_mode):
                channels.add(status.st_ino)
    return channels


def check_forkable(channels_before):
    """Refuses modules that have made what a fork would lose, or every call would share."""
    if threading.active_count() > 1:
        raise RuntimeError("one of the master's modules starts a thread as it loads, which a call would lack")
    if open_channels() - channels_before:
        raise RuntimeError("one of the master's modules opens a connection as it loads, which calls would share")
