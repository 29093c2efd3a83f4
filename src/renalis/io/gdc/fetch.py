"""Projects of the GDC as one labelled AnnData."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np
from anndata import AnnData

from renalis._r.session import resolve_backend
from renalis._util.errors import DownloadError, InputError, check_choice, check_count
from renalis._util.errors import listing as in_words
from renalis._util.files import StrPath, cache_folder
from renalis._util.messages import info, note, progress
from renalis.io._context import ReadContext
from renalis.io._limits import check_shape
from renalis.io.clinical.annotate import annotated, unique_names
from renalis.io.clinical.labels import label_table
from renalis.io.formats.assays import STAR_ASSAYS, Assays
from renalis.io.formats.sample_files import complete, read_sample_files
from renalis.io.gdc import tcgabiolinks as _tcgabiolinks
from renalis.io.gdc.cache import Cache, Listing
from renalis.io.gdc.client import ATTEMPTS, GDC_URL, Client
from renalis.io.gdc.records import Record, cases_table, files_table

_STAR_GENES = 60_660


def _distinct(names: str | Sequence[str], case: Callable[[str], str]) -> list[str]:
    return list(dict.fromkeys(case(str(name).strip()) for name in ([names] if isinstance(names, str) else names)))


def _project_ids(projects: str | Sequence[str]) -> list[str]:
    names = _distinct(projects, str.upper)
    if not names or not all(re.fullmatch(r"\w[\w.-]*", name, re.ASCII) for name in names):
        raise InputError(f"{projects!r} does not name GDC projects; give ids such as 'TCGA-KIRP'.")
    return names


def _site_names(site: str | Sequence[str] | None) -> list[str]:
    if site is None:
        return []
    if not (names := _distinct(site, str.lower)):
        raise InputError(f"site={site!r} names no primary site; give one such as 'Kidney', or leave it out.")
    return names


def _sites_in(listings: list[Listing]) -> list[str]:
    return sorted({site for listing in listings for site in listing.sites})


def _no_such_site(listings: list[Listing], sites: list[str], remedy: str) -> InputError:
    projects, offered = " or ".join(listing.project for listing in listings), _sites_in(listings)
    return InputError(
        f"There are no open STAR counts of primary site {in_words(sites)} in {projects}; "
        f"{remedy} {in_words(offered, len(offered))}."
    )


def _selected(listings: list[Listing], sites: list[str]) -> list[Listing]:
    """Every site and every project must give a file, or one that was asked for would be missing unseen."""
    known = {site.lower() for site in _sites_in(listings)}
    if unknown := [site for site in sites if site not in known]:
        raise _no_such_site(listings, unknown, "choose among")
    chosen = [listing.select(sites) for listing in listings]
    if empty := [listing for listing, part in zip(listings, chosen, strict=True) if not part.files]:
        raise _no_such_site(empty, sites, "leave the project out, or add one of")
    return chosen


def _list_project(project: str, release: str, client: Client) -> Listing:
    files = client.star_files(project)
    if not files:
        raise InputError(
            f"The GDC has no open STAR counts for {project!r}; check the id, which looks like 'TCGA-KIRP'."
        )
    cases = client.cases(project)
    if not cases:
        raise DownloadError(f"The list of {project}'s cases came back empty; run it again later.")
    return Listing(project, release, files, cases)


def _cached_listing(project: str, sites: list[str], cache: Cache) -> Listing:
    listing = cache.listing(project, sites)
    if listing is None or cache.lacking(listing.select(sites).files):
        wanted = f"{project} by primary site {in_words(sites)}" if sites else project
        raise DownloadError(
            f"The GDC is not in reach and {cache.folder} has no whole copy of {wanted}; fetch it online."
        )
    return listing


def _download(files: list[Record], cache: Cache, client: Client, connections: int) -> None:
    absent = cache.lacking(files)
    info(f"Downloading {len(absent)} of {len(files)} files, {sum(file['file_size'] for file in absent) / 1e6:.0f} MB.")
    with ThreadPoolExecutor(connections) as pool:
        try:
            jobs = [pool.submit(cache.obtain, file, client) for file in absent]
            for job in progress(as_completed(jobs), "Downloading", len(jobs)):
                job.result()
        except BaseException:
            client.cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise


def _prepared_in_r(listings: list[Listing], cache: Cache, client: Client) -> Assays:
    parts = [_tcgabiolinks.prepare(listing, cache, client.url, list(STAR_ASSAYS)) for listing in listings]
    # Its table is sorted and has the tallies among the genes; one file gives the order and the annotation.
    assays = read_sample_files([cache.path(listings[0].files[0])], ReadContext())
    assays.matrices = {
        name: np.vstack(
            [values[name][:, genes.get_indexer(assays.var.index)].astype(x.dtype) for genes, values in parts]
        )
        for name, x in assays.matrices.items()
    }
    del assays.var["length"]
    return complete(assays)


def _labelled(assays: Assays, listings: list[Listing], unit: str | None) -> AnnData:
    context = ReadContext(unit)
    files = files_table([file for listing in listings for file in listing.files])
    files = label_table(files, "the GDC's list of files", context).table
    assays.obs = files.drop(columns="sample").set_axis(unique_names(files["sample"], files["file_id"]))
    cases = cases_table([case for listing in listings for case in listing.cases])
    assays.source = "The GDC's STAR counts"
    adata = annotated(assays.to_anndata(context), [label_table(cases, "the GDC's cases", context)], context)
    releases = sorted({listing.data_release for listing in listings})
    adata.uns["gdc"] = {"projects": [listing.project for listing in listings], "data_release": "; ".join(releases)}
    return adata


def fetch_tcga(
    projects: str | Sequence[str],
    *,
    site: str | Sequence[str] | None = None,
    backend: str = "python",
    unit: str | None = None,
    cache: StrPath | None = None,
    offline: bool = False,
    url: str | None = None,
    connections: int = 6,
) -> AnnData:
    """Download the open STAR counts of GDC projects, with their labels.

    Files are checked and cached, so a second call, or one after a failure, fetches only what is missing.
    If the GDC is out of reach, the last complete fetch is used.

    Parameters
    ----------
    projects
        One id or several, such as ``"TCGA-KIRP"`` or ``"TARGET-WT"``.
    site
        Fetch only the patients of this primary site, or of these, such as ``"Kidney"``; letter case does not matter.
    backend
        ``"r"`` queries, downloads and prepares with TCGAbiolinks, to the same result.
    unit
        The assay in ``X``: ``counts`` (default), ``tpm``, ``fpkm`` or ``fpkm_uq``. All are layers.
    cache
        A folder; by default ``$RENALIS_CACHE`` or the user's cache folder.
    offline
        Use the cache and make no connection.
    url
        Another server with the GDC's API; by default ``$RENALIS_GDC_URL`` or the GDC.
    connections
        Files to download at once.

    Returns
    -------
    AnnData
        A row per file, named by its aliquot. ``uns["gdc"]`` has the ``projects``, the ``data_release`` and any chosen
        ``sites``.

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.io.fetch_tcga("TCGA-KIRP", unit="tpm")
    >>> kirp.uns["unit"], kirp.uns["gdc"]["projects"]
    ('tpm', ['TCGA-KIRP'])
    """
    names, sites = _project_ids(projects), _site_names(site)
    check_choice("unit", unit or "counts", dict.fromkeys(STAR_ASSAYS.values()))
    check_count("connections", connections)
    backend = resolve_backend(backend, "TCGAbiolinks")
    store = Cache(cache_folder(cache))
    with Client(url or os.environ.get("RENALIS_GDC_URL") or GDC_URL) as client:
        release = None if offline else _release_if_reachable(client, all(store.listing(name, sites) for name in names))
        whole = [
            _list_project(name, release, client) if release else _cached_listing(name, sites, store) for name in names
        ]
        listings = _selected(whole, sites)
        files = [file for listing in listings for file in listing.files]
        check_shape(" and ".join(names), len(files), _STAR_GENES, samples_first=True)
        if release and backend == "r":
            assays = _prepared_in_r(listings, store, client)
        else:
            if release:
                _download(files, store, client, connections)
            assays = read_sample_files([store.path(file) for file in files], ReadContext())
    for listing in whole if release else []:
        store.remember(listing, sites)
    adata = _labelled(assays, listings, unit)
    if sites:
        adata.uns["gdc"]["sites"] = _sites_in(listings)
    return adata


def _release_if_reachable(client: Client, cached: bool) -> str | None:
    try:
        return client.data_release(2 if cached else ATTEMPTS)
    except DownloadError as error:
        if not cached:
            raise
        note(f"Using the cached copy. {error}")
        return None
