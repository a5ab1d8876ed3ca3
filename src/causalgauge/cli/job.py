"""Carrying out a command: check the outputs, do the work, write the files, print the result."""

import re
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from causalgauge.cli.options import Running
from causalgauge.data.errors import InputError
from causalgauge.data.text import printable


@dataclass(frozen=True)
class Job:
    """Work that gives a result, and the files that it reads."""

    work: Callable[[], Any]
    running: Running
    inputs: Sequence[Path | None]
    gives_graph: bool = False

    def deliver(self, arguments: Sequence[str]) -> None:
        """Do the work and hand over its result. `arguments` is the command line that asked."""
        from causalgauge.parallel.cluster import connected
        from causalgauge.report.terminal import terminal_text
        from causalgauge.report.write import check_output, json_text, write_report

        inputs = [str(path) for path in self.inputs if path is not None]
        if inputs.count("-") > 1:
            raise InputError("Only one input can be '-', standard input. Name the others' files.")
        outputs = self.running.output or []
        for path in outputs:
            check_output(path, inputs, graph=self.gives_graph)

        address = self.running.scheduler
        with nullcontext() if address is None else connected(address):
            result = self.work()

        # Files come first, so that a pipe closed early does not cost them.
        paths = [path for path in (*self.inputs, *outputs) if path is not None]
        command = shlex.join(["causalgauge", *(_without_folder(word, paths) for word in arguments)])
        drawing: dict[str, Any] = {"show_rows": self.running.show_rows, "n_jobs": self.running.jobs}
        for path in outputs:
            write_report(result, path, command=command, progress=True, **drawing)
        sys.stdout.write(
            json_text(result) if self.running.json else terminal_text(result, sys.stdout)
        )
        if outputs and sys.stderr.isatty():
            print(f"\nWrote {printable(', '.join(map(str, outputs)))}", file=sys.stderr)


def _without_folder(word: str, paths: Sequence[Path]) -> str:
    """Return a word of the command line with only the file's name, if it gives one of `paths`."""
    # A value may be joined to its option, as in --graph=FILE and -oFILE.
    for value in (word, word.partition("=")[2], re.sub("^-o", "", word)):
        if Path(value) in paths:
            return word.removesuffix(value) + Path(value).name
    return word
