import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bovw import read_dataset
from bovw.io.output import write_csv

NAMES = ["a.jpg", "sub/é b.png", "{c}.jpg"]


@pytest.fixture
def read(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in NAMES:
        (tmp_path / name).touch()

    def read(text, **options):
        (tmp_path / "labels.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_dataset(tmp_path / "labels.csv", **options)

    return read


def filled(template):
    return template.format(*NAMES)


@pytest.mark.parametrize(
    "template",
    [
        "path,label\n{0},007\n{1},NA\n{2},1.10\n",
        "\ufeffPATH;Label\r\n{0};007\r\n{1};NA\r\n{2};1.10",
        "Class\tFile name\r007\t{0}\rNA\t{1}\r1.10\t{2}\r",
        "My photos, 3 of them\n\n,,\npath , label,,\n\n {0} , 007 ,,\n,,\n{1},NA\n{2},1.10\n\n",
        'sep=;\n"Bild";"Art"\n"{0}";"007"\n"{1}"; "NA"\n"{2}";"1.10"\n',
        "{0},007\n{1},NA\n{2},1.10\n",
        "My photos\n{0},007\n# a remark\n{1},NA\n{2},1.10\n",
        ",path,label,Notes\n0,{0},007,fine\n,path,label,Notes\n1,{1},NA\n2,{2},1.10\n",
        "path,label\n.\\A.JPG,007\nSub\\e\u0301 b.png,NA\n{2},1.10\n",
        "path,label\nC:\\me\\{0},007\nC:\\me\\sub\\é b.png,NA\nC:\\me\\{2},1.10\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, tmp_path, template):
    data = read(filled(template))
    assert data.paths == [str(tmp_path / name) for name in NAMES]
    assert data.labels.tolist() == ["007", "NA", "1.10"]
    assert data.label_names == ["007", "1.10", "NA"]
    assert data.groups is None


@pytest.mark.parametrize(
    "template",
    [
        'Filenames,labels\n{0},sea\n{1},"sea, desert"\n{2},"big trees,desert"\n',
        "path;label\n{0};sea\n{1};sea,desert\n{2};desert,big\xa0trees\n",
        "path,label\n{0},sea\n{1},sea;desert\n{2},desert|big trees\n",
        "path;label\n{0};['sea']\n{1};['sea', 'desert']\n{2};['desert', 'big trees']\n",
        "path,sea,big trees,desert\n{0},1,0,0\n{1},1,0,1\n{2},0,1,1\n",
        "id;path;sea;big trees;desert\n7;{0};TRUE;0,0;0\n8;{1};1;no;1.0\n9;{2};0;1E+00;1\n",
    ],
)
def test_all_shapes_of_multi_label_table_agree(read, template):
    data = read(filled(template))
    assert data.multilabel
    assert data.label_names == ["big trees", "desert", "sea"]
    assert data.labels.tolist() == [[0, 0, 1], [0, 1, 1], [1, 1, 0]]


def test_a_group_column_of_zeros_and_ones_is_no_label(read):
    data = read("path,Group,sea,sky\na.jpg,0,1,0\n{c}.jpg,1,1,1\n")
    assert (data.label_names, data.groups.tolist()) == (["sea", "sky"], ["0", "1"])


def test_a_class_name_may_hold_a_comma(read):
    data = read('path,label\na.jpg,"tench, Tinca tinca"\n{c}.jpg,goldfish\n')
    assert data.labels.tolist() == ["tench, Tinca tinca", "goldfish"]


def test_unused_columns_are_mentioned(read):
    with pytest.warns(UserWarning, match="not used: 'patient'"):
        assert read("path,label,patient\na.jpg,1,0\n").labels.tolist() == ["1"]


def test_imageclef_ground_truth(read, tmp_path):
    text = "a.jpg 0 1 1\n{c}.jpg 1 0 0 \n"
    with pytest.raises(ValueError, match=r"concepts\*\.txt with 3"):
        read(text)
    (tmp_path / "concepts_2011.txt").write_bytes(b"number\tname\r\n0\tSnow\r\n1\tDay\r\n2\tcalm")
    data = read(text)
    assert data.label_names == ["Day", "Snow", "calm"]
    assert data.labels.tolist() == [[1, 0, 1], [0, 1, 0]]


def test_files_in_another_folder(read, tmp_path):
    text = "path,label\né b.png,x\n"
    with pytest.raises(FileNotFoundError, match="--images"):
        read(text)
    assert read(text, images=tmp_path / "sub").paths == [str(tmp_path / NAMES[1])]


def test_a_missing_file_is_never_taken_for_its_namesake(read, tmp_path):
    text = "path,label\nC:\\me\\{c}.jpg,x\nC:\\me\\sub\\a.jpg,y\n"
    with pytest.raises(FileNotFoundError, match="row 3"):
        read(text)
    assert read(text, keep_missing=True).paths[1] == str(tmp_path / "sub/a.jpg")


def test_our_own_csv_reads_back(read):
    stream = io.StringIO()
    write_csv([("path", "label"), ("a.jpg", "+ve"), ("{c}.jpg", "'tis")], stream)
    assert read(stream.getvalue()).labels.tolist() == ["+ve", "'tis"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row with a file name"),
        ("path,label\n\na.jpg,x\ngone.jpg,y\n", r"row 4: there is no file .*gone\.jpg"),
        ("path,label\ngone,y\na.jpg,x\n", "row 2: there is no file"),
        ("path,label\n,y\na.jpg,x\n", "row 2: the file name is empty"),
        ("path,label\na.jpg,x\n{c}.jpg, \n", "row 3: the label is empty"),
        ("path,label,group\na.jpg,x\n", "row 2: the group is empty"),
        ("path\na.jpg\n", "one label column"),
        ("path,labels\na.jpg,sea,sky\n", "row 2: 3 cells"),
        ('path,label\na.jpg,"x\n{c}.jpg,y\n', "row 2: .*quote"),
        ("path,sea,sky\na.jpg,1,\n", "row 2: expected 0 or 1 under 'sky'"),
        ("path,sea,sea\na.jpg,1,0\n", "'sea' and 'sea'"),
        ("path,label\na.jpg,cat\n{c}.jpg,Cat\n", "'Cat' and 'cat'"),
        ("path,label\na.jpg,x\na.jpg,y\n", "row 3: .* other labels in row 2"),
        ("path,tags\na.jpg,sea\n{c}.jpg,sea sky\nsub/é b.png,sky\n", "row 3: .*one label or"),
        ("left,right,label\na.jpg,{c}.jpg,x\n", "several columns of file names"),
        ("path,label\na.jpg,x\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_faulty_or_ambiguous_table_is_refused_with_the_cause(read, text, cause):
    with pytest.raises((ValueError, FileNotFoundError), match=rf"labels\.csv.*{cause}"):
        read(text)


@given(
    st.lists(st.text("ab01é'\"#=.", max_size=6), min_size=3, max_size=3),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_labels_survive_any_dialect(read, labels, separator, quoting):
    labels = [f"x{label}x" for label in labels]
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, quoting=quoting)
    writer.writerows([("label", "path"), *zip(labels, NAMES, strict=True)])
    assert read(stream.getvalue()).labels.tolist() == labels


PIECES = [*NAMES, "path", "label", "labels", "group", "0", "1", "x", "[]", *',,,;\t \n\n\n"\0\\/#[']


@settings(max_examples=300)
@given(st.sampled_from(["", "path,labels\na.jpg,"]), st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_gives_a_dataset_or_names_the_table(read, recwarn, opening, pieces):
    try:
        outcome = read(opening + "".join(pieces))
    except (ValueError, OSError) as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert "labels.csv" in outcome
        assert "\n" not in outcome
    else:
        assert len(outcome.paths) == len(outcome.labels) > 0
