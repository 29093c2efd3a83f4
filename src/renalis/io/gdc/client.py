"""The GDC's API: searches and downloads that survive a poor connection."""

import functools
import hashlib
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar

import requests
import tenacity

from renalis._util.errors import DownloadError
from renalis._util.messages import info
from renalis.io.gdc.records import CASE_FIELDS, Record

T = TypeVar("T")

GDC_URL = "https://api.gdc.cancer.gov"
ATTEMPTS = 6
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0
PAGE_SIZE = 500
_TIMEOUTS = (15, 120)

_SAMPLE_FIELDS = (
    "submitter_id", "sample_type", "tissue_type", "tumor_descriptor", "specimen_type", "preservation_method",
    "portions.analytes.aliquots.submitter_id",
)  # fmt: skip
_FILE_FIELDS = (
    "file_id", "file_name", "md5sum", "file_size", "cases.submitter_id", "cases.project.project_id",
    *(f"cases.samples.{name}" for name in _SAMPLE_FIELDS),
)  # fmt: skip
STAR_COUNTS = {
    "data_category": "Transcriptome Profiling",
    "data_type": "Gene Expression Quantification",
    "analysis.workflow_type": "STAR - Counts",
    "access": "open",
}


class PassingFaultError(Exception):
    """A fault that another try may not meet. `pause` is what the server asked for."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


def _pause(state: tenacity.RetryCallState) -> float:
    fault = state.outcome.exception() if state.outcome else None
    seconds = min(LONGEST_PAUSE, max(FIRST_PAUSE * 2 ** (state.attempt_number - 1), getattr(fault, "pause", 0)))
    info(f"Trying again in {seconds:g} s: {fault}")
    return seconds


def retry(action: Callable[[], T], what: str, attempts: int = ATTEMPTS) -> T:
    """Try `action` again, with growing pauses, while it meets passing faults."""
    faults = (PassingFaultError, requests.RequestException)
    retrying = tenacity.Retrying(
        stop=tenacity.stop_after_attempt(attempts),
        wait=_pause,
        retry=tenacity.retry_if_exception_type(faults),
        reraise=True,
    )
    try:
        return retrying(action)
    except faults as fault:
        raise DownloadError(
            f"Could not get {what} in {attempts} tries ({fault}). Run it again later; whole files are kept."
        ) from fault


def is_whole(path: Path, file: Record) -> bool:
    """Whether `path` has the size and md5 that the GDC lists for `file`."""
    if not path.is_file() or path.stat().st_size != file["file_size"]:
        return False
    with path.open("rb") as content:
        return hashlib.file_digest(content, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() == file["md5sum"]


def _size_on_disk(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _all_of(conditions: dict[str, str]) -> Record:
    leaves = [{"op": "in", "content": {"field": field, "value": [value]}} for field, value in conditions.items()]
    return {"op": "and", "content": leaves}


class Client(ExitStack):
    """One server, with a connection for each thread."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url.rstrip("/")
        self.cancelled = threading.Event()
        self._local = threading.local()

    def __enter__(self) -> Self:
        return self

    def _request(self, method: str, path: str, **options: Any) -> requests.Response:
        if not hasattr(self._local, "session"):
            self._local.session = self.enter_context(requests.Session())
        reply = self._local.session.request(method, f"{self.url}/{path}", timeout=_TIMEOUTS, **options)
        if reply.ok:
            return reply
        with reply:
            problem = f"{self.url} answered {reply.status_code} {reply.reason} to /{path}: {reply.text[:200].strip()}"
        if reply.status_code in (408, 429) or reply.status_code >= 500:
            asked = reply.headers.get("Retry-After", "")
            raise PassingFaultError(problem, float(asked) if asked.isdecimal() else 0)
        raise DownloadError(f"{problem}. Check the address, and that the data are open.", reply.status_code)

    def data_release(self, attempts: int = ATTEMPTS) -> str:
        """The release that the server holds."""

        def ask() -> str:
            status = self._request("GET", "status").json()
            if not isinstance(status, dict) or status.get("status") != "OK":
                raise PassingFaultError(f"the status is {str(status)[:200]}")
            return status.get("data_release", "unknown")

        return retry(ask, f"the status of {self.url}", attempts)

    def _page(self, endpoint: str, query: Record, start: int) -> tuple[list[Record], int]:
        reply = self._request(
            "POST", endpoint, json=query | {"from": start, "size": PAGE_SIZE, "format": "JSON"}
        ).json()
        try:
            hits, total = reply["data"]["hits"], reply["data"]["pagination"]["total"]
        except (KeyError, TypeError) as error:
            raise PassingFaultError(f"the reply holds no list of hits: {str(reply)[:200]}") from error
        if not hits and (start or total):
            raise PassingFaultError(f"the page from {start} of {total} came back empty")
        return hits, total

    def _search(self, endpoint: str, query: Record) -> list[Record]:
        hits: list[Record] = []
        total = 1
        while len(hits) < total:
            page, total = retry(functools.partial(self._page, endpoint, query, len(hits)), f"the list of {endpoint}")
            hits += page
        if len({hit["id"] for hit in hits}) != total:
            raise DownloadError(f"The list of {endpoint} changed while it was read; run it again.")
        return hits

    def star_files(self, project: str) -> list[Record]:
        """The project's open STAR counts files."""
        filters = _all_of({"cases.project.project_id": project, **STAR_COUNTS})
        return self._search("files", {"filters": filters, "fields": ",".join(_FILE_FIELDS), "sort": "file_id:asc"})

    def cases(self, project: str) -> list[Record]:
        """The project's patients with all their diagnoses. Whole groups are asked for, as single fields get renamed."""
        fields = ("submitter_id", *CASE_FIELDS, "follow_ups.days_to_follow_up")
        wanted = {"fields": ",".join(fields), "expand": "demographic,diagnoses"}
        return self._search(
            "cases", {"filters": _all_of({"project.project_id": project}), "sort": "case_id:asc", **wanted}
        )

    def download(self, file: Record, partial: Path) -> None:
        """Make `partial` whole, going on from whatever it holds."""
        retry(lambda: self._continue(file, partial), f"file {file['file_id']}")

    def _receive(self, file: Record, partial: Path, start: int) -> None:
        size = file["file_size"]
        # The GDC documents no ranges. Closed ones are what its own client sends.
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-{size - 1}"} if start else {})
        reply = self._request("GET", f"data/{file['file_id']}", headers=headers, stream=True)
        # A server that ignores the range sends the whole file.
        with reply, partial.open("ab" if reply.status_code == 206 else "wb") as content:
            for chunk in reply.iter_content(2**14):
                if self.cancelled.is_set():
                    raise DownloadError("The download was cancelled.")
                content.write(chunk)
                if content.tell() > size:
                    break

    def _continue(self, file: Record, partial: Path) -> None:
        size, held = file["file_size"], _size_on_disk(partial)
        if held < size:
            try:
                self._receive(file, partial, held)
            except DownloadError as error:
                if held and error.status:
                    raise PassingFaultError(f"the server answered {error.status} when asked to resume") from error
                raise
            finally:
                # However a resume was refused, asking for it again could block the file for good.
                if _size_on_disk(partial) == held:
                    partial.unlink(missing_ok=True)
        if (held := _size_on_disk(partial)) < size:
            raise PassingFaultError(f"it was truncated at {held} of {size} bytes")
        if not is_whole(partial, file):
            partial.unlink()
            raise PassingFaultError("its size or md5 is not the one that the GDC lists")
