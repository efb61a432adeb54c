"""Tables as Markdown and as LaTeX. Names and titles are the user's text, and stay text in both."""

import re
from dataclasses import replace

from plc_lightning.reporting.cells import Table
from plc_lightning.reporting.commands import command_of
from plc_lightning.reporting.footnotes import footnote
from plc_lightning.reporting.grids import Entry, Grid, make_grids
from plc_lightning.reporting.layout import WIDTHS, Layout
from plc_lightning.reporting.notes import make_notes
from plc_lightning.reporting.search_grids import search_grid, searches
from plc_lightning.reporting.summary import summary_grid

MAX_LATEX_COLUMNS = 5
#: A table with more letters in a line would be shrunk to under 7 points in one column, so it spans both.
COLUMN_LETTERS = 70
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After the \\ that ends a row, these would be read as its options.
        "[": "{[}",
        "*": "{*}",
        "]": "{]}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "δ": r"$\delta$",
        "–": "--",
        "†": r"$^\dagger$",
    }
)


def markdown(tables: list[Table], left_out: list[str]) -> str:
    blocks = []
    for table in tables:
        blocks.append(f"## {_markdown_text(table.title)}")
        for number, (cell, search) in enumerate(searches(table), 1):
            blocks += _captioned(search_grid(cell, search, number))
            blocks += ["The chosen setting:", f"```sh\n{_one_line(command_of(cell.runs[0]))}\n```"]
        for grid in make_grids(table):
            blocks += _captioned(grid)
        blocks += [*_footnotes(table), _markdown_list(make_notes(table))]
    if left_out:
        blocks += ["## Left out", _markdown_list(left_out)]
    return "\n\n".join(blocks) + "\n"


def brief_markdown(tables: list[Table], left_out: list[str]) -> str:
    blocks = []
    for table in tables:
        blocks += [f"## {_markdown_text(table.title)}", *_captioned(summary_grid(table)), *_footnotes(table)]
    if left_out:
        blocks += ["## Left out", _markdown_list(left_out)]
    return "\n\n".join(blocks) + "\n"


def latex(tables: list[Table]) -> str:
    blocks = [r"% Needs \usepackage{booktabs} and \usepackage[export]{adjustbox}."]
    for table in tables:
        grids = make_grids(table)
        if len(table.cells) > 1 and len({(cell.data, cell.noise) for cell in table.cells}) == 1:
            grids.append(summary_grid(table))
        grids += [search_grid(*each, number) for number, each in enumerate(searches(table), 1)]
        blocks.append("\n".join(f"% {_one_line(note)}" for note in make_notes(table)))
        blocks += [_latex_grid(table, _upright(grid)) for grid in grids]
    return "\n\n".join(blocks) + "\n"


def figures_markdown(captions: dict[str, str]) -> str:
    return "\n".join(
        f"![](figures/{name}.png)\n\n{_markdown_text(text)}\n" for name, text in captions.items()
    )


def figures_latex(captions: dict[str, str], layout: Layout) -> str:
    blocks = [r"% Needs \usepackage[export]{adjustbox}."]
    for name, caption in captions.items():
        lines = [
            rf"\includegraphics[max width=\linewidth]{{figures/{name}.pdf}}",
            rf"\caption{{{_latex_text(caption)}}}",
            rf"\label{{fig:{name}}}",
        ]
        blocks.append(_float("figure", layout.figure_width, lines))
    return "\n\n".join(blocks) + "\n"


def _float(kind: str, width: float | None, lines: list[str]) -> str:
    """A float, which spans both columns of a paper if it is wider than one."""
    kind += "*" * ((width or 0) > WIDTHS["page"] / 2)
    return "\n".join([rf"\begin{{{kind}}}", r"\centering", *lines, rf"\end{{{kind}}}"])


def _footnotes(table: Table) -> list[str]:
    return [_markdown_text(text)] if (text := footnote(table)) else []


def _captioned(grid: Grid) -> list[str]:
    return [f"{_markdown_text(grid.caption)}:", _markdown_grid(grid)]


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _markdown_text(text: str) -> str:
    # An underscore inside a word means nothing to Markdown, and the tables are read in a terminal too.
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def _markdown_list(items: list[str]) -> str:
    return "\n".join(f"- {_markdown_text(item)}" for item in items)


def _markdown_grid(grid: Grid) -> str:
    lines = [[_markdown_text(heading) for heading in grid.header]]
    for row in grid.rows:
        lines.append([("**{}**" if is_best else "{}").format(_markdown_text(text)) for text, is_best in row])
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _upright(grid: Grid) -> Grid:
    """The grid with the methods as rows, where there are too many for a page's width, and fewer noises."""
    methods = grid.header[grid.row_labels :]
    if grid.measure == "summary" or len(methods) <= max(MAX_LATEX_COLUMNS, len(grid.rows)):
        return grid
    labels = list(zip(*([entry.text for entry in row[: grid.row_labels]] for row in grid.rows), strict=True))
    telling = [each for each in labels if len(set(each)) > 1] or labels[-1:]
    columns = zip(*(row[grid.row_labels :] for row in grid.rows), strict=True)
    rows = [[Entry(method), *entries] for method, entries in zip(methods, columns, strict=True)]
    return replace(
        grid, header=["Method", *map(", ".join, zip(*telling, strict=True))], rows=rows, row_labels=1
    )


def _latex_text(text: str) -> str:
    return re.sub(r"(?<![\w.-])-(?=\d)", "$-$", _one_line(text).translate(_LATEX))


def _latex_grid(table: Table, grid: Grid) -> str:
    rows = [
        [rf"\textbf{{{_latex_text(text)}}}" if is_best else _latex_text(text) for text, is_best in row]
        for row in grid.rows
    ]
    caption = f"{table.title}. {grid.caption}."
    lines = [
        rf"\caption{{{_latex_text(caption)}}}",
        rf"\label{{tab:{table.slug}-{re.sub(r'[^A-Za-z0-9]+', '-', grid.measure)}}}",
        r"\smallskip",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{'l' * grid.row_labels}{'c' * (len(grid.header) - grid.row_labels)}}}",
        r"\toprule",
        " & ".join(map(_latex_text, grid.header)) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
    ]
    if any("†" in line for line in (*grid.header, *(entry.text for row in grid.rows for entry in row))):
        lines.append(rf"\par\smallskip{{\footnotesize\raggedright {_latex_text(footnote(table))}\par}}")
    texts = [grid.header, *([entry.text for entry in row] for row in grid.rows)]
    letters = sum(2 + max(map(len, column)) for column in zip(*texts, strict=True))
    is_wide = table.layout.width and letters > COLUMN_LETTERS
    return _float("table", WIDTHS["page"] if is_wide else table.layout.width, lines)
