import csv
from html.parser import HTMLParser
from xml.etree import ElementTree

import renalis as rn

NAMES = ["<script>alert(1)</script>", '=HYPERLINK("x")', "../up", "a$b^$", "Same", "same", '" onerror="x']


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)


def test_sample_names_stay_text_in_the_page_the_images_and_the_table(model, held_out, tmp_path):
    adata = held_out[: len(NAMES)].copy()
    adata.obs_names = NAMES
    table = model.predict(adata)
    rn.report.predictions(
        table,
        model,
        tmp_path / "report.html",
        trees=model.dendrograms(adata, n_boot=10),
        dendrogram_folder=tmp_path / "trees",
    )
    rn.io.write_table(table, tmp_path / "calls.csv")

    page = Page(tmp_path / "report.html")
    assert set(NAMES) <= set(page.text)
    assert [tag for tag, attributes in page.tags if tag == "script" or "onerror" in attributes] == ["script"]  # ours
    assert [attributes["src"][:5] for tag, attributes in page.tags if tag == "img"] == ["data:"] * len(NAMES)
    images = list((tmp_path / "trees").iterdir())
    assert len({image.name.lower() for image in images}) == len(NAMES)
    assert set(NAMES) <= {text for image in images for text in ElementTree.parse(image).getroot().itertext()}
    with (tmp_path / "calls.csv").open() as file:
        assert [row["sample"] for row in csv.DictReader(file)] == [NAMES[0], "'" + NAMES[1], *NAMES[2:]]


def test_a_large_cohort_has_every_call_and_only_the_first_dendrograms(model, held_out, tmp_path):
    held_out.layers["counts"], held_out.X = held_out.X, None
    rn.report.cohort(held_out, model, tmp_path / "page.html", n_dendrograms=2, layer="counts", n_boot=5)
    page = (tmp_path / "page.html").read_text()
    assert (page.count('<details id="sample-'), page.count("data:image/svg")) == (held_out.n_obs, 2)
    assert "The first 2 samples have a dendrogram" in page
