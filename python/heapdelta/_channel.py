"""Puts questions to the tracers that are running. Each answers only the processes that it traces."""

from __future__ import annotations

import json
import os
import re
import socket
import struct
from typing import Any


def addresses() -> set[bytes]:
    with open("/proc/net/unix", "rb") as sockets:
        return {b"\0" + name for name in re.findall(rb" @(heapdelta/mark/\S+)", sockets.read())}


def ask(address: bytes, question: dict[str, Any], patience: float) -> dict[str, Any] | None:
    """None if there is no answer."""
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as channel:
            channel.settimeout(patience)
            channel.connect(address)
            # Anyone may take such a name.
            _, user, _ = struct.unpack("iII", channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user not in (0, os.getuid()):
                return None
            channel.send(json.dumps(question).encode(), socket.MSG_NOSIGNAL)
            _, files, _, _ = socket.recv_fds(channel, 1, 1)
    except OSError:
        return None
    if not files:
        return None
    with open(files[0], "rb") as file:
        file.seek(0)
        answer: dict[str, Any] = json.load(file)
    return answer
