"""Rerun the vignettes, and write each as an HTML page with its figures.

python vignettes/run.py [--gdc] [NAME...]
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import jupytext
from common import OUTPUT
from nbconvert import HTMLExporter
from nbconvert.preprocessors import ExecutePreprocessor

HERE = Path(__file__).parent.resolve()
NAMES = ["staging", "prognosis", "survival", "origin", "scanpy_workflow", "from_r"]
RENDER = (
    "a <- commandArgs(TRUE); rmarkdown::render(a[1], output_dir = a[2], intermediates_dir = tempdir(), quiet = TRUE)"
)


def run_python(name):
    notebook = jupytext.read(HERE / f"{name}.py")
    ExecutePreprocessor(timeout=None, kernel_name="python3").preprocess(notebook, {"metadata": {"path": HERE}})
    # No scripts from elsewhere, so that the page opens offline.
    exporter = HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True, mathjax_url="", require_js_url="")
    page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": name}})
    (OUTPUT / f"{name}.html").write_text(page, encoding="utf-8")


def run_r(name):
    environment = {"RETICULATE_PYTHON": sys.executable} | dict(os.environ)
    subprocess.run(["Rscript", "-e", RENDER, HERE / f"{name}.Rmd", OUTPUT.resolve()], check=True, env=environment)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--gdc", action="store_true", help="fetch each paper's full cohort from the GDC")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no vignette {', '.join(sorted(unknown))}")
    os.environ |= {
        "RENALIS_VIGNETTE_OUTPUT": str(OUTPUT.resolve()),
        "RENALIS_PROGRESS": "0",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    if arguments.gdc:
        os.environ["RENALIS_VIGNETTE_GDC"] = "1"
    OUTPUT.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or NAMES:
        (run_r if (HERE / f"{name}.Rmd").exists() else run_python)(name)
        print(f"Wrote {OUTPUT / name}.html", flush=True)
