import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from renalis._core.number_rows import IRREGULAR, NUMBER, TEXT, parse_rows


def parsed(line):
    data = np.frombuffer(f"{line}\n".encode(), np.uint8)
    numbers, text = np.empty((len(data), 2)), np.empty(len(data) + 1, np.uint8)
    rows, length = parse_rows(data, np.array([TEXT, NUMBER, NUMBER], np.uint8), ord(","), ord("."), numbers, text)
    return None if rows == IRREGULAR else (text[:length].tobytes().decode().splitlines(), numbers[:rows].tolist())


@given(
    st.floats(-1e15, 1e15).filter(lambda x: not 0 < abs(x) < 1e-90), st.sampled_from(["", ".4f", ".3E", ".25f", ".0f"])
)
def test_numbers_are_pythons(value, form):
    cell = format(value, form)
    assert parsed(f'"a,é",{cell},7\r') == (["a,é"], [[pytest.approx(float(cell), rel=1e-15, abs=0), 7]])


cells = st.lists(st.sampled_from([*'019.-+eE", \n', "NA", "x"]), max_size=4).map("".join)


@settings(max_examples=2000)
@given(cells, cells, cells)
def test_whatever_is_accepted_is_read_as_the_csv_module_reads_it(name, first, second):
    line = f"g{name},1{first},{second}"
    if result := parsed(line):
        rows = list(filter(None, csv.reader(line.splitlines())))
        assert result[0] == [row[0] for row in rows]
        expected = [[np.nan if cell in ("", "NA") else float(cell) for cell in row[1:]] for row in rows]
        np.testing.assert_allclose(result[1], expected, rtol=1e-15)
