"""How well a classifier of pairs does on pairs that it was not fitted on, at each threshold."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpumatch.errors import OutputError, needing_extra
from gpumatch_kernels.primitives import Array

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
CHART_FORMATS = (".png", ".svg", ".pdf")


def check_chart(path: Path) -> None:
    """Refuse a chart that could not be drawn, before any work is done."""
    if path.suffix.lower() not in CHART_FORMATS:
        raise OutputError(f"cannot tell the format of {path}; end it in {', '.join(CHART_FORMATS)}")
    with needing_extra("report", "a chart"):
        import matplotlib  # noqa: F401


@dataclass(frozen=True)
class Evaluation:
    """Labels, and the probabilities that one or more models gave them, by the model's name."""

    labels: Array
    models: dict[str, Array]

    def at(self, model: str, threshold: float) -> tuple[float, float]:
        """Return a model's precision, which is NaN if it finds nothing, and its recall."""
        found = self.labels[self.models[model] >= threshold]
        return float(found.mean()) if len(found) else np.nan, float(found.sum() / self.labels.sum())

    def table(self) -> str:
        """Return each model's precision and recall at some thresholds, as lines of text."""
        headers = ["threshold", *(f"{model} {figure}" for model in self.models for figure in ("precision", "recall"))]
        rows = [
            [f"{at:g}", *(f"{x:.3f}".replace("nan", "-") for model in self.models for x in self.at(model, at))]
            for at in THRESHOLDS
        ]
        lines = ("  ".join(cell.rjust(len(header)) for cell, header in zip(row, headers, strict=True)) for row in rows)
        return "\n".join(["  ".join(headers), *lines])

    def draw(self, path: Path) -> None:
        """Save a chart of precision and recall against the threshold."""
        from matplotlib.figure import Figure

        figure, thresholds = Figure(figsize=(7, 4.2), layout="constrained"), np.linspace(0.01, 0.99, 99)
        axes = figure.subplots()
        for model, style in zip(self.models, ("-", ":", "--"), strict=False):
            precision, recall = np.array([self.at(model, at) for at in thresholds]).T
            axes.plot(thresholds, precision, style, color="C0", label=f"{model} precision")
            axes.plot(thresholds, recall, style, color="C1", label=f"{model} recall")
        axes.set(xlabel="threshold", xlim=(0, 1), ylim=(0, 1.02), title=f"{len(self.labels):,} held-out pairs")
        axes.legend(loc="lower center")
        axes.grid(alpha=0.3)
        figure.savefig(path)
