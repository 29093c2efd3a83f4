"""Rows of plain numbers to a matrix, for large tables either way round.

General CSV readers build an object per column, which with thousands of columns costs more than the parsing.
This reads only the regular case and gives up on anything else.
"""

import numpy as np

from renalis._core.jit import kernel

NUMBER, TEXT, SKIP = range(3)
IRREGULAR = -1

_LINE_FEED, _RETURN, _QUOTE, _PLUS, _MINUS, _ZERO, _NINE, _E, _N, _A = b'\n\r"+-09eNA'
_POWERS = 10.0 ** np.arange(23)  # all exact


@kernel
def parse_rows(
    data: np.ndarray, roles: np.ndarray, separator: int, mark: int, numbers: np.ndarray, text: np.ndarray
) -> tuple[int, int | np.int64]:
    """Parse bytes that end in a line feed; return the rows and the bytes of text written, or `IRREGULAR`.

    `roles` says what each column is. Text cells go to `text`, a line each. Empty and NA are NaN.
    """
    one = np.uint64(1)
    at, written, row, last = np.uint64(0), np.uint64(0), 0, len(roles) - 1
    while at < len(data):
        if data[at] == _LINE_FEED or data[at] == _RETURN:
            at += one
            continue
        if row == len(numbers) or data[at] == separator:
            return IRREGULAR, 0
        slot = np.uint64(0)
        for column in range(len(roles)):
            if roles[column] == NUMBER:
                start, negative = at, data[at] == _MINUS
                if negative:
                    at += one
                first, mantissa, exponent = at, 0, 0
                while _ZERO <= data[at] <= _NINE:
                    mantissa, at = mantissa * 10 + data[at] - _ZERO, at + one
                digits = np.int64(at - first)
                if data[at] == mark:
                    at += one
                    while _ZERO <= data[at] <= _NINE:
                        if mantissa < 10**17:
                            mantissa, exponent = mantissa * 10 + data[at] - _ZERO, exponent - 1
                        at += one
                value = float(mantissa)
                if digits == 0 or digits > 18:
                    if at == start and data[at] == _N and data[at + one] == _A:
                        at += one + one
                    elif at != start:
                        return IRREGULAR, 0
                    value = np.nan
                elif data[at] | 32 == _E:
                    sign = -1 if data[at + one] == _MINUS else 1
                    at += one + np.uint64(data[at + one] == _MINUS or data[at + one] == _PLUS)
                    first, power = at, 0
                    while _ZERO <= data[at] <= _NINE and power < 99:
                        power, at = power * 10 + data[at] - _ZERO, at + one
                    if at == first:
                        return IRREGULAR, 0
                    exponent += sign * power
                value = value / _POWERS[-exponent] if -23 < exponent <= 0 else value * 10.0 ** float(exponent)
                numbers[row, slot] = -value if negative else value
                slot += one
            else:
                quoted = data[at] == _QUOTE
                at += np.uint64(quoted)
                stop, kept = _QUOTE if quoted else separator, np.uint64(roles[column] == TEXT)
                while data[at] != stop and data[at] != _LINE_FEED and data[at] != _RETURN and data[at] != _QUOTE:
                    text[written] = data[at]
                    at, written = at + one, written + kept
                if quoted and data[at] != _QUOTE:
                    return IRREGULAR, 0
                text[written] = _LINE_FEED
                at, written = at + np.uint64(quoted), written + kept
            if data[at] != separator if column < last else (data[at] != _LINE_FEED and data[at] != _RETURN):
                return IRREGULAR, 0
            at += one
        row += 1
    return row, np.int64(written)
