"""Run the vignettes, and write each with its output and figures as a page of the manual, for `mkdocs build`.

python vignettes/run.py [--gdc] [NAME...]
"""

import argparse
import base64
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jupytext
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

HERE = Path(__file__).parent.resolve()
PAGES = HERE.parent / "docs" / "vignettes"
NAMES = ["biopsy", "survival", "staging", "prognosis", "origin", "scanpy_workflow", "from_r"]
SETUP = """
%matplotlib inline
import functools, matplotlib, pandas, warnings
warnings.filterwarnings("ignore", "IProgress not found")
print = functools.partial(print, end="\\n\\n")
matplotlib.rcParams["figure.dpi"] = 110
pandas.set_option("display.width", 120, "display.max_columns", 20, "display.max_colwidth", 100, "display.precision", 3)
"""
KNIT = """
a <- commandArgs(TRUE)
knitr::opts_knit$set(base.dir = a[2])
knitr::opts_chunk$set(fig.path = paste0(a[3], "/"), fig.cap = "", dpi = 96, error = FALSE)
knitr::opts_chunk$set(class.output = c("text", "output"))
invisible(knitr::knit(a[1], file.path(a[2], paste0(a[3], ".md")), quiet = TRUE))
"""


def blocks(notebook, name):
    """The page's Markdown, piece by piece. Figures are written beside it."""
    n_figures = 0
    for cell in notebook.cells[1:]:
        yield cell.source if cell.cell_type == "markdown" else f"```python\n{cell.source}\n```"
        for output in sorted(cell.get("outputs", []), key=lambda output: output.get("name") != "stderr"):
            if image := output.get("data", {}).get("image/png"):
                n_figures += 1
                (PAGES / name / f"{n_figures}.png").write_bytes(base64.b64decode(image))
                yield f"![Figure {n_figures}, drawn by the code above]({name}/{n_figures}.png)"
            elif output.output_type == "stream":
                yield f"```{{.text .output .{output.name}}}\n{output.text.rstrip()}\n```"


def run_python(name):
    notebook = jupytext.read(HERE / f"{name}.py")
    notebook.cells.insert(0, new_code_cell(SETUP))
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, kernel_name="python3", coalesce_streams=True).execute(cwd=folder)
        for report in Path(folder).rglob("report.html"):
            shutil.copy(report, PAGES / name)
    (PAGES / f"{name}.md").write_text("\n\n".join(blocks(notebook, name)) + "\n", encoding="utf-8")


def run_r(name):
    environment = {"RETICULATE_PYTHON": sys.executable} | dict(os.environ)
    subprocess.run(
        ["Rscript", "-", HERE / f"{name}.Rmd", PAGES, name], input=KNIT, text=True, check=True, env=environment
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--gdc", action="store_true", help="fetch each paper's full cohort from the GDC")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no vignette {', '.join(sorted(unknown))}")
    os.environ |= {"RENALIS_PROGRESS": "0", "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    if arguments.gdc:
        os.environ["RENALIS_VIGNETTE_GDC"] = "1"
    for name in arguments.names or NAMES:
        start = time.monotonic()
        shutil.rmtree(PAGES / name, ignore_errors=True)
        (PAGES / name).mkdir(parents=True)
        (run_r if (HERE / f"{name}.Rmd").exists() else run_python)(name)
        print(f"Wrote {PAGES / name}.md in {time.monotonic() - start:.0f} s", flush=True)
