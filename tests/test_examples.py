"""Every public callable documents its parameters and its result, and has an example that gives what it shows."""

import doctest
import inspect
import re
from decimal import Decimal
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import renalis as rn

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"
# What scikit-learn and renalis's own tools call, and the manual does not list.
HOOKS = {"get_params", "set_params", "restore", "targets", "training_rows"}
DECIMAL = re.compile(r"(-?\d+\.\d+)")


def public_callables(module, prefix=""):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public_callables(member, f"{name}.")
        elif inspect.isfunction(member):
            yield prefix + name, member
        elif inspect.isclass(member) and not issubclass(member, Exception):
            yield prefix + name, member
            for method, function in vars(member).items():
                # An override is documented where the method is first defined.
                new = not any(hasattr(base, method) for base in member.__bases__)
                if new and inspect.isfunction(function) and not method.startswith("_") and method not in HOOKS:
                    yield f"{prefix}{name}.{method}", function


PUBLIC = dict(public_callables(rn))
CASES = [pytest.param(name, marks=[pytest.mark.r] * ("summarized_experiment" in name)) for name in PUBLIC]


def section(name, title):
    """The entries of a section of a numpy docstring, each with its indented text."""
    parts = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(PUBLIC[name]), flags=re.MULTILINE)
    text = dict(zip(parts[1::2], parts[2::2], strict=True)).get(title, "")
    return dict(re.findall(r"^(\S.*)\n?((?: {4}.*\n?|\n)*)", text, re.MULTILINE))


class Rounded(doctest.OutputChecker):
    """On another machine a figure may round the other way, so its last digit may be off by one."""

    def check_output(self, want, got, optionflags):
        shown, found = (DECIMAL.split(" ".join(text.split())) for text in (want, got))
        return shown[::2] == found[::2] and all(
            abs(one - other) <= Decimal(10) ** min(one.as_tuple().exponent, other.as_tuple().exponent)
            for one, other in zip(map(Decimal, shown[1::2]), map(Decimal, found[1::2]), strict=True)
        )


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    def run(text, name):
        test, report = doctest.DocTestParser().get_doctest(text, {}, name, None, 0), []
        with pd.option_context("display.width", 120, "display.max_columns", 30):
            failed, _ = doctest.DocTestRunner(Rounded(), verbose=False).run(test, out=report.append)
        assert not failed, "".join(report)
        return test.examples

    monkeypatch.chdir(tmp_path)
    yield run
    plt.close("all")


@pytest.mark.parametrize("name", PUBLIC)
def test_each_parameter_has_its_own_description(name):
    described = [entry.lstrip("*") for entry, text in section(name, "Parameters").items() if text.strip()]
    assert sorted(described) == sorted(inspect.signature(PUBLIC[name]).parameters.keys() - {"self"})


@pytest.mark.parametrize("name", [name for name, member in PUBLIC.items() if inspect.isfunction(member)])
def test_a_result_is_described_under_its_type(name):
    described = [bool(text.strip()) for text in section(name, "Returns").values()]
    assert described == ([] if inspect.signature(PUBLIC[name]).return_annotation is None else [True])


@pytest.mark.parametrize("name", CASES)
def test_the_example_gives_what_it_shows(name, run_examples, serve_gdc):
    if name in ("io.fetch_tcga", "build_models"):
        serve_gdc(["TCGA-KIRP", "TCGA-KIRC", "TCGA-KICH"], 36)
    examples = run_examples(PUBLIC[name].__doc__, name)
    assert any(name.rpartition(".")[2] in example.source for example in examples), "no example uses it"
    if name.startswith("pl."):
        assert plt.gca().has_data()
    elif name.startswith("report."):
        assert list(Path().rglob("*.html"))
    else:
        assert any(example.want for example in examples), "no example shows a result"


@pytest.mark.parametrize(
    ("got", "same"), [("AUROC  0.86", True), ("AUROC 0.9", False), ("AUROC 0.83", False), ("Brier 0.85", False)]
)
def test_only_the_last_digit_may_differ(got, same):
    assert Rounded().check_output("AUROC 0.85", got, 0) is same


def test_the_tutorial_gives_what_it_shows(run_examples):
    blocks = re.findall(r"```pycon\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    assert any(example.want for example in run_examples("\n".join(blocks), "tutorial"))
