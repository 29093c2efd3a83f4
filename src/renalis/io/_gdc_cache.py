"""What was fetched, kept so that it is fetched once and works offline.

gdc/files/<md5>.tsv       a whole, checked file; <md5>.part is one on its way
gdc/projects/<id>.json    a project's lists of files and cases, written once all its files are here
"""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from renalis._util.errors import DownloadError, InputError
from renalis._util.files import staged
from renalis._util.threads import thread_map
from renalis.io._gdc_client import Client, is_whole
from renalis.io._gdc_records import Record

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Listing:
    """One project as the GDC described it."""

    project: str
    data_release: str
    files: list[Record]
    cases: list[Record]


class Cache:
    """Nothing that the server names becomes a path here."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / "gdc"
        (self.folder / "files").mkdir(parents=True, exist_ok=True)

    def path(self, file: Record) -> Path:
        """Where `file` belongs."""
        if not re.fullmatch(r"[0-9a-f]{32}", str(file.get("md5sum"))) or not isinstance(file.get("file_size"), int):
            raise DownloadError(f"The GDC lists no md5 and size for file {file.get('file_id')}; run it again later.")
        return self.folder / "files" / f"{file['md5sum']}.tsv"

    def has(self, file: Record) -> bool:
        """Checked anew each time, so that a damaged copy is replaced and never read."""
        return is_whole(self.path(file), file)

    def lacking(self, files: list[Record]) -> list[Record]:
        """Those of `files` that are not here, whole."""
        held = thread_map(self.has, files, -1, "Checking the cache")
        return [file for file, here in zip(files, held, strict=True) if not here]

    def obtain(self, file: Record, client: Client) -> None:
        """Download `file`, unless another process does so first."""
        path = self.path(file)
        with FileLock(path.with_suffix(".lock")):
            if not self.has(file):
                client.download(file, path.with_suffix(".part"))
                path.with_suffix(".part").replace(path)

    def _listing_path(self, project: str) -> Path:
        return self.folder / "projects" / f"{project}.json"

    def listing(self, project: str) -> Listing | None:
        """The last complete fetch of `project`, if one can be read."""
        try:
            stored = json.loads(self._listing_path(project).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        if stored.pop("format_version") > FORMAT_VERSION:
            raise InputError(f"{self.folder} was written by a newer renalis; upgrade, or name another cache.")
        return Listing(**stored)

    def remember(self, listing: Listing) -> None:
        """Record a complete fetch."""
        with staged(self._listing_path(listing.project)) as draft:
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(listing)}), encoding="utf-8")
