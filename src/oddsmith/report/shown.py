"""Results that print as text, and show as tables in a notebook."""

from oddsmith.report.grid import Grid, one_line


class Shown:
    def _parts(self) -> list[str | Grid]:
        """A title, and then sentences and tables."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        from oddsmith.report.blocks import from_parts
        from oddsmith.report.notebook import summary_html

        title, *parts = self._parts()
        return summary_html(str(title), *from_parts(parts))


def as_text(parts: list[str | Grid]) -> str:
    return "\n\n".join(str(each) if isinstance(each, Grid) else one_line(each) for each in parts)
