"""Draws the performance page's chart from that page's own tables."""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
CASES = ["Standard, 512^3 float32", "Standard, 512^3 float64"]
OURS = ["fieldfold", "fieldfold, lent"]
PEERS = ["hand-fused CUDA", "fused Kokkos", "Thrust", "torch.compile", "CuPy"]


def read_copies(page: Path) -> dict[tuple[str, str], str]:
    """Reads the fourth column, by case and contender. A row without a case belongs to the one above."""
    copies = {}
    case = ""
    for line in page.read_text().splitlines():
        match [cell.strip() for cell in line.split("|")]:
            case ["", name, who, _, value, *_]:
                case = name or case
                copies[case, who] = value
    return copies


def main() -> None:
    copies = read_copies(DOCS / "performance.md")
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    for axes, case in zip(figure.subplots(1, 2, sharex=True, sharey=True), CASES, strict=True):
        for names, colour in [(PEERS[::-1], "#9aa0a6"), (OURS, "#1f6fb2")]:
            bars = axes.barh(names, [float(copies[case, who]) for who in names], color=colour)
            axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.set(title=case.replace("^3", "³"), xlabel="Time a step, in copies of the field (less is better)")
        axes.margins(x=0.12)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images/performance.png", dpi=130)


if __name__ == "__main__":
    main()
