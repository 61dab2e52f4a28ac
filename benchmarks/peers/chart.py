"""Draws docs/benchmarks.png from the table in docs/benchmarks.md, so that the two always agree.

python -m benchmarks.peers.chart
"""

from matplotlib.figure import Figure

from tests.needs import ROOT

BOTS = {"nested": "#c3c8d0", "flat": "#8a93a1", "askdesk": "#2f62d9"}
PANELS = ["Document: first answer text", "SQL: whole answer", "Document: CPU a turn", "SQL: CPU a turn"]


def main():
    lines = (ROOT / "docs/benchmarks.md").read_text(encoding="utf-8").splitlines()
    table = {cells[0]: cells[1:4] for line in lines if (cells := line.strip("| ").split(" | "))}
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, title in zip(figure.subplots(2, 2).flat, PANELS, strict=True):
        bars = axes.barh(list(BOTS), [float(cell.split()[0]) for cell in table[title]], color=BOTS.values())
        axes.bar_label(bars, table[title], padding=4)
        axes.set_title(title, loc="left", fontsize=11)
        axes.set_xticks([])
        axes.margins(x=0.2)
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(ROOT / "docs/benchmarks.png", dpi=100)


if __name__ == "__main__":
    main()
