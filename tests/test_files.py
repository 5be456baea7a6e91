import pytest

from emorank.files import replacing
from emorank.tables import Table


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_folder_replaces_a_folder(tmp_path):
    for name in ("old", "new"):
        with replacing(tmp_path / "model") as scratch:
            scratch.mkdir()
            (scratch / name).touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model", "new"]


def test_users_text_stays_text_in_every_form_of_table():
    table = Table("t", ["name"], [["<b>a|b_c\\x\x1b[2J"]])
    assert "\x1b" not in table.text()
    assert "&lt;b&gt;" in table.html()
    assert r"\<b>a\|b" in table.markdown()
    assert r"b\_c\textbackslash{}x" in table.latex()
