"""The columns that tell whether a patient died, and when."""

import re

import numpy as np
import pandas as pd

from renalis._data.survival import DAYS, DAYS_PER_UNIT, VITAL_LABEL, died
from renalis._util.errors import InputError, listing
from renalis.io._context import ReadContext
from renalis.io._names import plain, words
from renalis.io.clinical.columns import Columns, numbers_in

# They become survival_days once all tables are joined, as the GDC keeps visits in a table of their own.
DEATH, LAST_CONTACT = " days to death", " days to last contact"
_CONTACT_NAMES = ("days_to_last_follow_up", "days_to_last_followup", "days_last_followup", "days_to_follow_up")
_SURVIVAL, _FOLLOW_UP = {"os", "survival", "surv", "futime"}, {"followup", "follow", "fu"}
_DEATH = {"death", "dead", "died", "deceased", "fustat"}
_OTHER_END_POINT = re.compile(r"(?:\b|_)(?:[pdre]fs|dss|[pd]fi)|progress|recur|relaps|free|specific|metasta|cause")
# Fifty years of months; and thirty, which no study counts in whole months alone.
_MOST_MONTHS, _MOST_WHOLE_MONTHS = 600, 360
_CDR_NAME = "OS.time"


def _events(cells: pd.Series) -> pd.Series | None:
    """1 for an event and 0 for none, if most cells read so. R also writes 1 and 2."""
    codes = numbers_in(cells)
    if codes.count() == cells.count() and 2 in set(codes) and codes.dropna().isin([1, 2]).all():
        return codes - 1
    events = died(cells)
    return events if events.count() >= 0.8 * cells.count() and codes.dropna().isin([0, 1]).all() else None


def _named_event(columns: Columns, context: ReadContext) -> tuple[pd.Series, pd.Series] | None:
    name, _, value = str(context.event).partition("=")
    if context.event is None or (cells := columns.asked_for(name)) is None:
        return None
    context.used.add("event")
    if value:
        found = cells.str.casefold().str.removesuffix(".0") == value.casefold()
        events = found.astype(float).where(cells.notna()) if found.any() else None
    else:
        # A flag of censoring is 1 for an event in some studies, and 0 in others.
        inverse = re.search("cens|cnsr|alive|living", name.lower()) and not cells.str.contains("(?i)dea|dec|died").any()
        events = None if inverse else _events(cells.replace({r"(?i)^y(es)?$": "1", r"(?i)^no?$": "0"}, regex=True))
    if events is None:
        raise InputError(
            f"In {columns.source}, column {cells.name!r} holds {listing(cells.dropna().unique())}; say which value "
            f"marks the event, as --event '{cells.name}=VALUE'."
        )
    return cells, events


def _found_event(columns: Columns, context: ReadContext) -> tuple[pd.Series, pd.Series] | None:
    for usual in ("vital_status", "os_status", "os"):
        if (cells := columns.get(usual)) is not None and (events := _events(cells)) is not None:
            return cells, events
    found = []
    for name, cells in columns:
        if _OTHER_END_POINT.search(plain(cells.name)) or cells.nunique() > 8:
            continue
        of_status = not name.isdisjoint({"vital", *_SURVIVAL}) and not name.isdisjoint({"event", "status"})
        of_death = not name.isdisjoint(_DEATH) and name <= {"event", "status", "is", "os", *_DEATH}
        in_words = cells.str.contains("(?i)alive|living|dead|deceased|died").sum() > cells.count() / 2
        yes_or_no = cells.replace({r"(?i)^y(es)?$": "1", r"(?i)^no?$": "0"}, regex=True) if of_death else cells
        if (of_status or of_death or in_words) and (events := _events(yes_or_no)) is not None:
            found.append((cells, events))
    if any((events - found[0][1]).abs().max() > 0 for _, events in found):
        names = listing(cells.name for cells, _ in found)
        context.warn(f"In {columns.source}, any of {names} could be the vital status; name one with --event.")
        return None
    return found[0] if found else None


def _unit_in_name(name: object) -> str | None:
    found = {word.removesuffix("s") + "s" for word in words(name) if word != "year"} | set(words(name))
    return next((unit for unit in DAYS_PER_UNIT if unit in found), "months" if found & {"mo", "mos"} else None)


def _found_time(columns: Columns, context: ReadContext) -> pd.Series | None:
    if (cells := columns.get(DAYS, "os_days", "os_months", "survival_months", "os_time")) is not None:
        return cells
    ranked: dict[tuple[bool, bool], list[pd.Series]] = {}
    for name, cells in columns:
        unit, simple = _unit_in_name(cells.name), plain(cells.name)
        about_survival = not name.isdisjoint(_SURVIVAL | _FOLLOW_UP) and not _OTHER_END_POINT.search(simple)
        of_time = unit or name & {"time", "futime"} or simple in ("os", "overall_survival")
        if about_survival and of_time and simple not in _CONTACT_NAMES and _times(cells).max() > (1 if unit else 2):
            ranked.setdefault((name.isdisjoint(_SURVIVAL), not unit), []).append(cells)
    best = ranked[min(ranked)] if ranked else []
    if any(numbers_in(other).corr(numbers_in(best[0])) < 0.999 for other in best[1:]):
        names = listing(cells.name for cells in best)
        context.warn(f"In {columns.source}, any of {names} could be the survival time; name one with --time.")
        return None
    return best[0] if best else None


def _times(cells: pd.Series) -> pd.Series:
    """Among whole numbers, 1,500 and 1.500 have a thousands mark."""
    whole = cells.dropna().astype(str).str.fullmatch(r"\d+|[1-9]\d?[.,]\d{3}")
    marked = whole.all() and cells.dropna().astype(str).str.fullmatch(r"\d{2,3}").any()
    return numbers_in(cells.str.replace(r"[.,]", "", regex=True) if marked else cells)


def _unit_of(cells: pd.Series, times: pd.Series, columns: Columns, context: ReadContext) -> str | None:
    """From its name, the user, or values that only days can reach."""
    unit = _unit_in_name(cells.name)
    if context.time_unit and unit in (None, context.time_unit):
        context.used.add("time_unit")
        return context.time_unit
    whole = (times.dropna() % 1 == 0).all()
    long_times = (times > (_MOST_WHOLE_MONTHS if whole else _MOST_MONTHS)).sum()
    of_tcga = cells.name == _CDR_NAME and whole and any(str(cell).startswith("TCGA-") for cell in columns.frame.iloc[0])
    return unit or ("days" if long_times > times.count() / 50 or of_tcga else None)


def survival_columns(columns: Columns, context: ReadContext) -> dict[str, pd.Series]:
    """``vital_status``, and ``survival_days`` or what it is made from; each under the name that it was written with."""
    found = {}
    if event := _named_event(columns, context) if context.event else _found_event(columns, context):
        cells, events = event
        found[VITAL_LABEL] = events.map({0: "Alive", 1: "Dead"}).astype(object)
        if len(unread := cells[events.isna()].dropna().unique()):
            context.warn(f"In {columns.source}, {listing(unread)} in {cells.name!r} is neither alive nor dead.")
    time = columns.asked_for(context.time) if context.time else _found_time(columns, context)
    if time is not None:
        context.used.add("time")
        times = _times(time)
        if len(unread := time[times.isna()].dropna().unique()):
            context.warn(f"In {columns.source}, {listing(unread)} in {time.name!r} is no number, and is left unknown.")
        question = f"In {columns.source}, {time.name!r} could be in days, months or years; say which with --time-unit."
        if unit := _unit_of(time, times, columns, context):
            found[DAYS] = times if unit == "days" else (times * DAYS_PER_UNIT[unit]).round()
        elif times.count() and (context.time or (event and not set(words(time.name)).isdisjoint(["time", "futime"]))):
            context.doubt(DAYS, question)
        elif times.count():
            context.warn(question)
    if context.time is None:
        contacts = [numbers_in(cells) for name in _CONTACT_NAMES if (cells := columns.get(name)) is not None]
        if contacts:
            found[LAST_CONTACT] = pd.concat(contacts, axis=1).max(axis=1).rename(contacts[0].name)
        if (death := columns.get("days_to_death")) is not None:
            found[DEATH] = numbers_in(death)
    return found


def with_survival_days(table: pd.DataFrame) -> pd.DataFrame:
    """Where no time was given: the days to death or, of the living, to the last contact."""
    parts = table.reindex(columns=[VITAL_LABEL, DAYS, DEATH, LAST_CONTACT])
    if VITAL_LABEL in table and (DEATH in table or LAST_CONTACT in table):
        status = parts[VITAL_LABEL].astype(object)
        days = np.select([status == "Dead", status == "Alive"], parts[[DEATH, LAST_CONTACT]].to_numpy(float).T, np.nan)
        table = table.assign(**{DAYS: parts[DAYS].astype(float).fillna(pd.Series(days, table.index))})
    return table.drop(columns=[DEATH, LAST_CONTACT], errors="ignore")
