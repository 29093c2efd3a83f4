"""Model files and stored results of earlier releases, converted as they are opened. Nothing else knows of versions."""

from collections.abc import Mapping
from typing import Any

# Up to 0.3, results did not all stand under their function's name.
_EARLIER_KEYS = {
    "stability_lasso": "lasso", "search_networks": "networks", "wilcoxon_intervals": "intervals",
    "compare_origin": "origin_classifiers", "feature_maps": "tsne_maps", "mds": "X_mds",
}  # fmt: skip


def upgraded_result(uns: Mapping[str, Any], tool: str, key: str | None) -> dict[str, Any] | None:
    """The result of `tool` as this release stores it, or None."""
    return uns.get(key) if key else uns.get(tool, uns.get(_EARLIER_KEYS.get(tool, tool)))
