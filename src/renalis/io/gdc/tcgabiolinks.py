"""Query, download and prepare through TCGAbiolinks, with the files kept in renalis's cache."""

import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from renalis._r.session import call
from renalis._util.errors import RError
from renalis._util.messages import progress
from renalis.io.gdc.cache import Cache, Listing
from renalis.io.gdc.client import PassingFaultError, is_whole, retry

_FILES_PER_REQUEST = 25


def prepare(listing: Listing, cache: Cache, url: str, assays: list[str]) -> tuple[pd.Index, dict[str, np.ndarray]]:
    """The project's gene ids, and each assay with a row per file of `listing`."""
    order = [file["file_id"] for file in listing.files]
    # TCGAbiolinks unpacks into, and leaves things in, its working folder.
    with TemporaryDirectory(prefix="tcgabiolinks-", dir=cache.folder) as scratch:

        def run(function: str, **arguments: Any) -> dict[str, Any]:
            try:
                return call("tcgabiolinks", function, url=url, folder=scratch, **arguments)
            except RError as error:  # it reports every network fault as a plain error
                raise PassingFaultError(str(error)) from error

        def query() -> dict[str, Any]:
            found = run("query", project=listing.project)
            if missing := set(order).difference(found["file_ids"]):
                raise PassingFaultError(f"TCGAbiolinks did not find {len(missing)} of the {len(order)} files")
            return found

        found = retry(query, f"TCGAbiolinks' list of {listing.project}")
        place = {file_id: Path(scratch, path) for file_id, path in zip(found["file_ids"], found["paths"], strict=True)}
        if not all(path.resolve().is_relative_to(scratch) for path in place.values()):
            raise RError("A file's name would lead TCGAbiolinks outside the cache; use backend='python'.")

        def download(files: list[dict[str, Any]]) -> None:
            if wanted := cache.lacking(files):
                try:
                    run("download", query=found["query"], file_ids=[file["file_id"] for file in wanted])
                finally:
                    for file in wanted:
                        if is_whole(path := place[file["file_id"]], file):
                            path.replace(cache.path(file))
                        path.unlink(missing_ok=True)
            # It only mentions a wrong md5 or a cut archive, and carries on.
            if lacking := cache.lacking(wanted):
                raise PassingFaultError(f"file {lacking[0]['file_id']} came truncated or with a wrong md5")

        absent = cache.lacking(listing.files)
        batches = [absent[at : at + _FILES_PER_REQUEST] for at in range(0, len(absent), _FILES_PER_REQUEST)]
        for batch in progress(batches, "TCGAbiolinks"):
            retry(partial(download, batch), f"the files of {listing.project}")
        for file in listing.files:
            place[file["file_id"]].parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(cache.path(file), place[file["file_id"]])
        prepared = retry(
            lambda: run("prepare", query=found["query"], file_ids=order, assays=assays), "TCGAbiolinks' table"
        )
    return pd.Index(prepared["genes"]), {
        name: values.reshape(len(order), -1) for name, values in prepared["assays"].items()
    }
