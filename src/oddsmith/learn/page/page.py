"""A finished lesson."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from oddsmith.errors import InputError
from oddsmith.files import FilePath, check_output, writing
from oddsmith.learn.page.blocks import Block, Chart
from oddsmith.learn.page.text import as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Page:
    """Print it, plot it, or leave it as the last line of a notebook cell."""

    def __init__(
        self,
        title: str,
        blocks: Iterable[Block],
        sources: Iterable[FilePath] = (),
        notes: Iterable[str] = (),
    ) -> None:
        """`notes` say what was decided about the learner's table, whose file is in `sources`."""
        self.title, self.blocks = title, list(blocks)
        self._sources, self.notes = list(sources), list(notes)

    def text(self) -> str:
        """The lesson without its notes."""
        heading = f"{self.title}\n{'=' * len(self.title)}"
        return "\n\n".join([heading, *map(as_text, self.blocks)])

    def __repr__(self) -> str:
        return "\n\n".join([*map(as_text, self.notes), self.text()])

    def _repr_html_(self) -> str:
        blocks = map(_as_html, [*self.notes, *self.blocks])
        return "\n".join([f"<h3>{escape(self.title)}</h3>", *blocks])

    def figure(self) -> Figure:
        """The page's charts, side by side in one Matplotlib figure."""
        charts = [block for block in self.blocks if isinstance(block, Chart)]
        if not charts:
            raise InputError("This page has no chart. Name a lesson to draw.")
        return _draw(charts)

    def plot(self, path: FilePath) -> None:
        """Save the charts as a .png, .svg or .pdf file."""
        kind = picture_format(path, self._sources)
        with writing(path) as stream:
            self.figure().savefig(stream, format=kind)


def picture_format(path: FilePath, sources: Iterable[FilePath] = ()) -> str:
    """The format that `path` asks for, if a picture can be saved there."""
    check_output(path, sources)
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"Cannot draw {path}: the name must end in .png, .svg or .pdf.")
    return kind


def _draw(charts: list[Chart]) -> Figure:
    from oddsmith.learn.page.picture import draw

    return draw(charts)


def _as_html(block: Block) -> str:
    if isinstance(block, Chart):
        _draw([block]).savefig(image := BytesIO(), format="png")
        source = f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"
        return f'<p><img src="{source}" alt="{escape(block.title)}"></p>'
    if isinstance(block, str):
        return f'<p class="tex2jax_ignore mathjax_ignore">{escape(block)}</p>'
    return f"<pre>{escape(as_text(block))}</pre>"
