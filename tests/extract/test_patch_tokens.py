import json
import multiprocessing
import pickle
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from skimage import data

import bovw
from bovw.extract import patch_tokens
from bovw.io.images import as_image
from bovw.runtime import parallel_map, thread_count

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 8}


def save_network(folder, kind, **settings):
    import torch
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(0)
    network = AutoModel.from_config(AutoConfig.for_model(kind, image_size=32, **TINY, **settings))
    network.save_pretrained(folder)
    scaling = {"image_mean": [0.1, 0.2, 0.3], "image_std": [0.5, 0.6, 0.7]}
    (folder / "preprocessor_config.json").write_text(json.dumps(scaling))
    return network.eval()


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def last_layer(network, image, mean, deviation, **options):
    import torch

    pixels = torch.tensor((image - mean) / deviation, dtype=torch.float32).permute(2, 0, 1)
    with torch.no_grad():
        return network(pixels[None], **options).last_hidden_state[0].numpy()


@pytest.fixture
def tiny(tmp_path):
    save_network(tmp_path / "network", "dinov2")
    return bovw.PatchTokens(tmp_path / "network", size=(32, 32))


@needs_torch
def test_dinov2_gives_its_patch_tokens_on_a_grid():
    from transformers import AutoModel

    features = bovw.PatchTokens().extract(data.chelsea())
    expected = last_layer(
        AutoModel.from_pretrained("facebook/dinov2-small"),
        as_image(data.chelsea(), size=(224, 224)),
        mean=(0.485, 0.456, 0.406),
        deviation=(0.229, 0.224, 0.225),
    )
    assert features.descriptors.shape == (256, 384)
    np.testing.assert_allclose(features.descriptors, expected[1:], atol=2e-3)
    np.testing.assert_array_equal(features.positions[[0, 1, -1]] * 32, [[1, 1], [3, 1], [31, 31]])


@needs_torch
@pytest.mark.parametrize(
    ("kind", "settings", "options", "n_dropped"),
    [
        ("dinov2_with_registers", {"num_register_tokens": 4}, {}, 5),
        ("vit", {"intermediate_size": 16}, {"interpolate_pos_encoding": True}, 1),
    ],
)
def test_a_folder_gives_only_patch_tokens(tmp_path, rng, kind, settings, options, n_dropped):
    network = save_network(tmp_path, kind, **settings)
    image = rng.random((16, 40, 3), np.float32)
    features = bovw.PatchTokens(tmp_path, size=(40, 16)).extract(image)
    expected = last_layer(network, image, (0.1, 0.2, 0.3), (0.5, 0.6, 0.7), **options)
    np.testing.assert_allclose(features.descriptors, expected[n_dropped:], atol=1e-4)
    whole = bovw.PatchTokens(tmp_path, size=(40, 16)).last_layer(image)
    np.testing.assert_allclose(whole, expected, atol=1e-4)
    np.testing.assert_allclose(features.positions[[4, 5]], [[0.9, 0.25], [0.1, 0.75]])


@needs_torch
def test_threads_share_one_load_and_agree(tiny, rng, monkeypatch):
    loads, load = [], patch_tokens._load
    monkeypatch.setattr(patch_tokens, "_load", lambda *key: loads.append(key) or load(*key))
    images = list(rng.random((8, 20, 30)))
    with bovw.threads(4):
        together = parallel_map(tiny.extract, images)
    for image, features in zip(images, together, strict=True):
        np.testing.assert_allclose(features.descriptors, tiny.extract(image).descriptors, atol=1e-5)
    assert len(loads) == 1


@needs_torch
def test_torch_gets_the_threads_that_the_core_would_use(tiny):
    import torch

    image, seen, before = np.zeros((9, 9)), [], (torch.get_num_threads(), thread_count())
    hook = torch.nn.modules.module.register_module_forward_hook(
        lambda *_: seen.append(torch.get_num_threads())
    )
    with hook, bovw.threads(3):
        tiny.extract(image)
        alone = set(seen)
        seen.clear()
        parallel_map(tiny.extract, [image] * 9)
    assert (alone, set(seen)) == ({3}, {1})
    assert (torch.get_num_threads(), thread_count()) == before


@needs_torch
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_finishes(tiny, rng):
    image = rng.random((128, 128))
    tiny.set_params(size=(128, 128))
    with bovw.threads(2):
        bovw.DenseSIFT((4, 8)).extract(image)
        tiny.extract(image)
        child = multiprocessing.get_context("fork").Process(target=tiny.extract, args=[image])
        child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


@needs_torch
def test_a_network_without_patches_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "resnet"}')
    with pytest.raises(OSError, match="not a vision transformer"):
        bovw.PatchTokens(tmp_path).extract(np.zeros((9, 9)))


@needs_torch
def test_only_parameters_are_stored(tiny, tmp_path, rng):
    image = rng.random((20, 20))
    expected = tiny.extract(image).descriptors
    bovw.save(tiny, tmp_path / "tokens.bovw")
    assert len(pickle.dumps(tiny)) < 1000
    for copy in (pickle.loads(pickle.dumps(tiny)), bovw.load(tmp_path / "tokens.bovw")):
        np.testing.assert_array_equal(copy.extract(image).descriptors, expected)


@needs_torch
def test_a_new_model_parameter_loads_that_model(tiny, tmp_path):
    tiny.extract(np.zeros((9, 9)))
    with pytest.raises(FileNotFoundError, match="no such folder"):
        tiny.set_params(model=tmp_path / "absent").extract(np.zeros((9, 9)))


@needs_torch
def test_code_in_a_model_folder_is_not_run(tiny, tmp_path):
    (tiny.model / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    edit_config(
        tiny.model, model_type="own", auto_map={"AutoConfig": "own.A", "AutoModel": "own.B"}
    )
    with pytest.raises(OSError, match="custom code"):
        tiny.extract(np.zeros((9, 9)))
    assert not (tmp_path / "ran").exists()


@needs_torch
def test_missing_weights_are_not_made_up(tiny):
    edit_config(tiny.model, num_hidden_layers=2, out_features=None, out_indices=None)
    with pytest.raises(OSError, match=r"no weights for encoder\.layer\.1"):
        tiny.extract(np.zeros((9, 9)))


@needs_torch
def test_a_size_that_would_crop_is_refused(tiny):
    with pytest.raises(ValueError, match="multiples of 8"):
        tiny.set_params(size=(30, 32)).extract(np.zeros((9, 9)))


@needs_torch
@pytest.mark.parametrize("imports", ["torch, bovw._core", "bovw._core, torch"])
def test_torch_and_the_core_run_in_one_process(imports):
    script = f"""
import {imports}
sift = bovw._core.extract.DenseSift([4, 8], [4, 4], 128, 0.2, 0, False, False)
for _ in range(2):
    assert len(sift.source((torch.rand(200, 200) @ torch.rand(200, 200)).numpy())) == 47**2 + 44**2
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_without_torch_the_class_imports_and_use_names_the_extra():
    script = """
import sys, bovw, numpy
tokens = bovw.PatchTokens()
assert "torch" not in sys.modules
sys.modules["torch"] = None
tokens.extract(numpy.zeros((9, 9)))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr.splitlines()[-1].startswith("ImportError: PatchTokens needs PyTorch")
    assert '".[deep]"' in result.stderr


@pytest.mark.parametrize(
    "bad", [{"model": 3}, {"model": ""}, {"size": 224}, {"size": (0, 14)}, {"revision": 1}], ids=str
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        bovw.PatchTokens(**bad).check_params()


@needs_torch
def test_a_tensor_in_training_serves_wherever_an_array_does():
    import torch

    tensor = torch.linspace(0, 1, 40).reshape(20, 2).bfloat16().requires_grad_()
    array = tensor.detach().float().numpy()
    np.testing.assert_array_equal(bovw.Features(tensor, tensor).positions, array)
    codes = bovw.HardAssignment(tensor).fit_transform(tensor)
    np.testing.assert_array_equal(codes.toarray(), np.eye(20))
