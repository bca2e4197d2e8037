"""The Python that reads text, called directly, since each run of it through accelbench takes seconds."""

import csv
import io
import json

import pytest
import tokenizers
from accelbench_text import containers
from accelbench_text.rows import read_rows
from accelbench_text.stream import stream_tokens
from accelbench_worker import Refusal
from text_files import WORDS, sentence, turns
from token_files import lines

ROWS = [
    {"text": 'a "quoted" line,\nand; another é' + " long" * 30_000},
    {"prompt": "[1, 2]", "completion": ""},
    {"messages": turns("a", "b"), "tools": [{"name": "f"}]},
    {"prompt": turns("a"), "completion": turns("a", "b")[1:]},
]
KEYS = ["text", "prompt", "completion", "messages", "tools"]


def table(spell=json.dumps, **dialect):
    writer = csv.DictWriter(text := io.StringIO(), KEYS, **dialect)
    writer.writeheader()
    writer.writerows(
        {key: spell(cell) if isinstance(cell, list) else cell for key, cell in row.items()} for row in ROWS
    )
    return text.getvalue()


@pytest.fixture
def read(cli, monkeypatch):
    monkeypatch.setattr(containers, "PART_CHARACTERS", 997)
    return lambda name, content: [row.fields for row in read_rows(containers.DataFile(cli.write(name, content), name))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("clean.jsonl", lines(ROWS)),
        ("crlf.txt", lines(ROWS).replace("\n", "\r\n\r\n")),
        ("nulls.json", lines(dict.fromkeys(KEYS) | {"tools": float("nan")} | row for row in ROWS)),
        ("array.json", json.dumps(ROWS)),
        ("indented", json.dumps(ROWS, indent=2, ensure_ascii=False)),
        ("comma.csv", table()),
        ("semicolon.csv", "sep=;\n" + table(delimiter=";").replace("text", " Text ", 1) + ";;;;\n"),
        ("pandas.tsv", table(lambda cell: repr(cell).replace("}, {", "}\n {"), delimiter="\t")),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_every_form_gives_the_same_rows(read, name, text, encoding):
    assert read(name, text.encode(encoding)) == ROWS


def test_a_space_after_a_comma_is_text_unless_the_header_has_it(read):
    assert read("a.csv", "prompt,completion\na, b") == [{"prompt": "a", "completion": " b"}]
    assert read("a.csv", 'prompt, completion\na, "b"') == [{"prompt": "a", "completion": "b"}]


def test_sharegpts_rows_get_trls_roles(read):
    row = {"system": "s", "conversations": [{"from": "human", "value": "a"}, {"from": "gpt", "value": "b"}]}
    assert read("a.json", [row]) == [{"messages": [{"role": "system", "content": "s"}, *turns("a", "b")]}]


GOOD = '{"text": "a"}\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", GOOD + '\n{"text": "a', "line 3: it is not one JSON object"),
        ("a.jsonl", GOOD + "[1]", "line 2: a row must be a JSON object"),
        ("a.jsonl", GOOD + '{"question": "a", "prompt": "b", "completion": null}', "line 2: .* has question, prompt$"),
        ("a.jsonl", GOOD + '{"text": 7}', "line 2: text must be a string"),
        ("a.jsonl", (GOOD + '{"text": "é"}').encode("latin-1"), "line 2: it is not text in UTF-8"),
        ("a.jsonl", {"messages": []}, "line 1: messages must be a list of messages"),
        ("a.jsonl", {"messages": [{"role": "user"}]}, "message 1 of messages has no string as its content"),
        ("a.jsonl", {"messages": [{"role": "user", "content": [{"type": "image"}]}]}, "content that is not text"),
        ("a.jsonl", {"messages": [{"role": "assistant", "content": "a", "weight": 0}]}, "weighted loss"),
        ("a.jsonl", {"prompt": turns("a"), "completion": "b"}, "must both be strings"),
        ("a.jsonl", {"conversations": [{"from": "bob", "value": "a"}]}, "is from 'bob'"),
        ("a.jsonl", {"instruction": "a", "output": "b", "history": [["c", "d"]]}, "no place for history"),
        ("a.json", f"[{GOOD},\n{{}}]", "line 3, row 2: a row needs"),
        ("a.json", f"[{GOOD}{GOOD}]", "line 2: it is not a JSON array"),
        ("a.json", f"[{GOOD},", "it is not a JSON array"),
        ("a.json", f"[{GOOD}][{GOOD}]", "line 2: it is not a JSON array"),
        ("a.csv", 'prompt,completion\n"a\nb",c\nd,e,f\n', "line 4: it has 3 cells"),
        ("a.csv", 'text\na\n"b\nc\n', "line 3: its quotes"),
        ("a.csv", "question,answer\na,b\n", "no header names"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(read, name, content, message):
    with pytest.raises(Refusal, match=f"^{name}.*{message}"):
        read(name, content)


class SpaceFirst:
    """Like Llama 2's tokeniser, it puts a space before a text."""

    bos_token, eos_token_id = "<s>", 1

    def __init__(self):
        self.inner = tokenizers.SentencePieceBPETokenizer()
        self.inner.train_from_iterator([" ".join(WORDS) + ".\n"], special_tokens=["<s>", "</s>"], show_progress=False)

    def encode(self, text, add_special_tokens, verbose=False):
        return [0] * add_special_tokens + self.inner.encode(text).ids


@pytest.mark.parametrize("size", [1, 7, 100])
def test_a_text_in_parts_has_the_tokens_of_the_whole(size):
    tokeniser, text = SpaceFirst(), "".join(sentence(n) + ["\n", ".\n\n", "  "][n % 3] for n in range(40))
    parts = (text[at : at + size] for at in range(0, len(text), size))
    assert sum(stream_tokens(tokeniser, parts), []) == [*tokeniser.encode(text, True), 1]
