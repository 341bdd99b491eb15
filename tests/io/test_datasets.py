from pathlib import Path

import pytest

from bovw import read_dataset
from bovw.io.datasets import find_inputs


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def relative(paths, root):
    return [Path(path).relative_to(root).as_posix() for path in paths]


def test_junk_is_no_class_and_no_image(tmp_path):
    images = ["007/B.JPG", "007/a.jpg", "007/more/c.npy", "é 猫 {x}/{d} 1.png"]
    junk = [".ipynb_checkpoints/a.jpg", "__MACOSX/007/a.jpg", "007/._a.jpg", ".DS_Store"]
    touch(tmp_path, *images, *junk, "007/Thumbs.db", "007/notes.txt", "notes.txt")
    data = read_dataset(tmp_path)
    assert relative(data.paths, tmp_path) == images
    assert data.labels.tolist() == ["007", "007", "007", "é 猫 {x}"]
    assert data.label_names == ["007", "é 猫 {x}"]
    assert len(data.skipped) == 7
    assert not data.multilabel
    assert find_inputs([tmp_path]) == data.paths


def test_links_are_followed_and_loops_end(tmp_path):
    touch(tmp_path, "data/cat/a.jpg", "elsewhere/b.jpg")
    root = tmp_path / "data"
    (root / "dog").symlink_to(tmp_path / "elsewhere")
    for link, target in [("cat/up", ".."), ("cat/here", "."), ("dog/back", root), ("all", ".")]:
        (root / link).symlink_to(target)
    (root / "cat/self").symlink_to("self")
    assert relative(read_dataset(root).paths, root) == ["cat/a.jpg", "dog/b.jpg"]
    assert relative(find_inputs(root), root) == ["cat/a.jpg", "dog/b.jpg"]


def test_a_class_folder_that_is_a_broken_link_is_not_lost_in_silence(tmp_path):
    touch(tmp_path, "cat/a.jpg", "dog/a.jpg")
    (tmp_path / "fox").symlink_to("unmounted/fox")
    with pytest.raises(FileNotFoundError, match="fox"):
        read_dataset(tmp_path)


def test_images_in_no_class_are_mentioned(tmp_path):
    touch(tmp_path, "cat/a.jpg", "cover.jpg")
    with pytest.warns(UserWarning, match=r"cover\.jpg"):
        assert len(read_dataset(tmp_path)) == 1


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "has no images"),
        (["a.jpg"], "no class folders"),
        (["cat/a.jpg", "dog/notes.txt"], "dog has no images"),
    ],
)
def test_a_folder_of_the_wrong_shape_is_explained(tmp_path, names, cause):
    touch(tmp_path, *names)
    with pytest.raises(ValueError, match=cause):
        read_dataset(tmp_path)


def test_a_subset_stays_aligned(tmp_path):
    touch(tmp_path, "a.jpg", "b.jpg", "c.jpg")
    (tmp_path / "t.csv").write_text("path,label,group\na.jpg,x,1\nb.jpg,y,2\nc.jpg,z,3\n")
    data = read_dataset(tmp_path / "t.csv")
    part = data.subset([2, 0])
    assert relative(part.paths, tmp_path) == ["c.jpg", "a.jpg"]
    assert (part.labels.tolist(), part.groups.tolist()) == (["z", "x"], ["3", "1"])
    assert data.subset(data.labels == "y").paths == data.paths[1:2]
    assert len(data.subset([])) == 0
