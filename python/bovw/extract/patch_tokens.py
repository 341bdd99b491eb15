"""The patch tokens of a vision transformer, as local features."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property
from importlib import import_module
from inspect import signature
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from bovw.extract.features import Features, as_features
from bovw.io.images import as_image
from bovw.runtime import thread_count
from bovw.stage import Stage
from bovw.validation import check_integer

# Attention takes time in the square of the number of patches.
MAX_SIDE = 2048

_loading = Lock()


class PatchTokens(Stage):
    """One descriptor for each patch of a vision transformer's last layer. Needs the `deep` extra.

    The whole image is resized, never cropped, so a token's position is its patch's centre. Class
    and register tokens are dropped. The network is loaded on first use and runs on the CPU. A model
    file stores these parameters, not the weights.

    Parameters
    ----------
    model : str or path
        A name on the Hugging Face hub, or a folder with ``config.json``,
        ``preprocessor_config.json`` and safetensors weights. Code that comes with a model is never
        run.
    size : (width, height)
        The network's input in pixels; multiples of its patch size.
    revision : str, optional
        The hub's commit, tag or branch. A commit keeps a saved model on the same weights.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "facebook/dinov2-small",
        size: tuple[int, int] = (224, 224),
        revision: str | None = None,
    ) -> None:
        self.model = model
        self.size = size
        self.revision = revision

    def check_params(self) -> None:
        if not isinstance(self.model, str | os.PathLike) or not os.fspath(self.model):
            raise ValueError(f"model must be a hub name or a folder; got {self.model!r}")
        if not isinstance(self.size, tuple | list) or len(self.size) != 2:
            raise ValueError(f"size must be (width, height); got {self.size!r}")
        for side in self.size:
            check_integer("size", side, 1, MAX_SIDE)
        if not isinstance(self.revision, str | None):
            raise ValueError(f"revision must be a commit, tag or branch; got {self.revision!r}")

    def extract(self, item: Any) -> Features:
        """The features of one image: a path, a Pillow image or an array."""
        image = self._image(item)
        return as_features(self._network().token_grid(image))

    def last_layer(self, item: Any) -> np.ndarray:
        """All (n, D) tokens of one image: the class and register tokens, then the patches'."""
        image = self._image(item)
        return self._network().tokens(image)

    def _image(self, item: Any) -> np.ndarray:
        self.check_params()
        return as_image(item, size=self.size)

    def _network(self) -> "_Network":
        key = os.fspath(self.model), self.revision
        with _loading:
            if key not in self._networks:
                self._networks.clear()
                self._networks[key] = _Network(*key)
            return self._networks[key]

    @cached_property
    def _networks(self) -> dict[tuple[str, str | None], "_Network"]:
        """The network in use, under the parameters that named it, since those can be set anew."""
        return {}


class _Network:
    def __init__(self, name: str, revision: str | None) -> None:
        try:
            import_module("torch")
            import_module("transformers")
        except ImportError as error:
            raise ImportError(
                'PatchTokens needs PyTorch and transformers: run pip install ".[deep]" '
                "in bovw's source folder"
            ) from error
        self.name = name
        with _torch_threads(1):
            self.module, preprocessing = _load(name, revision)
        self.patch_size = self.module.config.patch_size
        self.mean, self.deviation = np.zeros(3, np.float32), np.ones(3, np.float32)
        if preprocessing.get("do_normalize", True):
            if not {"image_mean", "image_std"} <= preprocessing.keys():
                raise ValueError(f"the preprocessor of {name} lacks image_mean or image_std")
            self.mean[:] = preprocessing["image_mean"]
            self.deviation[:] = preprocessing["image_std"]
        # Some networks take another size than their own only when asked to.
        accepted = signature(self.module.forward).parameters
        self.options = dict.fromkeys({"interpolate_pos_encoding"} & accepted.keys(), True)

    def token_grid(self, image: np.ndarray) -> np.ndarray:
        """(rows, columns, D) tokens."""
        height, width = image.shape[:2]
        tokens = self.tokens(image)
        rows, columns = height // self.patch_size, width // self.patch_size
        if tokens.ndim != 2 or len(tokens) < rows * columns:
            raise ValueError(f"{self.name} does not give one token for each patch")
        return tokens[-rows * columns :].reshape(rows, columns, -1)

    def tokens(self, image: np.ndarray) -> np.ndarray:
        """The last layer, with the class and register tokens first."""
        height, width = image.shape[:2]
        if height % self.patch_size or width % self.patch_size:
            raise ValueError(
                f"size must be multiples of {self.patch_size}, the patch size of {self.name}; "
                f"got {(width, height)}"
            )
        pixels = ((np.atleast_3d(image) - self.mean) / self.deviation).transpose(2, 0, 1)
        if (n_threads := thread_count()) == 1:
            return self._last_layer(pixels, 1)
        # After a fork, OpenMP waits forever for a team that this thread had in the parent.
        # A new thread starts a new team.
        with ThreadPoolExecutor(1) as fresh:
            return fresh.submit(self._last_layer, pixels, n_threads).result()

    def _last_layer(self, pixels: np.ndarray, n_threads: int) -> np.ndarray:
        import torch

        with _torch_threads(n_threads), torch.inference_mode():
            output = self.module(torch.from_numpy(pixels[None].copy()), **self.options)
        return output.last_hidden_state[0].numpy()


def _load(name: str, revision: str | None) -> tuple[Any, dict[str, Any]]:
    from safetensors import SafetensorError
    from transformers import AutoConfig, AutoModel, ImageProcessingMixin

    folder = Path(name).expanduser()
    source = str(folder) if folder.is_dir() else name
    if not folder.is_dir() and (folder.is_absolute() or name.startswith(".")):
        raise FileNotFoundError(f"cannot load the network {name}: there is no such folder")
    try:
        with _quiet_transformers():
            config = AutoConfig.from_pretrained(source, revision=revision, trust_remote_code=False)
            has_patches = isinstance(getattr(config, "patch_size", None), int)
            if not (has_patches and hasattr(config, "num_attention_heads")):
                raise ValueError("it is not a vision transformer with square patches")
            module, report = AutoModel.from_pretrained(
                source,
                config=config,
                revision=revision,
                trust_remote_code=False,
                use_safetensors=True,
                attn_implementation="sdpa",  # a model's own choice may name code on the hub
                output_loading_info=True,
            )
            preprocessing, _ = ImageProcessingMixin.get_image_processor_dict(
                source, revision=revision
            )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise OSError(f"cannot load the network {name}: {' '.join(str(error).split())}") from error
    # transformers fills in missing weights at random. The pooler's are never used here.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise OSError(f"cannot load the network {name}: it has no weights for {missing[0]}")
    return module.float().eval(), preprocessing


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    from transformers import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@cache
def _openmp() -> ThreadpoolController:
    """Call this only once PyTorch is imported: it finds the libraries that are loaded."""
    return ThreadpoolController().select(user_api="openmp")


@contextmanager
def _torch_threads(n: int) -> Iterator[None]:
    """Give PyTorch `n` threads inside the block, and leave no setting changed.

    OpenMP's limit belongs to the calling thread, while ``torch.set_num_threads`` reaches others.
    """
    import torch

    with _openmp().limit(limits=n):
        # On a thread's first call, PyTorch overwrites the limit with its own default.
        torch.get_num_threads()
        _openmp().limit(limits=n)
        yield
