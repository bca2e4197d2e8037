"""The files that `report` reads and writes: bad ones, users' text in them, and the page in a browser."""

import json
import math
import os
import shutil
from xml.etree import ElementTree

import pytest
from browser import Browser
from markdown_it import MarkdownIt
from report_harness import HOSTILE, Page, cost_report, everything, learner, report, timed, write_all


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(timed("a", 1))[:-30], "not valid JSON"),
        ("", "0.json"),
        (timed("a", 1, schema="accelbench.result/9"), "schema"),
        (timed("a", 1, started_at="yesterday"), "started_at"),
        (timed("a", 1, memory={"peak_bytes": -1}), "memory.peak_bytes"),
        (timed("a", 1, rates={"mfu": "high"}), "throughput.mfu"),
        (cost_report(schema="accelbench.cost/9"), "schema"),
        (cost_report(recommended="c"), "recommended"),
        (cost_report(offers=[]), "offers"),
        ({"schema": "accelbench.plan/1"}, "model"),
        ({"schema": "accelbench.plan/9"}, "schema"),
        ({"schema": "accelbench.probe/1"}, "none of the files"),
    ],
)
def test_a_bad_file_is_refused_by_cause(cli, content, cause):
    cli.write("report.html", "earlier")
    assert cause in cli.refusal("report", *write_all(cli, [content]))
    assert not (cli.folder / "report.html").exists() and (cli.folder / "report.html.bak1").read_text() == "earlier"


def test_files_and_outputs(cli):
    files = write_all(cli, [learner("a"), learner("b"), {"schema": "accelbench.probe/1"}])
    done = cli("report", "1.json", *files)
    assert done.stdout == "A learns the same as B.\n" and "left out 2.json" in done.stderr
    assert "2.json" in Page((cli.folder / "report.html").read_text()).text["top"]
    cli("report", *files, "--output", "r.md", "--title", "Q3")
    assert (cli.folder / "r.md").read_text().startswith("# Q3\n")
    assert "one or more files" in cli.refusal("report")
    assert "absent.json" in cli.refusal("report", "absent.json")
    assert "one of the inputs" in cli.refusal("report", *files, "--markdown", "./0.json")
    assert "not JSON" in cli.refusal("report", "--output", *files)
    assert "column" in cli.refusal("report", *files, "--column", "loss")
    assert cli.read("0.json") == learner("a")


def rendered(markdown):
    return Page("<section id=all>" + MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))


def tag_names(page):
    return [tag for tag, _ in page.tags]


def test_names_stay_text_in_html_and_markdown(cli):
    pages, documents = [], []
    for name in ("Plain", HOSTILE):
        pages.append(report(cli, everything(name), "--title", name, "--markdown", "r.md"))
        documents.append(rendered((cli.folder / "r.md").read_text()))
    assert tag_names(pages[0]) == tag_names(pages[1]) and tag_names(documents[0]) == tag_names(documents[1])
    assert pages[1].verdict.startswith("Choose " + HOSTILE) and HOSTILE in documents[1].text["all"]
    assert [HOSTILE, "$2,000", "above 50 million tokens", "never"] in documents[1].rows["all"]
    assert len(documents[1].rows["all"]) == sum(map(len, pages[1].rows.values()))


def test_a_name_that_is_not_utf8(cli):
    name = os.fsdecode(b"caf\xe9\x1b.json")
    cli("report", cli.write(name, timed("a", 1)).name)
    assert "caf\ufffd?.json" in (cli.folder / "report.html").read_text()


def test_names_stay_text_in_the_outputs_of_compare(cli):
    documents = []
    for name in ("Plain", HOSTILE):
        files = write_all(cli, [learner("a"), learner(name, environment={"driver": name})])
        cli("compare", *files, "--markdown", "c.md", "--junit", "c.xml")
        documents.append(rendered((cli.folder / "c.md").read_text()))
    assert tag_names(documents[0]) == tag_names(documents[1])
    assert ["environment.driver", "1", HOSTILE] in documents[1].rows["all"]
    cli("compare", *write_all(cli, [learner("a"), learner("www.example.test")]), "--markdown", "link.md")
    assert "www&#8203;.example" in (cli.folder / "link.md").read_text()
    assert HOSTILE in ElementTree.parse(cli.folder / "c.xml").findtext("testsuite/system-out")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program or program.startswith("/snap/"):
        pytest.skip("there is no chromium or google-chrome that can read the test's files")
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.mark.parametrize(
    ("width", "media", "scheme", "is_dark"),
    [(1200, "screen", "light", False), (360, "screen", "dark", True), (690, "print", "dark", False)],
)
def test_the_page_in_a_browser(cli, browser, width, media, scheme, is_dark):
    verdict = cli("report", *write_all(cli, everything(HOSTILE))).stdout.splitlines()[0]
    path = cli.folder / "report.html"
    browser.open(path, width, media, scheme)
    assert browser.value("document.querySelector('h1').textContent") == verdict
    assert browser.value("document.querySelectorAll('section').length") == 12
    assert browser.value("document.documentElement.scrollWidth") <= width
    assert min(browser.value("[...document.querySelectorAll('path')].map(p => p.getBoundingClientRect().width)")) > 150
    assert (browser.value("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)") == is_dark
    assert browser.complaints() == []
    requests = {sent["request"]["url"] for sent in browser.heard("Network.requestWillBeSent")}
    assert requests - {"data:,"} == {path.as_uri()}


def test_extreme_values_draw_without_complaint(cli, browser):
    wild = [1e308, -1e308, 0, 5e-324, math.nan, 1e99]
    contents = [learner("a", 0), learner("b"), learner("c", loss_trajectory=wild), learner("d", loss_trajectory=[None])]
    cli("report", *write_all(cli, [*contents, timed("a", 1e-300), timed("a", 1e300, execution={"batch_size": 2})]))
    browser.open(cli.folder / "report.html")
    assert browser.value("document.querySelectorAll('path').length") > 4 and browser.complaints() == []
    browser.open(cli.write("broken.html", '<svg><path d="Mnan nan"/></svg>'))
    assert browser.value("document.readyState") == "complete" and browser.complaints()
