"""A client for the Tossup service. The names below are all that is public."""

from tossup.client.calls import Client
from tossup.client.transport import ServiceError
from tossup.protocol import (
    Event,
    MatchResult,
    MatchState,
    ModeRating,
    PlayerState,
    Problem,
    Queued,
    RatingChange,
    Seat,
    TicketPlayer,
    TicketState,
)

__all__ = [
    "Client",
    "Event",
    "MatchResult",
    "MatchState",
    "ModeRating",
    "PlayerState",
    "Problem",
    "Queued",
    "RatingChange",
    "Seat",
    "ServiceError",
    "TicketPlayer",
    "TicketState",
]
