"""served.py PORT BEHAVIOUR: a scripted model server for `--serve` to start, and what its tests need."""

import contextlib
import os
import shlex
import socket
import sys
import threading
import time
from pathlib import Path

from chat_server import ChatServer, events, is_timed, right_answer


class Address:
    """A port of loopback that no other test can be given, and that a server can still listen on."""

    def __enter__(self):
        self.reservation = socket.socket()
        for option in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):
            self.reservation.setsockopt(socket.SOL_SOCKET, option, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port = self.reservation.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *_):
        self.reservation.close()

    def command(self, folder, behaviour="sound"):
        """The folder is only there for processes_of to find."""
        return shlex.join([sys.executable, "-S", __file__, str(self.port), behaviour, str(folder)])


def processes_of(folder):
    """The names of the live processes whose command line names the folder, by their ids."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(folder) in (process / "cmdline").read_bytes():
                found[int(process.name)] = (process / "comm").read_text().strip()
    return found


def serve(port, behaviour):
    has_p2p = os.environ.get("NCCL_P2P_DISABLE") != "1"

    def on_chat(request, prompt):
        if behaviour == "crashes" and is_timed(prompt):
            print("RuntimeError: CUDA error: an illegal memory access was encountered")
            os._exit(1)
        if behaviour == "hangs" and is_timed(prompt):
            threading.Event().wait()
        if behaviour == "echoes":
            return request.send(500, " ".join(sys.argv))
        is_garbled = behaviour == "garbles" or (behaviour == "garbles-with-p2p" and has_p2p)
        request.stream(events("!" * 20 if is_garbled else right_answer(prompt)))

    ChatServer(on_chat=on_chat, port=port)
    time.sleep(600)


if __name__ == "__main__":
    serve(int(sys.argv[1]), sys.argv[2])
