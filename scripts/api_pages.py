"""What the manual adds to the docstrings: links, the values of named defaults, and the figure of each plot."""

import base64
import doctest
import io
import re
from functools import reduce
from importlib import import_module

import griffe
import matplotlib.pyplot as plt

import renalis as rn
from renalis._util.messages import quiet

# Such as `tl.mds` or `models.Model.predict`, in single backticks.
NAME = re.compile(r"(?<!`)`((?:io|pp|tl|pl|models|report|datasets)\.[\w.]+)`(?!`)")


def link(match):
    reduce(getattr, match[1].split("."), rn)  # a name that has gone stops the build
    return f"[{match[0]}][renalis.{match[1]}]"


def spelt_out(default, owner):
    """A constant such as STAGE_LABEL as its value, which is what a reader needs."""
    if not (constant := re.fullmatch(r"(_?[A-Z][A-Z_\d]+)(\.\w+)?", str(default))):
        return default
    names = vars(import_module(owner.module.path))
    return repr(eval(constant[0], names)) if constant[1] in names else default


def figure_of(docstring):
    plt.switch_backend("agg")
    with quiet():
        exec(doctest.script_from_examples(docstring), {})
    plt.savefig(png := io.BytesIO(), dpi=90)
    plt.close("all")
    return f"![What the example draws](data:image/png;base64,{base64.b64encode(png.getvalue()).decode()})"


class ApiPages(griffe.Extension):
    """Loaded by mkdocs.yml."""

    def on_instance(self, *, obj, **_):
        """Edit each object as it is read."""
        if obj.is_function:
            for parameter in obj.parameters:
                parameter.default = spelt_out(parameter.default, obj)
        elif obj.is_attribute and obj.parent.is_class:  # a setting of a dataclass
            obj.value = spelt_out(obj.value, obj)
        if obj.docstring:
            obj.docstring.value = NAME.sub(link, obj.docstring.value)
            if obj.is_function and obj.path.startswith("renalis.pl.") and obj.name in rn.pl.__all__:
                obj.docstring.value += f"\n\n{figure_of(obj.docstring.value)}"
