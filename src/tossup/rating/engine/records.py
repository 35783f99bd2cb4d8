"""The rating scale, and the records that the kernels work on."""

from statistics import NormalDist
from typing import NamedTuple

from tossup.core.arrays import Array, record_type

CENTRE = 1500.0
# The standard deviation of one player's performance, set so that a 200-point favourite wins
# three duels in four.
LUCK = 200 / NormalDist().inv_cdf(0.75) / 2**0.5
DAY = 86_400.0
NOBODY, EVERYBODY = -1, -2

# Skill in a mode is CENTRE + spread * (base + offset), less what a newcomer has still to learn,
# less rust. The base is shared by all modes. Style is how far a player's counts run above their
# worth to the team, in points. The baselines use only the base, in points.
PLAYER = record_type(
    base="f8", base_var="f8", rust="f8", last_time="f8", games="i4", first_cell="i4"
)
# What is known of one player in one mode. A player's cells form a chain.
CELL = record_type(
    offset="f8",
    style="f8",
    offset_var="f8",
    style_var="f8",
    base_offset="f8",  # these three are covariances
    base_style="f8",
    offset_style="f8",
    last_time="f8",
    games="i4",
    mode="i4",
    next="i8",
)
SIDE = record_type(points="f8", var="f8")

# Running sums, in which old matches fade.
MODE_NORM = record_type(
    margins="f8", margin_squares="f8", durations="f8", log_durations="f8", no_hero="i8"
)
# One stat's usual rate and its scatter for one hero. The norm for no hero also keeps the lean: how
# the stat goes with winning.
STAT_NORM = record_type(
    weight="f8", total="f8", seen="f8", squares="f8", leans="f8", lean_total="f8"
)

# The parameters as they apply in one mode; parameters.py says what each means.
SETTINGS = record_type(
    spread="f8",
    mode_overlap="f8",
    drift_per_match="f8",
    drift_per_day="f8",
    newcomer_gap="f8",
    newcomer_matches="f8",
    old_hands="f8",
    rust="f8",
    team_luck="f8",
    empty_seat="f8",
    extra_player="f8",
    quit_penalty="f8",
    margin_scale="f8",
    margin_noise="f8",
    stats_scale="f8",
    stats_noise="f8",
    style_spread="f8",
    team_stats_scale="f8",
    team_stats_noise="f8",
)

# A team's strength as foreseen, and as it was once it is known who stayed and for how long.
FORECAST = record_type(mean="f8", var="f8", present_mean="f8", present_var="f8")

# Evidence is weighed in this order, so that each kind can be given its part of a change.
CAUSES = (
    "result",
    "party",
    "side",
    "short_handed",
    "margin",
    "stats",
    "quit",
    "new_account",
    "experience",
    "rust",
)
RESULT, PARTY, SIDE_ADVANTAGE, SHORT_HANDED, MARGIN, STATS, QUIT, NEW_ACCOUNT, EXPERIENCE, RUST = (
    range(len(CAUSES))
)
STANDING = record_type(skill="f8", var="f8", games="i8")
CHANGE = record_type(row="i8", before="f8", after="f8", var="f8", parts=("f8", len(CAUSES)))

# Scratch space for one player in the match at hand: copies of their records, and the evidence.
SEAT = record_type(
    player=PLAYER,
    cell=CELL,
    slot="i8",
    cell_at="i8",
    skill="f8",
    var="f8",
    old_rust="f8",
    bonus="f8",
    share="f8",  # of the match, as played
    box_score="f8",
    weight="f8",  # in the team's strength
    precision="f8",  # of the box score
    pull="f8",  # the slope of the log evidence by the player's box score
    grip="f8",  # and its curvature
    overlap="f8",  # what the box score has already told about the team's strength
    parts=("f8", len(CAUSES)),
)
# Scratch space for one team.
SQUAD = record_type(
    first_seat="i8",
    size="i8",
    rank="f8",
    side_points="f8",
    side_var="f8",
    margin="f8",
    presence="f8",  # the sum of the players' shares
    noise="f8",  # the variance of its strength if every skill were known
    prior_mean="f8",
    prior_var="f8",
    mean="f8",
    var="f8",
    signal="f8",
    precision="f8",
    spare_var="f8",
    pull="f8",
    grip="f8",
    result_pull="f8",  # what the pull would be without the margin and the counts
    excess_pull="f8",  # the part of the margin's pull that is not applied
    paid="f8",  # by its quitters, as a pull
    stayed="i8",
    in_order="i8",  # the team that came in this place
)
# Scratch space for one player's count: the norm that it is held against.
YARDSTICK = record_type(known="?", mean="f8", sd="f8", trust="f8", excess="f8")
# One link of a ranking: a strength, messages from its neighbours, and how it met the next.
RUNG = record_type(
    precision="f8",
    weighted="f8",
    from_above=("f8", 2),
    from_below=("f8", 2),
    draw_margin="f8",
    drew="i8",
    first="i8",
    size="i8",
)


class Scratch(NamedTuple):
    seats: Array
    squads: Array
    rungs: Array


class Outcome(NamedTuple):
    """What a replay leaves besides the ratings."""

    forecasts: Array  # for each team
    skills: Array  # for each row, as it stood before the match
    changes: Array  # for each row that was watched
