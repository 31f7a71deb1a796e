"""Decides which of this machine's cards a target's image can use."""

from dataclasses import replace
from typing import NamedTuple

from gpuimg.matrix.gpus import Card, Host
from gpuimg.matrix.rules import obstacles
from gpuimg.matrix.tables import Tables
from gpuimg.matrix.target import Target


class FittingCards(NamedTuple):
    """Holds the cards that an image can use, and the reason for each that it cannot."""

    cards: list[Card]
    left_out: list[str]


def fitting_cards(tables: Tables, host: Host, target: Target) -> FittingCards:
    """Return the host's cards that the stack fits, with those of the target's own GPU first."""
    cards = []
    left_out = [host.problem] if host.problem else []
    for card in host.cards:
        if obstacle := _obstacle_on(tables, target, card, host.driver):
            left_out.append(
                f"{target.stack.name} does not fit GPU {card.position}, {card.name}: {obstacle}"
            )
        else:
            cards.append(card)
    cards.sort(key=lambda card: card.capability not in target.gpu.capabilities)
    return FittingCards(cards, left_out)


def left_out_notes(tables: Tables, host: Host, target: Target) -> list[str]:
    """Return a sentence for each of the host's cards that the target would not use.

    This is for commands that only choose a target, to which a host without cards is no problem.
    """
    fitting = fitting_cards(tables, replace(host, problem=None), target)
    return [f"{reason}." for reason in fitting.left_out]


def _obstacle_on(tables: Tables, target: Target, card: Card, driver: str | None) -> str | None:
    found = obstacles(
        tables,
        target.stack,
        [card.capability],
        driver=driver,
        allow_jit=target.jit,
        own_base=target.own_base,
    )
    return next((obstacle for obstacle in found if obstacle not in target.tolerated), None)
