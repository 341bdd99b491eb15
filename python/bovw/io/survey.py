"""What a data set holds, and what is wrong with it, found without training."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from bovw.io.images import as_image
from bovw.io.inputs import is_descriptor_file, read_descriptors
from bovw.progress import step
from bovw.runtime import parallel_map

# Small, so that a large JPEG is read to its end at an eighth of its size.
_TRIAL_SIDE = 16


def find_unreadable(paths: Sequence[str]) -> dict[str, str]:
    """The cause of failure for each file that cannot be decoded to its end."""
    with step("Checking files", len(paths)) as advance:

        def attempt(path: str) -> str | None:
            try:
                read_descriptors(path) if is_descriptor_file(path) else as_image(
                    path, max_side=_TRIAL_SIDE, grey=True
                )
            except OSError as error:
                return error.strerror or str(error)
            except ValueError as error:
                return str(error).removeprefix(f"cannot read {path}: ")
            finally:
                advance(1)
            return None

        causes = parallel_map(attempt, paths)
    return {path: cause for path, cause in zip(paths, causes, strict=True) if cause is not None}


def file_digest(path: str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def find_identical(paths: Sequence[str]) -> list[list[str]]:
    """The groups of readable files that have the same bytes, in the order of `paths`."""
    by_size = defaultdict(list)
    for index, path in enumerate(paths):
        if os.path.isfile(path) and os.access(path, os.R_OK):  # noqa: PTH113
            by_size[Path(path).stat().st_size].append(index)
    suspects = [
        paths[i] for i in sorted(i for same in by_size.values() if len(same) > 1 for i in same)
    ]
    by_digest = defaultdict(list)
    for path, digest in zip(suspects, parallel_map(file_digest, suspects), strict=True):
        by_digest[digest].append(path)
    return [group for group in by_digest.values() if len(group) > 1]
