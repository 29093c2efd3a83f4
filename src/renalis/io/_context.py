"""The options of one read, and its account of what it decided."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from renalis._data.intake import OTHER_LOGS
from renalis._data.survival import DAYS_PER_UNIT
from renalis._data.units import UNIT_CHOICES, UNITS
from renalis._util.errors import InputError, check_choice
from renalis._util.files import StrPath
from renalis._util.messages import info, note

_NOT_USED = {
    "sample_column": "no table has a column of that name",
    "patient_column": "no table has a column of that name",
    "sheet": "no workbook has a table on a sheet of that name",
    "tx2gene": "no input holds transcripts",
    "time": "no table has a column of that name",
    "event": "no table has a column of that name",
    "time_unit": "no column of survival times could be in that unit (name one with --time)",
}
OPTIONS = tuple(_NOT_USED)


@dataclass
class ReadContext:
    """The options are those of `io.read`. A doubt stops the read only if it is about a label that is `needed`."""

    unit: str | None = None
    sample_column: str | None = None
    patient_column: str | None = None
    sheet: str | None = None
    tx2gene: StrPath | None = None
    time: str | None = None
    event: str | None = None
    time_unit: str | None = None
    needed: Collection[str] = ()
    quiet: bool = False
    used: set[str] = field(default_factory=set)
    inputs: Collection[object] = field(default=(), init=False)
    summary: list[str] = field(default_factory=list, init=False)
    notes: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        if self.unit not in (None, *UNITS, *OTHER_LOGS):
            raise InputError(f"unit={self.unit!r} is not known; use {UNIT_CHOICES}.")
        if self.time_unit is not None:
            check_choice("time_unit", self.time_unit, DAYS_PER_UNIT)

    @property
    def named_columns(self) -> list[str]:
        """The columns that the user asks for, which are no genes whatever they hold."""
        event = self.event and self.event.partition("=")[0]
        return [*self.needed, *filter(None, [self.sample_column, self.patient_column, self.time, event])]

    def warn(self, message: str) -> None:
        """Log and keep what needs the user's attention."""
        if not self.quiet and message not in self.notes:
            self.notes.append(note(message))

    def doubt(self, label: str, message: str) -> None:
        """Two readings of `label` fit."""
        if label in self.needed:
            raise InputError(message)
        self.warn(f"{message} Until then {label!r} is unknown there.")

    def check_all_used(self) -> None:
        """Refuse an option that had no effect."""
        for option, cause in _NOT_USED.items():
            if (value := getattr(self, option)) is not None and option not in self.used:
                flag = option.replace("_", "-")
                raise InputError(f"--{flag} {value} ({option}=) cannot be used: {cause}; correct it, or leave it out.")

    def record(self) -> dict[str, Any]:
        """Log the account, and return it for ``uns["read"]``."""
        summary = list(dict.fromkeys(self.summary))
        for line in summary:
            info(line)
        return {"summary": summary, "notes": self.notes}
