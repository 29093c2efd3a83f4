"""The commands and their options."""

from argparse import ArgumentParser
from pathlib import Path
from typing import NoReturn

from renalis._util.version import __version__

_MODEL = "a file from renalis train, or pan-cancer-origin, kirc-stage, kirp-stage or kidney-survival"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"renalis: {message}; see '{self.prog} --help'.\n")


def _add_reading(command: ArgumentParser) -> None:
    command.add_argument(
        "--unit", help="counts, normalized_counts, cpm, fpkm, fpkm_uq or tpm, any of them after log2_, log10_ or ln_; "
        "vst, voom or scaled; "
        "needed unless the file states it",
    )  # fmt: skip
    command.add_argument(
        "--clinical", action="append", default=[], type=Path, metavar="FILE",
        help="a clinical table, sample sheet or cart metadata; may be given several times",
    )  # fmt: skip
    command.add_argument("--sample-column", metavar="COLUMN", help="the column that holds the samples' ids")
    command.add_argument("--patient-column", metavar="COLUMN", help="the column that names each sample's patient")
    command.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook (default: the first table)")
    command.add_argument("--tx2gene", type=Path, metavar="FILE", help="transcripts and their genes, to sum them")
    command.add_argument("--time", metavar="COLUMN", help="the time to the event, or to the last contact")
    command.add_argument("--event", metavar="COLUMN[=VALUE]", help="whether it happened; and the value that says so")
    command.add_argument("--time-unit", choices=["days", "weeks", "months", "years"], help="unless its name states it")


def _add_gdc(command: ArgumentParser) -> None:
    command.add_argument("--cache", type=Path, metavar="DIR", help="default: $RENALIS_CACHE, or your cache folder")
    command.add_argument("--offline", action="store_true", help="use the cache and make no connection")
    command.add_argument("--url", help="another server with the GDC's API (default: $RENALIS_GDC_URL, or the GDC)")


def _add_gene_sets(command: ArgumentParser) -> None:
    command.add_argument("--gene-sets", type=Path, metavar="FILE.gmt", help="also find the pathways behind the answers")


def _add_backend(command: ArgumentParser) -> None:
    choices = ["python", "r", "auto"]
    command.add_argument("--backend", choices=choices, help="native code (default) or R's packages")


def _add_running(command: ArgumentParser) -> None:
    _add_backend(command)
    command.add_argument("--jobs", type=int, default=-1, metavar="N", help="cores to use (default: all)")


def _add_training(command: ArgumentParser) -> None:
    command.add_argument("task", choices=["stage", "prognosis", "survival", "origin"], help="what to learn")
    command.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="expression files, pooled on the genes they share"
    )
    command.add_argument(
        "--label", metavar="COLUMN", help="the classes (default: ajcc_pathologic_stage, vital_status or project)"
    )
    command.add_argument(
        "--method",
        choices=["default", "paper", "ordinal", "rowspace", "biopsies", "ranks", "ridge", "lasso", "cost-hdl"],
        help="the paper's recipe, or the task's default: ordinal, rowspace, biopsies or ridge; "
        "origin also has ranks, and survival lasso and cost-hdl",
    )  # fmt: skip
    command.add_argument("--seed", type=int, default=0, help="of every random step (default: 0)")
    _add_reading(command)
    _add_running(command)

    stage = command.add_argument_group("stage")
    stage.add_argument("--project", help="stage only this project, and let the others help")
    stage.add_argument("--networks", metavar="N|table4", help="paper: networks to search (default: 400), or its own")
    stage.add_argument(
        "--lasso-fits", type=int, metavar="N", help="paper: cross-validations per subsample (default: 100)"
    )

    prognosis = command.add_argument_group("prognosis")
    prognosis.add_argument("--horizon", type=float, metavar="YEARS", help="learn death within so many years")
    prognosis.add_argument("--loss", choices=["total", "focal", "mse"], help="(default: total)")
    prognosis.add_argument("--autoencoder", choices=["plain", "denoising", "variational"], help="(default: plain)")
    prognosis.add_argument("--epochs", type=int, metavar="N", help="(default: at most 200; paper: 2,000)")
    prognosis.add_argument("--learning-rate", type=float, metavar="RATE", help="(default: 3e-4; paper: 1e-5)")
    prognosis.add_argument("--device", help="cpu (default), cuda, mps or auto")
    prognosis.add_argument(
        "--checkpoint", type=Path, metavar="DIR", help="paper: where to keep the state (train: beside the model)"
    )

    survival = command.add_argument_group("survival")
    survival.add_argument(
        "--covariate", action="append", metavar="COLUMN", help="such as stage, age or grade; may be given several times"
    )
    survival.add_argument("--n-genes", type=int, metavar="N", help="ridge: an assay panel of so many genes")
    survival.add_argument("--alpha", type=float, help="lasso: its fraction of an elastic net's penalty (default: 1)")
    survival.add_argument(
        "--metastases", action="store_true", default=None, help="also take patients who have no primary tumour"
    )


def parser() -> ArgumentParser:
    """Build the parser."""
    root = _Parser(prog="renalis", description="Stage, prognosis and tissue of origin from bulk RNA-seq.")
    root.add_argument("--version", action="version", version=f"renalis {__version__}")
    commands = root.add_subparsers(dest="command", required=True)

    def add(name: str, purpose: str, output: str | None = None, holds: str = "") -> ArgumentParser:
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.add_argument("-q", "--quiet", action="store_true", help="print only notes and errors")
        if output:
            default = {"default": Path(name)} if name == "demo" else {"required": True}
            command.add_argument("-o", "--output", type=Path, metavar=output, help=holds, **default)
        return command

    profile = add(
        "profile",
        "say each sample's origin and, for kidney cancer, its stage and outlook",
        "DIR",
        "for profile.csv and report.html",
    )
    profile.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="expression files, folders or archives")
    profile.add_argument(
        "--models", type=Path, metavar="DIR", help="the output of build-models (default: the ready ones)"
    )
    _add_gene_sets(profile)
    _add_reading(profile)

    add(
        "demo",
        "profile real kidney patients that the models did not learn from",
        "DIR",
        "where to write (default: demo)",
    )

    fetch = add("fetch", "download GDC projects with their labels", "FILE.h5ad", "or .rds for R")
    fetch.add_argument("projects", nargs="+", metavar="PROJECT", help="such as TCGA-KIRP")
    fetch.add_argument("--site", action="append", help="only this primary site, such as kidney; may be repeated")
    fetch.add_argument("--unit", help="the assay to put in X: counts (default), tpm, fpkm or fpkm_uq")
    _add_gdc(fetch)
    _add_backend(fetch)

    build = add("build-models", "train the ready models on full cohorts of the GDC", "DIR", "for models and cards")
    build.add_argument("--origin", action="store_true", help="also that of origin, from all 33 projects (48 GB)")
    _add_gdc(build)

    convert = add("convert", "read expression files and their labels into one file", "FILE.h5ad", "or .rds for R")
    convert.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="files, folders or archives")
    convert.add_argument("--to", metavar="UNIT", help="convert the values to this unit")
    _add_reading(convert)

    train = add("train", "fit a model and save it", "MODEL", "the model file")
    _add_training(train)
    train.add_argument("--coefficients", type=Path, metavar="FILE.csv", help="survival: also write the model's formula")
    for flag, purpose in {"patients": "values and stages, for dendrograms", "sample-ids": "ids too"}.items():
        train.add_argument(
            f"--store-{flag}", action="store_true", default=None, help=f"stage: save patients' {purpose}"
        )

    evaluate = add(
        "evaluate",
        "score the whole recipe on held-out patients",
        "DIR",
        "for metrics, predictions and report",
    )
    _add_training(evaluate)
    evaluate.add_argument("--folds", type=int, metavar="N", help="(default: 5)")
    evaluate.add_argument("--repeats", type=int, metavar="N", help="(default: 3)")
    evaluate.add_argument("--batch", metavar="COLUMN", help="(default: one so named, the input file or TCGA's site)")
    evaluate.add_argument("--hold-out-batches", action="store_true", help="make folds of whole batches")
    evaluate.add_argument(
        "--external", nargs="+", type=Path, metavar="INPUT", help="score this cohort instead of folds"
    )
    evaluate.add_argument("--external-unit", metavar="UNIT", help="of that cohort (default: --unit)")
    evaluate.add_argument("--model", type=Path, help="score this trained model on INPUT, and train nothing")
    _add_gene_sets(evaluate)

    predict = add(
        "predict",
        "call samples with a saved or ready model",
        "FILE.csv",
        "the table of calls, or - for standard output",
    )
    predict.add_argument("model", type=Path, metavar="MODEL", help=_MODEL)
    predict.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="expression files, folders or archives")
    predict.add_argument("--genes", type=Path, metavar="FILE.csv", help="also write the genes behind each call")
    predict.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write a report with each sample's evidence"
    )
    _add_gene_sets(predict)
    _add_reading(predict)
    _add_running(predict)

    describe = add("describe", "show what a model learned from, and its model card")
    describe.add_argument("model", type=Path, metavar="MODEL", help=_MODEL)
    _add_gene_sets(describe)

    add("doctor", "show what is installed, and how to get what is missing")
    return root
