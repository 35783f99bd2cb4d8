"""A history and its ticket log, as experiments and fitted scenarios read them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tossup.engagement.observations import Records
from tossup.files.sources import Source, source_name
from tossup.files.studied import Request, read_studied
from tossup.files.ticket_logs import read_ticket_log
from tossup.model.errors import InputError
from tossup.model.ticket_log import TicketLog

_READING = 0.7  # of the time that a command takes


@dataclass(frozen=True)
class Logs:
    history: Source
    tickets: Source | None = None
    request: Request = field(default_factory=Request)

    def read(self, progress: Callable[[float], None]) -> tuple[Records, TicketLog | None]:
        tickets = read_ticket_log(self.tickets, self.request.dates) if self.tickets else None
        request = replace(self.request, labels=("playlist", "experiment", "arm", "region"))
        records = read_studied(self.history, request, lambda x: progress(_READING * x)).table
        if not isinstance(records, Records):
            name = source_name(self.history)
            raise InputError(f"{name} is not a history: it needs match_id, player, team and rank")
        return records, tickets
