"""What the manual adds to the docstrings: links between them, and the figure that each plot's example draws."""

import base64
import doctest
import io
import re
from functools import reduce

import griffe
import matplotlib.pyplot as plt

import renalis as rn
from renalis._util.messages import quiet

# Such as `tl.mds` or `models.Model.predict`, in single backticks.
NAME = re.compile(r"(?<!`)`((?:io|pp|tl|pl|models|report|datasets)\.[\w.]+)`(?!`)")


def link(match):
    reduce(getattr, match[1].split("."), rn)  # a name that has gone stops the build
    return f"[{match[0]}][renalis.{match[1]}]"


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
        """Edit each docstring as it is read."""
        if obj.docstring:
            obj.docstring.value = NAME.sub(link, obj.docstring.value)
            if obj.is_function and obj.path.startswith("renalis.pl.") and obj.name in rn.pl.__all__:
                obj.docstring.value += f"\n\n{figure_of(obj.docstring.value)}"
