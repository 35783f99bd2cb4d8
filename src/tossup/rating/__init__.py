"""Skill ratings: the Mettle model, two baselines, fitting and scoring."""
