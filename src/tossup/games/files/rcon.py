"""The remote console of the Quake 3 family."""

import re
import socket
import time
from typing import Self

from tossup.core.errors import InputError, TossupError

DEFAULT_PORT = 27960

_HEADER = b"\xff\xff\xff\xff"
# The server takes a burst of 10 and then one a second, and silently drops the rest.
_BURST, _REFILL_S = 7, 1.1
_FIRST_WAIT_S, _QUIET_S = 2.0, 0.1  # for an answer's first packet, and for each later one
_MAX_BYTES = 1 << 16
_ONE_COMMAND = re.compile(r"[ !#-:<-~]{1,400}")  # plain ASCII, with no quote or semicolon


class NoAnswerError(TossupError):
    """The command may or may not have been carried out."""


class Rcon:
    def __init__(self, address: str, password: str) -> None:
        if not re.fullmatch(r"[!#-~]{1,256}", password):
            raise InputError("an rcon password is plain ASCII, with no space or quotation mark")
        found = re.fullmatch(r"(?:\[(.+)\]|([^:]+))(?::([0-9]{1,5}))?", address.strip())
        if not found or not 0 < int(found[3] or DEFAULT_PORT) < 65536:
            raise InputError(
                f"--rcon takes HOST:PORT, such as 127.0.0.1:27960, not {address!r:.60}"
            )
        try:
            place = found[1] or found[2], int(found[3] or DEFAULT_PORT)
            family, *_, target = min(socket.getaddrinfo(*place, type=socket.SOCK_DGRAM))
            self._socket = socket.socket(family, socket.SOCK_DGRAM)
            self._socket.connect(target)  # so that only the server can answer
        except (OSError, UnicodeError) as error:
            raise InputError(f"cannot reach {address}: {error}") from None
        self.address, self._password = address, password
        self._full_at = 0.0  # when the server's allowance will be whole again

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    @property
    def wait_s(self) -> float:
        """Until the next command may go."""
        return max(0.0, self._full_at - (_BURST - 1) * _REFILL_S - time.monotonic())

    def send(self, command: str) -> str:
        """The answer. A command is never sent twice, since a lost answer says nothing."""
        if not _ONE_COMMAND.fullmatch(command):
            raise TossupError(f"{command!r:.80} is not one plain command")
        time.sleep(self.wait_s)
        self._full_at = max(self._full_at, time.monotonic()) + _REFILL_S
        self._receive(0)  # whatever came too late for the last command
        try:
            self._socket.send(_HEADER + f"rcon {self._password} {command}".encode())
        except OSError:
            parts = []
        else:
            parts = self._receive(_FIRST_WAIT_S)
        if not parts:
            raise NoAnswerError(f"{self.address} did not answer rcon; check its address and port")
        answer = "".join(parts)
        if answer.startswith(("Bad rconpassword", "No rconpassword")):
            raise InputError(f"{self.address} says: {answer.splitlines()[0][:80]}")
        return answer

    def _receive(self, first_wait_s: float) -> list[str]:
        """A long answer comes in parts, with nothing to mark the last."""
        parts: list[str] = []
        self._socket.settimeout(first_wait_s)
        try:
            while sum(map(len, parts)) + len(parts) * 100 < _MAX_BYTES:
                data = self._socket.recv(_MAX_BYTES).removeprefix(_HEADER)
                parts.append(data.removeprefix(b"print\n").decode("latin-1"))
                self._socket.settimeout(_QUIET_S)
        except OSError:
            pass
        return parts
