"""One call, in a process of its own. conn.go describes what is said."""

import contextlib
import hmac
import os
import socket
import struct
import traceback

import salt.payload

LENGTH = struct.Struct(">I")
REQUEST_SECONDS = 60


class Call:
    def __init__(self, connection, jid, settings, loaded, claims):
        self.connection = connection
        self.jid = jid
        self.settings = settings
        self.salt = loaded
        self.claims = claims
        self.worker_pid = os.getpid()
        self.has_begun = False

    def answer(self):
        self.send({"version": self.settings["version"], "pid": self.worker_pid, "jid": self.jid})
        request = self.receive()
        if request is None:
            return
        if not self.is_authorised(request):
            self.send({"refusal": "the key is not the master's"})
        elif request["op"] == "launch":
            self.launch(request)
        else:
            self.evaluate(request)
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)  # a process that the call has forked may hold it

    def is_authorised(self, request):
        with open(self.settings["key_file"], "rb") as key_file:
            key = key_file.read().strip()
        return bool(key) and hmac.compare_digest(key, request["key"].encode())

    def launch(self, request):
        try:
            owner = self.claims.take(request["ticket"], self.jid)
        except OSError as error:
            self.send({"refusal": f"it cannot note the call: {error}"})
            return
        if owner == self.jid:
            self.salt.run(request["fun"], request["low"], self.jid, self.note_event)
        else:
            self.send({"jid": owner})

    def note_event(self, _suffix, _data):
        if not self.has_begun:
            self.has_begun = True
            self.send({"jid": self.jid})

    def evaluate(self, request):
        """Answers with the data that the return event of the runner salt.cmd would have."""
        data = {"fun": "runner.salt.cmd", "jid": self.jid}
        try:
            returned = self.salt.evaluate(*request["low"]["arg"], **request["low"]["kwarg"])
            self.send({"data": {**data, "return": returned, "success": True}})
        except (Exception, SystemExit):
            failure = "Exception occurred in runner salt.cmd: " + traceback.format_exc()
            self.send({"data": {**data, "return": failure, "success": False, "retcode": 1}})

    def send(self, message):
        """A runner goes on if Natron has gone, so that is no error."""
        packed = salt.payload.dumps(message, use_bin_type=True)
        with contextlib.suppress(OSError):
            self.connection.sendall(LENGTH.pack(len(packed)) + packed)

    def receive(self):
        """Returns None unless the whole request comes."""
        self.connection.settimeout(REQUEST_SECONDS)
        try:
            with self.connection.makefile("rb") as stream:
                (length,) = LENGTH.unpack(stream.read(LENGTH.size))
                packed = stream.read(length)
        except (OSError, struct.error):
            return None
        if len(packed) < length:
            return None
        return salt.payload.loads(packed)
