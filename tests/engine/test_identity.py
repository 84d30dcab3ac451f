"""Canonical JSON and the identities made from it. Expected texts are what JavaScript writes."""

import datetime
import enum
import hashlib
import json
import os
import random

import pytest

import agent_graph
from agent_graph import State
from agent_graph.formats.identity.canonical import canonical_json, stringify
from agent_graph.formats.identity.collation import collated, in_code_unit_order
from tests.support.command import start
from tests.support.providers import edit, graph, refused, terminal


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (
            [1.0, -0.0, 0.1, 1e21, 1e20, 1e-6, 1e-7],
            "[1,0,0.1,1e+21,100000000000000000000,0.000001,1e-7]",
        ),
        ([2**53 + 1, 10**400, 1.5e300, float("nan")], "[9007199254740992,null,1.5e+300,null]"),
        ({"b": 0, "10": 0, "9": 0, "01": 0}, '{"9":0,"10":0,"01":0,"b":0}'),
        (
            [0.0001, 0.00001, 123456789012345.6, 1e15 + 0.5],
            "[0.0001,0.00001,123456789012345.6,1000000000000000.5]",
        ),
        (
            {"aB": {"b": 1.0, "A": [2.0]}, "ab": None, "a_": 0},
            '{"a_":0,"ab":null,"aB":{"A":[2],"b":1}}',
        ),
        ({"4294967295": 0, "_": 0, "4294967294": 0}, '{"4294967294":0,"_":0,"4294967295":0}'),
        ('é\x7f\u2028"\\\n\x01', '"é\x7f\u2028\\"\\\\\\n\\u0001"'),
        ({"\ud800": ["\udc00", "\ud83d\ude00"]}, '{"\\ud800":["\\udc00","😀"]}'),
    ],
)
def test_canonical_json(value, text):
    assert canonical_json(value).decode() == text


@pytest.mark.parametrize(
    "ordered",
    [
        ["_", "-", ".", "1", "a", "A", "a_b", "a-b", "a1", "aB", "Ab", "b"],
        ["🫠", "😀", "$", "1", "a", "á", "Á", "ab", "äc", "z", "ω", "я", "中"],
        ["é_", "é-", "é.", "é@", "é#", "é`", "é^", "é+", "é~", "é$", "é1"],
        ["最新", "名称", "状态", "视频", "设计", "章节"],
        ["ー", "あ", "か", "カ", "ｶ", "が", "亜", "日本"],
        ["“", "”", "«"],
        ["\x7fa", "A", "a\tb", "a\nb", "a b", "a\x01b", "ac"],
        ["a" + "\u0f71" * 50_000 + end for end in "ab"],
    ],
)
def test_collation(ordered):
    assert collated(reversed(ordered)) == ordered


def test_ascii_is_ordered_as_icu_orders_it():
    rng = random.Random(0)
    texts = ["".join(map(chr, rng.choices(range(128), k=rng.randint(0, 3)))) for _ in range(5000)]
    assert collated([*texts, "中"]) == [*collated(texts), "中"]


@pytest.mark.parametrize("order", [1, -1])
def test_keys_that_differ_only_in_composition_keep_their_order(order):
    equal = ["a\u0301\u0316", "a\u0316\u0301", "á\u0316"][::order]
    assert collated(equal) == equal


@pytest.mark.parametrize("locale", ["zh_CN.UTF-8", "sv_SE.UTF-8"])
def test_the_order_does_not_follow_the_locale(report, locale):
    facts = {"名称": 1, "最新": 2, "z": 3, "ä": 4}
    arguments = "evaluate", "report", "--format", "json", "--facts", json.dumps(facts)
    printed, _ = start(*arguments, env=os.environ | {"LC_ALL": locale}).communicate()
    assert json.loads(printed)["revision"] == report.evaluate(State(facts)).revision


def test_code_unit_order_puts_astral_characters_before_the_top_of_the_plane():
    assert in_code_unit_order(["\uffff", "😀", "a", "B"]) == ["B", "a", "😀", "\uffff"]


def test_stringify_moves_only_array_indexes():
    assert stringify({"b": 1.0, "a": None, "2": 0}) == '{"2":0,"b":1,"a":null}'


def test_revision_and_route_id_follow_the_specified_digests(report):
    def sha(text):
        return hashlib.sha256(text.encode()).hexdigest()

    outcomes = {"report/draft": {"outcome": "partial", "recordedAt": "2026-01-31T09:30:00.000Z"}}
    evaluation = report.evaluate(State({"b": 1, "a": 2}, outcomes, ["y", "x", "y"]))
    revision = "sha256:" + sha(
        '{"authorities":["x","y"],"entry":"default","facts":{"a":2,"b":1},"graphId":"report",'
        f'"outcomes":{{"report/draft":"partial"}},"provider":"{report._program.digest}"}}'
    )
    route = sha(f'{{"callPath":[],"graph":"report","node":"draft","revision":"{revision}"}}')
    assert evaluation.revision == revision
    assert evaluation.primary_route.route_id == f"route:{route[:20]}"


@pytest.mark.parametrize(
    ("file", "old", "changes"),
    [("resources/outline.md", "NN", True), ("codes.yaml", "finished", False)],
)
def test_the_revision_covers_what_nodes_bring_in(weekly, report, file, old, changes):
    edit(weekly / file, old, "other")
    after = agent_graph.load().graph("report").evaluate()
    assert (after.revision != report.evaluate().revision) == changes


@pytest.mark.parametrize("facts", [{"a": datetime.date.min}, {1: 2}, {"a": {1, 2}}])
def test_facts_that_are_not_json_are_refused(provider, facts):
    with refused("state-invalid"):
        provider(graph([terminal()])).graph("main").evaluate(State(facts))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("other", ["a", "Z"])
def test_a_key_of_a_str_enum_is_its_text_whatever_came_before(order, other):
    Key = enum.StrEnum("Key", {"ONE": f"key{order}"})
    values = [
        {Key.ONE: Key.ONE, other: {Key.ONE: 1}},
        {str(Key.ONE): str(Key.ONE), other: {str(Key.ONE): 1}},
    ]
    assert len({canonical_json(value) for value in values[::order] * 2}) == 1
