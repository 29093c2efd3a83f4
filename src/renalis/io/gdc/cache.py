"""What was fetched, kept so that it is fetched once and works offline.

gdc/files/<md5>.tsv              a whole, checked file; <md5>.part is one on its way
gdc/projects/<id>.json           a project's lists of files and cases, written once all its files are here
gdc/projects/<id>/<hash>.json    the same full lists, written once the files of some primary sites are here
"""

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from filelock import FileLock

from renalis._util.errors import DownloadError, InputError
from renalis._util.files import atomic_write
from renalis._util.threads import thread_map
from renalis.io.gdc.client import Client, is_whole
from renalis.io.gdc.records import Record

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Listing:
    """One project as the GDC described it."""

    project: str
    data_release: str
    files: list[Record]
    cases: list[Record]

    @cached_property
    def _site_of(self) -> dict[str, str]:
        return {case["submitter_id"]: case["primary_site"] for case in self.cases if case.get("primary_site")}

    def _sites_of_file(self, file: Record) -> set[str]:
        return {site for case in file.get("cases") or [] if (site := self._site_of.get(case.get("submitter_id")))}

    @property
    def sites(self) -> list[str]:
        """The primary sites that have files, as the GDC spells them."""
        return sorted({site for file in self.files for site in self._sites_of_file(file)})

    def select(self, sites: Collection[str]) -> Self:
        """With only the files of `sites`, which are in lower case; with all files if there are none."""
        if not sites:
            return self
        files = [file for file in self.files if any(site.lower() in sites for site in self._sites_of_file(file))]
        return replace(self, files=files)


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

    def _listing_path(self, project: str, sites: Collection[str] = ()) -> Path:
        name = f"{project}/{hashlib.sha256(json.dumps(sorted(sites)).encode()).hexdigest()[:16]}" if sites else project
        return self.folder / "projects" / f"{name}.json"

    def _read_listing(self, path: Path) -> Listing | None:
        try:
            stored = json.loads(path.read_bytes())
        except ValueError:
            return None
        if stored.pop("format_version") > FORMAT_VERSION:
            raise InputError(f"{self.folder} was written by a newer renalis; upgrade, or name another cache.")
        return Listing(**stored)

    def listing(self, project: str, sites: Collection[str]) -> Listing | None:
        """The latest readable lists of `project` by which every file of `sites` is here, though not yet checked."""
        whole = self._listing_path(project)
        paths = filter(Path.exists, [whole, *(whole.parent / project).glob("*.json")])
        held = {path.stem for path in (self.folder / "files").glob("*.tsv")}
        for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True):
            listing = self._read_listing(path)
            if listing is None or (sites and not listing.sites):  # renalis 0.3 kept no sites
                continue
            if all(file.get("md5sum") in held for file in listing.select(sites).files):
                return listing
        return None

    def remember(self, listing: Listing, sites: Collection[str]) -> None:
        """Record a complete fetch of `sites`. Other fetches keep their lists, which may be of an earlier release."""
        with atomic_write(self._listing_path(listing.project, sites)) as draft:
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(listing)}), encoding="utf-8")
