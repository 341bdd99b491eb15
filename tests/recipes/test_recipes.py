import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

import bovw
from bovw.cli import run
from bovw.io.models import fingerprint
from bovw.recipes import list_recipes, parse_setting, read_recipe, recipe_table, recipe_text
from bovw.recipes.tables import ENCODER_KEYS

MANUAL = Path(__file__).parents[2] / "docs" / "recipes.md"


@pytest.fixture
def from_text(tmp_path):
    def build(text):
        path = tmp_path / "recipe.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return bovw.recipe(path)

    return build


def changed(name, *settings):
    return bovw.recipe(name, dict(map(parse_setting, settings)))


def test_spm_is_the_setting_of_weng_et_al():
    by_hand = bovw.ImageClassifier(
        bovw.Encoder(
            bovw.DenseSIFT(bin_sizes=(4,), steps=(6,), size=(256, 256)),
            bovw.SparseCoding(1024),
            bovw.Max(),
            bovw.SpatialPyramid((1, 2, 4)),
        ),
        bovw.KDA(),
    )
    assert fingerprint(bovw.recipe("spm")) == fingerprint(by_hand)


@pytest.mark.parametrize("name", list_recipes())
def test_every_recipe_can_be_written_back(name, from_text):
    model = bovw.recipe(name)
    assert fingerprint(from_text(recipe_text(model))) == fingerprint(model)
    assert list_recipes()[name].endswith(".")


@pytest.mark.parametrize("text", re.findall(r"```toml\n(.*?)```", MANUAL.read_text("utf-8"), re.S))
def test_the_manuals_recipes_build(text, from_text):
    model = from_text(text)
    assert recipe_table(from_text(recipe_text(model))) == recipe_table(model)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n\n\t"),
        lambda text: text.upper().replace("\n", "\r"),
        lambda text: text.replace("bin_sizes", "bin-sizes").replace('"Max"', "' max '"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_model(resave, from_text):
    assert fingerprint(from_text(resave(read_recipe("spm")))) == fingerprint(bovw.recipe("spm"))


@pytest.mark.parametrize(
    ("setting", "parameter", "value"),
    [
        ("coder.alpha=.2", "encoder__coder__alpha", 0.2),
        (" Coder.Alpha = 1e-1", "encoder__coder__alpha", 0.1),
        ("layout.levels=1,3", "encoder__layout__levels", (1, 3)),
        ("layout.levels=(1, (3, 1))", "encoder__layout__levels", (1, (3, 1))),
        ("layout=none", "encoder__layout", None),
        ("flip=True", "flip", True),
        ("encoder.output=csr", "encoder__output", "csr"),
        ("classifier.kernel=chi2_rbf", "classifier__kernel", "chi2_rbf"),
        ("coder.type=LcSA", "encoder__coder__vocabulary", 1024),
        ('coder.vocabulary={type="KMeans", n_words=9}', "encoder__coder__vocabulary__n_words", 9),
    ],
)
def test_settings(setting, parameter, value):
    assert changed("spm", setting).get_params()[parameter] == value


def test_settings_may_come_in_any_order():
    classifier = changed("spm", "classifier.C=10", "classifier=LinearSVC").classifier
    assert classifier.get_params() == LinearSVC(C=10).get_params()


def test_a_setting_reaches_only_the_channels_that_have_its_parameter():
    channels = bovw.recipe("default", {"coder.n_neighbors": 3, "extractor.root": False}).encoder
    assert [getattr(c.encoder.coder, "n_neighbors", None) for c in channels] == [
        None,
        3,
        None,
        None,
    ]
    assert [getattr(c.encoder.extractor, "root", None) for c in channels] == [*[False] * 3, None]
    with pytest.raises(ValueError, match=r"unknown key .*coder\.gamma"):
        bovw.recipe("default", {"coder.gamma": 1})


def test_accurate_starts_with_the_channels_of_default():
    default, accurate = (recipe_table(bovw.recipe(name)) for name in ("default", "accurate"))
    assert accurate["channels"][:4] == default["channels"]


def test_a_setting_reaches_every_channel_or_the_one_named():
    model = changed(
        "large-data", "channels.1.coder.alpha=0.1", "coder.alpha=0.2", "extractor.root=true"
    )
    assert [channel.encoder.coder.alpha for channel in model.encoder] == [0.2, 0.1]
    assert [channel.encoder.extractor.root for channel in model.encoder] == [True, True]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("coder.alpah=1", r"unknown key 'coder.alpah' \(did you mean 'alpha'\?\)"),
        ("codr.alpha=1", r"unknown key 'codr' \(did you mean 'coder'\?\)"),
        ("coder.alpha=-1", "coder.alpha.* must be a number"),
        ("coder.alpha=0,2", r"coder.alpha.* must be .*\(0, 2\)"),
        ("pooling=AxMim", r"pooling.type: unknown type 'AxMim' \(did you mean 'AxMin'\?\)"),
        ("classifier.kernel=liner", "classifier.kernel must be .* mean 'linear'"),
        ("coder.vocabulary.n_words=9", "coder.vocabulary is 1024, not a table"),
        ("coder=3", "coder must be a table"),
        ("type=KDA", "type must be one of ImageClassifier"),
        ("coder.alpha", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_names_its_key(setting, message):
    with pytest.raises(ValueError, match=message):
        changed("spm", setting)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("[coder]\nalpha = 0,3", r"not valid TOML: .*line 2"),
        ("[coder]\nalpha = 0.3", "coder.type is missing"),
        ("flip = true\nFLIP = false", "given twice"),
        ("flip = true".encode("utf-16"), "save it as UTF-8"),
        ("coder = 'os.system'", "unknown type 'os.system'"),
    ],
)
def test_a_bad_file_names_the_cause(content, message, from_text):
    with pytest.raises(ValueError, match=message):
        from_text(content)


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(ValueError, match="did you mean 'small-data'"):
        bovw.recipe("smalldata")


def test_words_come_from_a_file_beside_the_recipe_and_are_not_lost_silently(tmp_path, from_text):
    np.save(tmp_path / "words.npy", np.eye(3))
    model = from_text("[coder]\ntype = 'HardAssignment'\nvocabulary = 'words.npy'")
    np.testing.assert_array_equal(model.encoder.coder.vocabulary, np.eye(3))
    with pytest.raises(ValueError, match=r"coder\.vocabulary .*array of shape"):
        from_text(recipe_text(model))


KEYS = st.sampled_from(
    [*ENCODER_KEYS, "type", "channels", "classifier", "vocabulary", "levels", "0"]
)
VALUES = st.recursive(
    st.sampled_from([0, 4, 0.5, True, "none", "Max", "KDA", "LcSA", "Channel", "Encoder", "SVC"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@given(
    st.sampled_from(["spm", "large-data"]),
    st.dictionaries(st.lists(KEYS, min_size=1, max_size=3).map(".".join), VALUES, max_size=2),
)
def test_any_setting_gives_a_model_or_one_line(name, settings):
    try:
        outcome = type(bovw.recipe(name, settings)).__name__
    except ValueError as error:
        outcome = str(error)
    assert re.fullmatch(f"ImageClassifier|recipe {name}: .+", outcome)


def test_class_weights_keep_their_names_through_a_recipe(tmp_path):
    weights = {"Sea-Lion": 2.0, "a.b c": 0.5, "type": 3}
    model = bovw.recipe("spm", {"classifier": "SVC", "classifier.class_weight": weights})
    (tmp_path / "r.toml").write_text(recipe_text(model))
    assert bovw.recipe(tmp_path / "r.toml").classifier.class_weight == weights


@pytest.mark.parametrize("command", ["train", "tune"])
def test_the_settings_in_the_help_suit_the_default(command, capsys):
    run([command, "--help"])
    examples = re.findall(r"coder\.\w+=\d+(?:\.\d+)?", capsys.readouterr().out)
    assert examples
    for example in examples:
        bovw.recipe("default", dict([bovw.recipes.parse_setting(example)]))
