"""Draw the README's picture: ``python docs/evidence.py``. It needs the demo and report extras."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from skimage import data

import bovw

CLASSES = "brick", "grass", "gravel"
TILE = 128

photos = [getattr(data, name)() for name in CLASSES]
corners = [(y, x) for y in range(0, 385, 64) for x in (0, 64, 128)]
tiles = [photo[y : y + TILE, x : x + TILE] for photo in photos for y, x in corners]
model = bovw.recipe("default", {"random_state": 0}).fit(tiles, np.repeat(CLASSES, len(corners)))

# Training saw the left half of each photograph. The collage is cut from the right halves.
y, x = np.mgrid[:256, :256]
parts = np.where(np.hypot(x - 150, y - 140) < 72, 1, np.where(x + y < 235, 0, 2))
collage = np.choose(parts, [photo[128:384, 256:] for photo in photos])

figure = Figure((10, 2.8), layout="constrained")
panels = figure.subplots(1, 4, subplot_kw={"xticks": [], "yticks": []})
for panel in panels:
    panel.imshow(collage, cmap="gray")
panels[0].set_title("A new image")
for panel, name in zip(panels[1:], CLASSES, strict=True):
    heat = bovw.explain(model, collage, name).heat_map(*collage.shape)
    limit = np.percentile(np.abs(heat), 95)
    panel.imshow(heat, cmap="RdBu_r", vmin=-limit, vmax=limit, alpha=0.65)
    panel.set_title(f"Evidence for {name}")
figure.savefig(Path(__file__).with_name("evidence.jpg"), dpi=90)
