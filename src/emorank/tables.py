"""A small table of text, written for a terminal, Markdown, LaTeX or HTML."""

import html
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

Cell = str | float | None

_NUMERIC = re.compile(r"[-+<]?[\d.,]+[%*†]*( .*)?|-|")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LATEX = {
    **{special: "\\" + special for special in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "α": r"$\alpha$",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "×": r"$\times$",
}


@dataclass(frozen=True)
class Table:
    """Columns of figures are set to the right. Every form escapes its cells, so users' text stays text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""

    def text(self) -> str:
        lines = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths, right = [max(map(len, column)) for column in zip(*lines, strict=True)], self._right()
        padded = (
            "  ".join(c.rjust(w) if r else c.ljust(w) for c, w, r in zip(line, widths, right, strict=True)).rstrip()
            for line in lines
        )
        return "\n".join(filter(None, [printable(self.title), *padded, self.caption])) + "\n"

    def markdown(self) -> str:
        header, *rows = ([markdown_text(cell) for cell in row] for row in (self.header, *self.rows))
        rule = ["--:" if right else "---" for right in self._right()]
        body = "\n".join("| " + " | ".join(row) + " |" for row in (header, rule, *rows))
        title = self.title and f"### {markdown_text(self.title)}"
        return "\n\n".join(filter(None, [title, body, markdown_text(self.caption)])) + "\n"

    def latex(self) -> str:
        """Needs the package booktabs."""
        header, *rows = (" & ".join(map(_latex_text, row)) + r" \\" for row in (self.header, *self.rows))
        columns = "".join("r" if right else "l" for right in self._right())
        caption = _latex_text(f"{self.title}. {self.caption}".strip())
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{columns}}}"]
        closing = [r"\bottomrule", r"\end{tabular}", r"\end{table}"]
        return "\n".join([*opening, r"\toprule", header, r"\midrule", *rows, *closing]) + "\n"

    def html(self) -> str:
        sides = [' class="figure"' if right else "" for right in self._right()]

        def line(tag: str, cells: Sequence[str]) -> str:
            tagged = (f"<{tag}{side}>{html.escape(cell)}</{tag}>" for cell, side in zip(cells, sides, strict=True))
            return f"<tr>{''.join(tagged)}</tr>"

        body = f"<thead>{line('th', self.header)}</thead><tbody>{''.join(line('td', r) for r in self.rows)}</tbody>"
        caption = f'<p class="caption">{html.escape(self.caption)}</p>' if self.caption else ""
        return f'<h2>{html.escape(self.title)}</h2><div class="scroll"><table>{body}</table></div>{caption}'

    def _right(self) -> list[bool]:
        return [all(_NUMERIC.fullmatch(row[at]) for row in self.rows) for at in range(len(self.header))]


def figure(value: float | None, interval: Sequence[float] | None = None, form: str = ".3f") -> str:
    """`0.612`, or `0.612 [0.580, 0.641]`; a dash for what is undefined."""
    if value is None or math.isnan(value):
        return "-"
    return f"{value:{form}}" + (f" [{interval[0]:{form}}, {interval[1]:{form}}]" if interval else "")


def printable(text: str) -> str:
    """Text with line breaks and a terminal's control codes spelled out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def spreadsheet_text(text: str) -> str:
    """A CSV cell that a spreadsheet will not run as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def spreadsheet_path(path: str) -> str:
    """Likewise, and still the same path."""
    return f"./{path}" if path.startswith(_FORMULA_STARTS) else path


def markdown_text(text: str) -> str:
    return re.sub(r"[\\|*`<]|\](?=\()", r"\\\g<0>", printable(text))


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(text))
