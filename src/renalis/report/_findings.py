"""What a cohort's answers come to: a sentence and a picture for each question."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from renalis._data.survival import RISK_GROUPS
from renalis.report._cards import NO_CALL, NOT_ASKED, Card, percent

_MOST_BARS, _MOST_NAMED = 9, 3
_RISK_ORDER = [f"{name} risk" for name in RISK_GROUPS]


class Finding(NamedTuple):
    """`bars` are the calls, each with how many samples have each status."""

    kind: str
    sentence: str
    bars: dict[str, Counter[str]]


def finding(cards: Sequence[Card]) -> Finding:
    """Of every sample's card for one question."""
    kind, asked = cards[0].kind, [card for card in cards if card.call != NOT_ASKED]
    called = [card for card in asked if card.call != NO_CALL]
    counts = Counter(card.call for card in called)
    calls = [call for call, _ in counts.most_common()]
    calls = sorted(calls, key=_RISK_ORDER.index) if kind == "survival" else sorted(calls) if kind == "stage" else calls
    shown = calls if len(calls) <= _MOST_BARS else calls[: _MOST_BARS - 1]
    others = f"{len(calls) - len(shown)} other classes"
    bars: dict[str, Counter[str]] = {name: Counter() for name in [*shown, others, NO_CALL]}
    for card in asked:
        bars[card.call if card.call in bars else others][card.status] += 1

    parts = [f"{counts[call]:,} {call}" for call in calls[:_MOST_NAMED]]
    rest, refused = sum(counts[call] for call in calls[_MOST_NAMED:]), len(asked) - len(called)
    parts += [f"{rest:,} of other classes"] * bool(rest) + [f"{refused:,} without a call"] * bool(refused)
    whom = f"Of {len(asked):,} sample{'s' * (len(asked) > 1)}{' to which this applies' * (len(asked) < len(cards))}"
    sentence = f"{whom}: {', '.join(parts)}." if asked else "This applies to none of the samples."
    if unsure := sum(card.status == "uncertain" for card in called):
        sentence += f" {unsure:,} of the calls {'is' if unsure == 1 else 'are'} uncertain."
    if kind == "survival" and (figures := [card.figure for card in called if card.figure_name.endswith("5 years")]):
        sentence += f" The median predicted survival at 5 years is {percent(float(np.median(figures)))}."
    return Finding(kind, sentence, {name: statuses for name, statuses in bars.items() if statuses})
