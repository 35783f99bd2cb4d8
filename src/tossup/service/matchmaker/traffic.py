"""Measures the arrivals of the playlists that widen their limits adaptively (`follow`)."""

from collections.abc import Iterable, Sequence

from tossup.core.errors import InputError
from tossup.core.tickets import Ticket
from tossup.matching.engine.demand.traffic import Traffic, Watch
from tossup.protocol import MatchState
from tossup.service.common.config import Rules
from tossup.service.db.database import Database
from tossup.service.logs import warn
from tossup.service.matchmaker.pool import Waiter, in_common_regions
from tossup.service.matchmaker.proposals import Who
from tossup.service.tickets.estimates import load_traffic, store_traffic


class Watcher:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._watches: dict[str, tuple[float, Watch]] = {}  # each with the time that it began

    @property
    def traffic(self) -> dict[str, Traffic]:
        return {name: watch.traffic for name, (_, watch) in self._watches.items()}

    def keep_to(self, served: Iterable[str], rules: Rules, now: float) -> None:
        """A replica that takes a playlist over goes on from what the last one stored."""
        names = set(filter(rules.follows, served))
        self._watches = {name: known for name, known in self._watches.items() if name in names}
        for name in names - self._watches.keys():
            self._watches[name] = (
                now,
                Watch(now, self._db.read(load_traffic, rules.playlists[name])),
            )

    def see(self, waiters: Sequence[Waiter], due: Iterable[str], rules: Rules, now: float) -> None:
        for name in self._watches.keys() & set(due):
            since, watch = self._watches[name]
            new = [one for one in waiters if name in one.playlists and name not in one.counted_in]
            for waiter in new:
                waiter.counted_in += (name,)
            arrived = in_common_regions([one for one in new if one.queued_at >= since])
            watch.arrived += [Ticket(one.players) for one in arrived]
            try:
                if watch.update(now, rules.playlists[name]):
                    self._db.write(store_traffic, name, watch.traffic)
            except InputError as error:
                warn("Some arrivals were not counted", playlist=name, cause=str(error))

    def seated(self, made: Iterable[MatchState], who: Who, now: float) -> None:
        for match in made:
            if (name := match.playlist or "") in self._watches:
                _, watch = self._watches[name]
                waiters = dict.fromkeys(who[seat.id][1] for seat in match.players)
                watch.matched += [waiter.as_ticket(now, (name,)) for waiter in waiters]
