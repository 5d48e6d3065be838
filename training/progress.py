"""Progress of long work: a bar on a terminal, and plain lines anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn


@contextmanager
def stage(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields a function to call each time one of `total` parts is done."""
    console = Console(stderr=True)
    columns = (SpinnerColumn(), *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=total)

        def advance(parts: int = 1) -> None:
            bar.advance(task, parts)
            if not console.is_terminal:
                console.out(f"{title}: {bar.tasks[0].completed:.0f} of {total}", highlight=False)

        advance(0)
        yield advance
