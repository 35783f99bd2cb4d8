"""The arrays in which a pass sees its problem.

Every type here is fixed, so a new playlist never recompiles a kernel. A *lobby* is a match in the
making. Its *strain* is 0 when it breaks no rule, and grows with how badly it does, which gives
the search a slope to follow.
"""

from typing import NamedTuple

import numpy as np

from tossup.core.arrays import Array, record_type
from tossup.core.curves import MAX_POINTS
from tossup.core.playlist import MAX_ATTRIBUTES, MAX_PLAYERS, MAX_ROLES, MEASURES

MEASURE_COUNT = len(MEASURES)
(
    TEAM_GAP,
    PERSONAL_GAP,
    PARTY_GAP,
    SKILL_SD,
    SKILL_RANGE,
    PING,
    PING_EXCESS,
    PING_RANGE,
    HOST_LATENCY,
    EMPTY_SLOTS,
    NEWCOMER_MIX,
    AVOIDED,
) = range(MEASURE_COUNT)

# What can strain a lobby, beside a measure over its limit. Attribute rule n is ATTRIBUTE + n.
NO_REGION, NO_HOST, ROLES, ATTRIBUTE = range(MEASURE_COUNT, MEASURE_COUNT + 4)

NOBODY = -1
HELD = -2  # a ticket that a move in progress has taken
SLACK = 1e-9  # a value this far over its limit is rounding, not a breach
BARRED = 1e30  # a cost above all real ones that, unlike infinity, can be added and compared
TIE_BREAK = 1e-12  # cost per ms, so that a better connection wins where the playlist is silent

_BY_MEASURE = (np.float64, MEASURE_COUNT)
_BY_TEAM = (np.float64, MAX_PLAYERS)

# A cost is base + sum(bend * max(0, x - knot)), which takes no search and no branch.
RULES = record_type(
    teams=np.int64,
    free_for_all=np.bool_,
    peer_hosted=np.bool_,
    pings_add_up=np.bool_,  # a region's worth is the sum of its worth to each ticket
    sizes_vary=np.bool_,
    prices_waiting=np.bool_,
    uneven=np.int64,
    fewest_players=np.int64,
    most_players=np.int64,
    seat_value=np.float64,
    role_sets=np.int64,
    attribute_count=np.int64,
    named=(np.uint8, MEASURE_COUNT),
    by_longest=(np.uint8, MEASURE_COUNT),
    signed_cost=(np.uint8, MEASURE_COUNT),
    knot_count=(np.int64, MEASURE_COUNT),
    base=_BY_MEASURE,
    knots=(np.float64, (MEASURE_COUNT, MAX_POINTS)),
    bends=(np.float64, (MEASURE_COUNT, MAX_POINTS)),
    least=(np.int64, MAX_PLAYERS),
    most=(np.int64, MAX_PLAYERS),
    twin=(np.int64, MAX_PLAYERS),  # the first team that is meant to be the same size
    mirror=(np.int64, MAX_PLAYERS),  # the team before that is alike in every way, or itself
    offset=_BY_TEAM,
    role_least=(np.int64, 1 << MAX_ROLES),  # quotas summed over each set of roles
    role_most=(np.int64, 1 << MAX_ROLES),
    by_overlap=(np.uint8, MAX_ATTRIBUTES),
)

# One ticket under one playlist. Its players are players[first : first + size].
ENTRY = record_type(
    size=np.int32,
    first=np.int32,
    make_up=np.int64,  # equal for parties of the same size and roles
    skill=np.float64,  # summed over the party
    boosted=np.float64,  # the same, with the party bonus
    lowest=np.float64,
    highest=np.float64,
    wait_cost=np.float64,
    waited=np.float64,
    host_rank=np.float64,  # the lower the better; infinite if nobody is willing
    host=np.int32,
    newcomers=np.int16,
    eligible=np.bool_,
    behind=_BY_MEASURE,  # the limits at this ticket's wait
    ahead=(np.float64, PARTY_GAP + 1),
)

PLAYER = record_type(
    skill=np.float64,
    latency=np.float64,
    best_ping=np.float64,
    first_avoid=np.int32,
    avoid_count=np.int16,
    roles=np.int16,
)

AVOID = record_type(ticket=np.int64, weight=np.float64)

# One ticket under one attribute rule. An empty cell spans nothing and has every value.
TRAIT = record_type(lowest=np.float64, highest=np.float64, tolerance=np.float64)

LOBBY = record_type(
    playlist=np.int32,
    count=np.int32,
    region=np.int32,
    host=np.int32,  # a player
    running=np.bool_,  # its region and host are settled, and its seats need not all be filled
    cost=np.float64,
    strain=np.float64,
    wait_cost=np.float64,  # what its tickets would cost if they waited
    energy=np.float64,  # what the search minimises
    teams=(np.int8, MAX_PLAYERS),
    tickets=(np.int32, MAX_PLAYERS),
)

# The details of a scored lobby.
REPORT = record_type(
    costs=_BY_MEASURE,
    largest=_BY_MEASURE,
    blocker=np.int64,  # the worst breach, and whose it is
    blocker_strain=np.float64,
    blocker_ticket=np.int64,
    blocker_value=np.float64,
    blocker_limit=np.float64,
)

# Working space for scoring one lobby at a time.
SHEET = record_type(
    random_state=np.uint64,
    work=np.int64,  # tickets looked at so far: the unit in which effort is counted
    cost=np.float64,
    strain=np.float64,
    players=np.int64,
    total_skill=np.float64,
    longest=np.int64,  # the ticket that has waited longest
    hope=np.float64,  # this and the next three are the settings of a schedule.Round
    patience=np.float64,
    rebuild_share=np.float64,
    softness=np.float64,
    smallest_party=np.int64,
    lenient=np.bool_,  # gather lobbies by their shape alone
    detailed=np.bool_,
    report=REPORT,
    size=(np.int64, MAX_PLAYERS),
    party=(np.int64, MAX_PLAYERS),
    skill=_BY_TEAM,
    strength=_BY_TEAM,
    team_gap=_BY_TEAM,
    party_gap=_BY_TEAM,
    slots=(np.int32, MAX_PLAYERS),
    other_slots=(np.int32, MAX_PLAYERS),
    role_masks=(np.int64, MAX_PLAYERS),
    seats=(np.int64, MAX_PLAYERS),  # how many players each team is being filled to
)


class Pool(NamedTuple):
    """All that kernels know of the tickets and playlists. They never change it."""

    rules: Array  # [playlist] of RULES
    entries: Array  # [playlist, ticket] of ENTRY
    players: Array  # [playlist, player] of PLAYER
    pings: Array  # [player, region]; infinite if unreachable, NaN if never measured
    reach: Array  # [playlist, ticket, region]: the cost of the pings, or BARRED and more
    avoids: Array  # [playlist, n] of AVOID
    traits: Array  # [playlist, ticket, rule] of TRAIT
    values: Array  # [playlist, ticket, rule, word]: the values accepted, as bits


def new_sheet(seed: int = 0) -> Array:
    """A sheet in an array of one, which is how a kernel can be handed a record cheaply."""
    sheet = np.zeros(1, SHEET)
    sheet["random_state"] = seed
    return sheet
