"""The numbers of the game. Lengths are in its units, and times in milliseconds."""

import numpy as np

SIDE = 64  # tiles along each edge of a map
TILE = 16
WALL_HEIGHT = 96
DROP_HEIGHT = 80  # a start that hands out a weapon is this high, so its boxes are out of reach
MATCH_MS = 590_000  # the game ends a match at ten minutes
MAX_BOTS, MAX_STARTS, MAX_ITEMS = 8, 64, 256

RADIUS, HEIGHT, EYE = 4.1, 15.0, 14.0
GRAVITY = 200.0
FULL_HEALTH = 100

# Steps to the eight tiles around one, turning from east towards south.
STEP_X = np.array([1, 1, 0, -1, -1, -1, 0, 1])
STEP_Y = np.array([0, 1, 1, 1, 0, -1, -1, -1])

WEAPONS = ("chainsaw", "shotgun", "chaingun", "rocket", "rifle", "grenade", "pistol")
CHAINSAW, SHOTGUN, CHAINGUN, ROCKET, RIFLE, GRENADE, PISTOL = range(7)

# A box of ammunition has its weapon's number, so the other items follow the weapons.
HEALTH, GREEN_ARMOUR, YELLOW_ARMOUR = 7, 8, 9
ITEMS = {
    "shells": SHOTGUN,
    "bullets": CHAINGUN,
    "rockets": ROCKET,
    "rounds": RIFLE,
    "grenades": GRENADE,
    "health": HEALTH,
    "green_armour": GREEN_ARMOUR,
    "yellow_armour": YELLOW_ARMOUR,
}

# By weapon.
DAMAGE = np.array([50, 10, 30, 120, 100, 90, 35])
PELLETS = np.array([1, 20, 1, 1, 1, 1, 1])
DELAY = np.array([250, 1400, 100, 800, 1500, 600, 500])
RANGE = np.array([14, 1024, 1024, 1024, 2048, 1024, 1024])
SPREAD = np.array([0, 400, 100, 0, 0, 0, 50]) / 2048  # the tangent of the widest miss
SPEED = np.array([0, 0, 0, 320, 0, 200, 0])  # of a missile, per second
BLAST = np.array([0, 0, 0, 40, 0, 45, 0])
RECOIL = np.array([0, 50, 17.5, 25, 75, 25, 17.5])
PUSH = np.array([0.8, 0.8, 0.8, 1.6, 0.8, 2.5, 0.8])  # speed given for each point of damage
BOX = np.array([0, 10, 20, 5, 5, 10, 30])
BOXES_HELD = 3
AIM_ERROR = np.array([1, 10, 50, 5, 20, 1, 100]) * RADIUS  # at skill 1
