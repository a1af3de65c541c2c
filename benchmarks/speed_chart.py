"""Draws the first table of kernel_speed.py. Needs matplotlib.

python benchmarks/speed_chart.py results.json docs/speed.svg
"""

import json
import statistics
import sys
from pathlib import Path

import matplotlib.pyplot as plt

rows = json.loads(Path(sys.argv[1]).read_text())
kernels = list(dict.fromkeys(row["kernel"] for row in rows))
plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "speed"}
figure, axes = plt.subplots(figsize=(7.5, 4.6), layout="constrained")
for shift, key, label, colour in (
    (-0.2, "ours", "triton-aot-build", "#1f6fb2"),
    (0.2, "tools", "triton.tools", "#b8b8b8"),
):
    means = [statistics.geometric_mean(row[key] for row in rows if row["kernel"] == kernel) for kernel in kernels]
    bars = axes.barh([place + shift for place in range(len(kernels))], means, 0.4, label=label, color=colour)
    axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
axes.set_yticks(range(len(kernels)), kernels)
axes.invert_yaxis()
axes.set_xlim(0, 1.1)
axes.set_xlabel("speed as a share of the JIT's, with no hints written (geometric mean of four shapes)")
axes.spines[["top", "right"]].set_visible(False)
figure.legend(loc="outside upper center", ncols=2, frameon=False)
figure.savefig(sys.argv[2], metadata={"Date": None})
