"""Dense SIFT and colour statistics at one scale. Images are (H, W) or (H, W, 3), in [0, 1]."""

import numpy as np

BIN_OFFSETS = np.arange(4) - 1.5


def opponent_channels(image: np.ndarray) -> list[np.ndarray]:
    """Intensity, red-green and yellow-blue."""
    pixels = np.atleast_3d(np.asarray(image, dtype=np.float64))
    r, g, b = np.moveaxis(np.broadcast_to(pixels, (*pixels.shape[:2], 3)), 2, 0)
    return [0.299 * r + 0.587 * g + 0.114 * b, (r - g) / np.sqrt(2), (r + g - 2 * b) / np.sqrt(6)]


def smooth(channel: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian cut off at 3σ, with the edge pixels repeated outwards."""
    if sigma == 0:
        return channel
    radius = int(np.ceil(3 * sigma))
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    channel = np.pad(channel, radius, mode="edge")
    for axis in (0, 1):
        channel = np.apply_along_axis(np.convolve, axis, channel, taps / taps.sum(), "valid")
    return channel


def orientation_planes(channel: np.ndarray) -> np.ndarray:
    """(H, W, 8): the gradient's magnitude, shared between the two nearest multiples of 45°."""
    dy, dx = np.gradient(channel)
    eighths = np.arctan2(dy, dx)[..., None] * 4 / np.pi
    distance = np.abs((eighths - np.arange(8) + 4) % 8 - 4)
    return np.hypot(dx, dy)[..., None] * np.maximum(0, 1 - distance)


def histograms(planes: np.ndarray, bin_size: int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(n, 8): the planes, repeated past their edges, under a triangle around each (x, y)."""

    def triangles(centres: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
        pixels = np.floor(centres).astype(int)[:, None] + np.arange(1 - bin_size, bin_size + 1)
        return pixels.clip(0, length - 1), 1 - np.abs(pixels - centres[:, None]) / bin_size

    (rows, down), (columns, across) = triangles(y, planes.shape[0]), triangles(x, planes.shape[1])
    return np.einsum("ny,nx,nyxo->no", down, across, planes[rows[:, :, None], columns[:, None]])


def interpolated_histograms(
    planes: np.ndarray, bin_size: int, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """The same, interpolated bilinearly from a centred lattice about a third of a bin apart."""
    spacing = max(d for d in range(1, min(max(bin_size // 3, 2), 16) + 1) if bin_size % d == 0)

    def neighbours(at: np.ndarray, length: int) -> list[tuple[np.ndarray, np.ndarray]]:
        margin = (length - 1) % spacing / 2
        nodes, rest = np.divmod(np.clip(at, margin, length - 1 - margin) - margin, spacing)
        before = margin + spacing * nodes
        return [(before, 1 - rest / spacing), (before + spacing, rest / spacing)]

    terms = [
        (x_weight * y_weight)[:, None] * histograms(planes, bin_size, x_node, y_node)
        for x_node, x_weight in neighbours(x, planes.shape[1])
        for y_node, y_weight in neighbours(y, planes.shape[0])
    ]
    return np.sum(terms, axis=0)


def dominant_angle(planes: np.ndarray, bin_size: int, x: float, y: float) -> float:
    """The interpolated peak of the histogram under a triangle two bins wide."""
    u, v = (offsets.ravel() for offsets in np.meshgrid([-1, 0, 1], [-1, 0, 1]))
    bins = interpolated_histograms(planes, bin_size, x + bin_size * u, y + bin_size * v)
    central = 0.5 ** (abs(u) + abs(v)) @ bins
    peak = central.argmax()
    before, top, after = central[(peak + np.arange(-1, 2)) % 8]
    height = top + max(before, after) - 2 * min(before, after)
    return float((peak + ((after - before) / height if height else 0)) % 8 * np.pi / 4)


def patch_bins(
    planes: np.ndarray, bin_size: int, x: float, y: float, angle: float | None = None
) -> np.ndarray:
    """(4, 4, 8): the weighted histograms of the patch around (x, y), upright or turned."""
    u, v = (bin_size * offsets.ravel() for offsets in np.meshgrid(BIN_OFFSETS, BIN_OFFSETS))
    if angle is None:
        bins = histograms(planes, bin_size, x + u, y + v)
    else:
        cos, sin = np.cos(angle), np.sin(angle)
        xs, ys = x + cos * u - sin * v, y + sin * u + cos * v
        d = np.abs((np.arange(8)[:, None] - np.arange(8) - angle * 4 / np.pi + 4) % 8 - 4)
        spline = np.where(d < 0.5, 0.75 - d**2, 0.5 * np.maximum(0, 1.5 - d) ** 2)
        bins = interpolated_histograms(planes, bin_size, xs, ys) @ spline
    in_bin = np.arange(1 - bin_size, bin_size) / bin_size
    window = np.exp(-0.5 * ((BIN_OFFSETS[:, None] + in_bin) / 1.5) ** 2).mean(axis=1)
    return bins.reshape(4, 4, 8) * np.outer(window, window)[..., None]


def normalize(bins: np.ndarray, least_sum: float, root: bool) -> np.ndarray:
    """Unit length, clamped at 0.2, unit length again; zeros for a flat patch."""
    if bins.sum() < least_sum or not bins.any():
        return np.zeros(bins.size)
    clamped = np.minimum(bins.ravel() / np.linalg.norm(bins), 0.2)
    return np.sqrt(clamped / clamped.sum()) if root else clamped / np.linalg.norm(clamped)


def dense_sift(
    image: np.ndarray,
    bin_size: int,
    step: int,
    *,
    color: str = "grey",
    root: bool = False,
    contrast_threshold: float = 1e-4,
    smoothing: float = 1 / 6,
    rotation_invariant: bool = False,
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Descriptors, positions and, for turned patches, angles."""

    def centres(length: int) -> np.ndarray:
        corners = np.arange(0, length - 3 * bin_size, step)
        return corners + ((length - 1 - corners[-1]) / 2 if rotation_invariant else 1.5 * bin_size)

    height, width = image.shape[:2]
    channels = opponent_channels(image)[: 1 if color == "grey" else 3]
    planes = [orientation_planes(smooth(channel, smoothing * bin_size)) for channel in channels]
    least_sum = contrast_threshold * (3 * bin_size + 1) ** 2
    points = [(x, y) for y in centres(height) for x in centres(width)]
    descriptors, angles = [], []
    for x, y in points:
        angle = dominant_angle(planes[0], bin_size, x, y) if rotation_invariant else None
        parts = [patch_bins(channel, bin_size, x, y, angle) for channel in planes]
        if color == "opponent":
            parts[1:] = [part.reshape(2, 2, 2, 2, 8).sum(axis=(1, 3)) for part in parts[1:]]
        descriptor = np.concatenate([normalize(part, least_sum, root) for part in parts])
        descriptors.append(descriptor / (np.linalg.norm(descriptor) or 1))
        angles.append(angle)
    positions = (np.array(points) + 0.5) / (width, height)
    return np.array(descriptors), positions, np.array(angles) if rotation_invariant else None


def dense_color(image: np.ndarray, bin_size: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    """Descriptors and positions."""
    pixels = np.dstack(opponent_channels(image)) - (0.5, 0, 0)
    (height, width), side = image.shape[:2], 4 * bin_size
    ys, xs = (range(0, length - side + 1, step) for length in (height, width))
    corners = np.array([(x, y) for y in ys for x in xs])
    patches = np.array([pixels[y : y + side, x : x + side] for x, y in corners])
    bins = patches.reshape(-1, 4, bin_size, 4, bin_size, 3)
    parts = bins.mean(axis=(2, 4)), (bins.var(axis=(2, 4)) + 1e-5) ** 0.25 / 2
    varies = np.ptp(patches, axis=(1, 2)).any(axis=1, keepdims=True)
    return varies * np.concatenate(parts, axis=-1).reshape(-1, 96), (corners + side / 2) / (
        width,
        height,
    )
