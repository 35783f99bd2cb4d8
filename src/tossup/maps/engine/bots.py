"""Who plays: bots, each with a weapon and a skill."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from tossup.core.errors import InputError, suggest
from tossup.core.text import listed
from tossup.maps.engine.arena.rules import GRENADE, MAX_BOTS, SHOTGUN, WEAPONS

MIXED = "mixed"
FOUND_WEAPONS = tuple(range(SHOTGUN, GRENADE + 1))  # the others, every bot starts with
_CHOICES = (*(WEAPONS[number] for number in FOUND_WEAPONS), MIXED)


class Bot(NamedTuple):
    weapon: str
    skill: int

    def __str__(self) -> str:
        return f"{self.weapon}:{self.skill}"

    @property
    def weapons(self) -> tuple[int, ...]:
        """The numbers of the weapons that it is meant to use."""
        return FOUND_WEAPONS if self.weapon == MIXED else (WEAPONS.index(self.weapon),)


@dataclass(frozen=True)
class Pairing:
    """Two or more bots in a free-for-all."""

    bots: tuple[Bot, ...]

    def __str__(self) -> str:
        return " against ".join([str(self.bots[0]), listed(map(str, self.bots[1:]))])

    @property
    def names(self) -> list[str]:
        """Bots that are alike are told apart by their place."""
        return [
            f"{bot} (bot {at})" if self.bots.count(bot) > 1 else str(bot)
            for at, bot in enumerate(self.bots, 1)
        ]

    @property
    def armed_at_start(self) -> bool:
        """Bots with different weapons get them as they appear, and find none on the floor."""
        return len({bot.weapon for bot in self.bots}) > 1

    @property
    def shared_weapon(self) -> int | None:
        first = self.bots[0]
        return None if self.armed_at_start or first.weapon == MIXED else first.weapons[0]


def pairing_of(texts: Iterable[str]) -> Pairing:
    """From bots such as rifle:50. One text may hold several, with commas between them."""
    bots = tuple(_bot(part) for text in texts for part in text.split(",") if part.strip())
    if not 2 <= len(bots) <= MAX_BOTS:
        raise InputError(
            f"a match takes 2 to {MAX_BOTS} bots, such as rifle:80 and shotgun:20, not {len(bots)}"
        )
    return Pairing(bots)


def _bot(text: str) -> Bot:
    found = re.fullmatch(r"\s*([a-z]+)\s*[:= ]\s*([0-9]{1,9})\s*", text.lower())
    if not found:
        raise InputError(f"a bot is WEAPON:SKILL, such as rifle:50, not {text!r:.60}")
    weapon, skill = found[1], int(found[2])
    if weapon not in _CHOICES:
        if weapon in WEAPONS:
            raise InputError(
                f"the game cannot hold a bot to the {weapon}; choose from {', '.join(_CHOICES)}"
            )
        raise InputError(f"there is no weapon {weapon!r:.60}; {suggest(weapon, _CHOICES)}")
    if not 1 <= skill <= 100:
        raise InputError(f"a bot's skill is from 1 to 100, not {skill}")
    return Bot(weapon, skill)
