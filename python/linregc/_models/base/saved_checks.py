"""Checks of a saved fit that several models share."""

from __future__ import annotations

from typing import Any

from ..._storage.fields import Damaged

_LINKS = {
    "gaussian": ("identity", "log"),
    "binomial": ("logit", "probit", "cloglog"),
    "multinomial": ("logit",),
}


def check_family(attributes: dict[str, Any]) -> None:
    family, power = attributes["family"], attributes["power"]
    if attributes["link"] not in _LINKS.get(family, ("log",)):
        raise Damaged('"link" does not belong to the family')
    if (family == "tweedie") != (power is not None and power >= 1):
        raise Damaged('"power" must be at least 1 for Tweedie, and otherwise null')
    if (family == "negative_binomial") != (attributes["theta"] > 0):
        raise Damaged('"theta" must be positive for the negative binomial, and otherwise null')


def check_negative_rows(attributes: dict[str, Any]) -> None:
    if attributes["_negative_rows"] > attributes["_root"].shape[1]:
        raise Damaged('"root" does not agree with "negative_rows"')
