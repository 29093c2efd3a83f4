"""The `renalis` command."""

import gc
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from renalis._util.errors import InputError, RenalisError
from renalis.cli._arguments import parser


def _discard_output() -> None:
    """The reader, such as `head`, has left. The job goes on, and Python's last flush must not fail either."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Console(logging.StreamHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        if isinstance(sys.exception(), BrokenPipeError):
            _discard_output()
        else:
            super().handleError(record)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gives one line on standard error and exit code 2."""
    arguments = parser().parse_args(argv)
    if argv is None:
        gc.set_threshold(200_000)  # imports make little garbage, and are most of a short command
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("renalis")
    piped = "-" in (str(getattr(arguments, name, None)) for name in ("output", "genes"))
    handler, level = _Console(sys.stderr if piped else sys.stdout), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.WARNING if arguments.quiet else logging.INFO)
    try:
        with warnings.catch_warnings():
            # Standard error is kept for the one line that says why a command stopped.
            warnings.showwarning = lambda message, *_: logger.warning("%s", message)
            if piped and arguments.command != "predict":
                raise InputError(f"renalis {arguments.command} cannot write to standard output; name the output.")
            # Imported only now, so that --help and mistyped options answer at once.
            import_module(f"renalis.cli._{arguments.command.replace('-', '_')}").run(arguments)
            sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
    except (RenalisError, OSError) as error:
        print("renalis:", *str(error).split(), file=sys.stderr)
        return 2
    except MemoryError:
        print(
            "renalis: This job does not fit in memory; use fewer samples or genes, or a larger machine.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    return 0
