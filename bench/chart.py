"""Draws docs/benchmark.svg from the first table of docs/performance.md."""

import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
WIDTH, LEFT, LONGEST_BAR, ROW = 720, 200, 400, 38
OURS, THEIRS = "#1b7f4b", "#9aa3ad"


def first_table() -> list[list[str]]:
    """Its header, and then its rows."""
    table = next(part for part in (DOCS / "performance.md").read_text().split("\n\n") if part.startswith("|"))
    lines = [line for line in table.splitlines() if not line.startswith("|-")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def bars(header: list[str], row: list[str]) -> list[tuple[float, str]]:
    """The seconds of csvgpu, and of the fastest peer."""
    found = [(re.match(r"\**([\d.]+) s", cell), tool) for tool, cell in zip(header[1:], row[1:], strict=True)]
    ours, *theirs = [(float(time[1]), tool) for time, tool in found if time]
    return [ours, min(theirs)]


def main() -> None:
    header, *rows = first_table()
    jobs = {re.sub(r"[`\\]", "", row[0]): bars(header, row) for row in rows}
    scale = LONGEST_BAR / max(seconds for pair in jobs.values() for seconds, _ in pair)
    height = ROW * len(jobs) + 20
    shapes = ["<title>Seconds for 5 GB of CSV: csvgpu and its fastest peer</title>"]
    shapes.append(f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>')
    for number, (job, pair) in enumerate(jobs.items()):
        top = 12 + ROW * number
        shapes.append(f'<text x="{LEFT - 10}" y="{top + 19}" text-anchor="end">{escape(job)}</text>')
        for (seconds, tool), y, colour in zip(pair, (top, top + 15), (OURS, THEIRS), strict=True):
            shapes.append(f'<rect x="{LEFT}" y="{y}" width="{seconds * scale:.0f}" height="13" fill="{colour}"/>')
            shapes.append(f'<text x="{LEFT + 5 + seconds * scale:.0f}" y="{y + 11}">{tool} {seconds:g} s</text>')
    style = 'font-family="sans-serif" font-size="13" fill="#222"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" {style}>'
    (DOCS / "benchmark.svg").write_text("\n".join([start, *shapes, "</svg>\n"]))


if __name__ == "__main__":
    main()
