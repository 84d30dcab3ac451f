"""Reading and writing YAML, JSON and front matter."""

import random
import re

import pytest

from agent_graph.formats.files.document import parse_document, parse_front_matter
from agent_graph.formats.files.yaml_writer import yaml_text
from tests.support.logs import warnings_in
from tests.support.providers import refused


def read(text, name="f.yaml"):
    return parse_document(name, text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (
            "[on, no, 12:30, 2026-01-31, 1_000, 0b1]",
            ["on", "no", "12:30", "2026-01-31", "1_000", "0b1"],
        ),
        ("[010, 0o10, 0x1f, 1e3, .5, -1., ~, True]", [10, 8, 31, 1000.0, 0.5, -1.0, None, True]),
        (
            "{<<: {a: 1}, 1: x, true: y, 1.50: z}",
            {"<<": {"a": 1}, "1": "x", "true": "y", "1.5": "z"},
        ),
        ("a: &x [1]\nb: *x", {"a": [1], "b": [1]}),
        ("['1', !!str 2, !!int '3', ! 4]", ["1", "2", 3, "4"]),
        ("a: one\u2028two", {"a": "one\u2028two"}),
        ('"\\ud83d\\ude00"', "😀"),
        ("a: |\n  \tx", {"a": "\tx"}),
        ("", None),
    ],
)
def test_yaml_is_version_1_2(text, value):
    assert repr(read(text).value) == repr(value)


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("f.yaml", "a: 1\na: 2", "f.yaml:2:1"),
        ("f.yaml", "a: 1\n---\nb: 2", "f.yaml:2:1"),
        ("f.yaml", "a: &x [*x]", "f.yaml:1:8"),
        ("f.yaml", "a:\n\tb: 1", "f.yaml:2:1"),
        ("f.yaml", "é: \x00", "f.yaml:1:4"),
        ("f.yaml", b"a: 1\nb: caf\xe9", "f.yaml:2:7"),
        ("f.json", '{"a":\n [1, NaN]}', "f.json:2:6"),
        ("f.json", '{"a": 1,}', "f.json:1:"),
        ("f.yaml", '"\\UFFFFFFFF"', "f.yaml:1:"),
        ("f.json", "a: 1", "f.json:1:1"),
    ],
)
def test_what_cannot_be_parsed_is_pointed_at(name, text, place):
    with refused("parse-failed") as caught:
        read(text, name)
    assert caught.value.diagnostics[0].place.startswith(place)


@pytest.mark.parametrize("name", ["f.json", "f.yaml"])
def test_a_value_is_found_in_its_text(name):
    document = read('{"a": [1,\n  {"b": {},\n   "c": "x"}]}', name)
    assert document.fault("", "", ("a", 1, "c")).place == f"{name}:3:9"
    assert document.fault("", "", ("a", 1, "c"), on_key=True).place == f"{name}:3:4"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_people_save_them(encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    assert read(saved("a: |\n  é\n  中\nb: 1")).value == {"a": "é\n中\n", "b": 1}
    assert read(saved('{"a":\n"é"}'), "f.json").value == {"a": "é"}
    assert parse_front_matter("f.md", saved("---\nid: é\n---\nText"))[0].value == {"id": "é"}


@pytest.mark.parametrize(
    ("text", "code"),
    [("# Title", "missing"), ("---\nid: a", "invalid"), ("---\n- a\n---", "invalid")],
)
def test_bad_front_matter(text, code):
    with refused(f"frontmatter-{code}"):
        parse_front_matter("f.md", text.encode())


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("on", "on"),
        ("1.0", '"1.0"'),
        (">=20", '">=20"'),
        ("a: b", '"a: b"'),
        ('"a" b', "'\"a\" b'"),
        ("one\ntwo\n", "|\n  one\n  two"),
        ("one\n\ntwo", "|-\n  one\n\n  two"),
        (["a", {"b": []}], "\n  - a\n  - b: []"),
    ],
)
def test_yaml_is_written_as_npm_writes_it(value, text):
    assert yaml_text({"k": value}) == f"k: {text}\n".replace(": \n", ":\n")


def test_written_yaml_reads_back():
    rng, pieces = random.Random(0), [*"ab1 \n\n\t:#'\"-?\\é\x01\x85", "null", "---", "x" * 40]
    for _ in range(3000):
        key, text = ("".join(rng.choices(pieces, k=rng.randint(0, 6))) for _ in range(2))
        text = (
            text if text.strip() else ""
        )  # npm's writer, and so ours, loses spaces in blank lines
        value = {key: text, "list": [text, {key: [text]}]}
        assert read(yaml_text(value)).value == value


@pytest.mark.parametrize(
    ("name", "text", "place", "cause"),
    [
        ("f.yaml", "a:\n\tb: 1", "2:1", "indented with a tab"),
        ("f.yaml", "a:\n  b: 1\n  \tc: 2", "3:3", "indented with a tab"),
        ("f.yaml", "a: 1\r\n\t\r\nb: 2", "2:1", "blank line holds a tab"),
        ("f.yaml", "a: |\n  x\n\ty", "3:1", "indented with a tab"),
        ("f.yaml", "```yaml\na: 1\n```", "1:1", "Markdown fence"),
        ("f.yaml", "Here it is:\n\n```\na: 1\n```", "3:1", "Markdown fence"),
        ("f.yaml", "Here it is.\n\n```yaml\na: 1\n```", "3:1", "Markdown fence"),
        ("f.yaml", "~~~yaml\na: 1\n~~~", "1:1", "Markdown fence"),
        ("f.yaml", "a: 1\nb:\xa02\nc: 3", "2:3", "no-break space"),
        ("f.yaml", "a:\xa01\nb: 2", "1:3", "no-break space"),
        ("f.yaml", "a:\n  b: 1\n \u3000c: 2", "3:2", "ideographic space"),
        ("f.yaml", "a: 1\n\xa0\nb: 2", "2:1", "no-break space"),
        ("f.yaml", "a: 1\nb:2\n\nc: 3", "2:1", "colon and a space"),
        ("f.yaml", "a: 1\nb\uff1a2\nc: 3", "2:1", "ASCII colon"),
        ("f.yaml", "description: Use when: asked", "1:22", "whole value in quotes"),
        ("f.yaml", "description: Use for:\nb: 1", "1:21", "whole value in quotes"),
        ("f.yaml", "description: Use\n  when: asked", "2:7", "earlier line"),
        ("f.yaml", 'a: "C:\\Users"', "1:9", "single quotes"),
        ("f.yaml", "a: @me", "1:4", "needs quotes"),
        ("f.yaml", "a: 'x\nb: 1\n", "1:4", "never closed"),
        ("f.yaml", "a: [::1]", "1:5", "needs quotes"),
        ("f.yaml", "{\n\ta: 1,\n\ta: 2}", "3:2", "appears twice"),
        ("f.json", "", "1:1", "empty"),
        ("f.json", " \n", "1:1", "empty"),
        ("f.json", '{"a": 1,\n}', "1:8", "no comma after the last"),
        ("f.json", "[1, ]", "1:3", "no comma after the last"),
        ("f.json", '{"a": 1 // one\n}', "1:9", "no comments"),
        ("f.json", "/* a */ {}", "1:1", "no comments"),
        ("f.json", "Here:\n```json\n{}\n```", "2:1", "Markdown fence"),
        ("f.json", '{\n\xa0"a": 1}', "2:1", "no-break space"),
        ("f.json", "{'a': 1}", "1:2", "straight double quotes"),
        ("f.json", "{a: 1}", "1:2", "key needs double quotes"),
        ("f.json", '{"a": True}', "1:7", "lower case"),
        ("f.json", '{"a"\uff1a1}', "1:5", "full-width"),
        ("f.json", '{"a": [1', "1:9", "ends too soon"),
        ("f.json", "{}\n{}", "2:1", "in a list"),
    ],
)
def test_a_parse_error_names_its_cause(name, text, place, cause):
    with refused("parse-failed") as caught:
        read(text, name)
    [fault] = caught.value.diagnostics
    assert cause in fault.message
    assert fault.place == f"{name}:{place}"


@pytest.mark.parametrize(
    ("name", "text", "place", "problem"),
    [
        ("f.yaml", "digest: 12e4567", "1:9", "stored as null"),
        ("f.yaml", "a: [1, .nan, -.inf]", "1:8 and 1:14", "stored as null"),
        ("f.json", '{"digest":\n 12e4567}', "2:2", "stored as null"),
        ("f.yaml", "digest: 12345e6", "1:9", "read as a number"),
        ("f.yaml", "digest: 0123456", "1:9", "read as a number"),
        ("f.yaml", "a:\n\xa0\xa0b: 1", "2:1", "no-break space"),
        ("f.yaml", "a:\n\u3000b: 1", "2:1", "ideographic space"),
        ("f.yaml", "a:\n  b:\xa0secret", "2:3", "no-break space"),
        ("f.yaml", "a:\n  -\xa0secret", "2:3", "no-break space"),
        ("f.yaml", "a: true\xa0", "1:4", "no-break space"),
    ],
)
def test_what_is_probably_misread_gets_a_warning_without_its_value(
    caplog, name, text, place, problem
):
    read(text, name).source(())
    [warning] = warnings_in(caplog)
    assert (warning.source, warning.at) == (name, place)
    assert problem in warning.message
    assert not re.search("secret|[0-9]{5}|12e", warning.message)


def test_what_is_read_as_meant_gets_no_warning(caplog):
    read("[1e3, 010, 1234567, '12e4567', 88e0a, 10\xa0km, 'a:\xa0b', \"\xa0\", 状态]")
    assert warnings_in(caplog) == []
