"""Each kind of file gives the same result however it was saved, whatever its name, and in any locale."""

import json
import os
import re
import shlex

import pytest
from executable import ROOT
from file_harness import ACCENTED, FORMS, NOT_UTF8, make_comma_locale
from report_harness import LOSSES, cost_report, learner, timed
from suite_harness import column, script_entry

CONFIGS = ROOT / "configs"
REFERENCE = CONFIGS / "reference" / "convergence.json"
OFFERS = CONFIGS / "cost" / "offers.json"
PERF = "model,performance,metric,status\nm,1234.5,tokens_per_second,SUCCESS\n"
LINE = "echo performance: 1250.5 tokens_per_second"
CARD = {"name": "x1", "architecture": "gfx942", "memory_gib": 191.5, "bf16_tflops": 1307.4, "memory_tb_per_s": 5.3}
PASSED = {"schema": "accelbench.compare/1", "kind": "convergence", "verdict": "pass", "reason": "they agree"}


def command(*words):
    """Reads the file as a command's last argument."""
    return lambda cli, path, env: cli(*words, path, "--output", "-", env=env, errors="surrogateescape").stdout


def suite(cli, script, *options, env=None, **keys):
    """The figures of a suite of one script."""
    cli.write("models.json", [script_entry(cli, "m", script, **keys)])
    return json.dumps(cli.json("run", *options, env=env)["runs"][0]["figures"])


def baseline(cli, path, env):
    return suite(cli, LINE, "--baseline", path, env=env)


def multiple_results(cli, path, env):
    return suite(cli, 'cp "$GIVEN" r.csv', env={**env, "GIVEN": str(cli.folder / path)}, multiple_results="r.csv")


def text_of(content):
    return json.dumps(content, indent=1)


PLAN = ["plan", "--accelerator", "h100"]
LOG = "".join(f"step: {step}  loss: {loss}\n" for step, loss in enumerate(LOSSES, 1))
TABLE = "step,loss\n" + "".join(f"{step},{loss}\n" for step, loss in enumerate(LOSSES))
# Its extension, its text, and what reads it.
KINDS = {
    "options": ("json", text_of({"model": "llama2-7b", "lr": 0.0003}), command(*PLAN, "--config")),
    "model": ("json", (CONFIGS / "models" / "llama3.1-8b.json").read_text(), command(*PLAN, "--model")),
    "hardware": ("json", text_of({"accelerators": [CARD]}), command("plan", "--accelerator", "x1", "--hardware")),
    "convergence": ("json", REFERENCE.read_text(), command("compare", "--strict", REFERENCE)),
    "throughput": ("json", text_of(timed("a", 1000.5)), command("report")),
    "log": ("log", LOG, command("compare", "a.json")),
    "table": ("csv", TABLE, command("compare", "a.json")),
    "offers": ("json", OFFERS.read_text(), command("cost", "--config")),
    "verdict": ("json", text_of(PASSED), command("cost", "--config", OFFERS, "--convergence")),
    "cost report": ("json", text_of(cost_report()), command("report")),
    "entries": ("json", (CONFIGS / "suites" / "builtin.json").read_text(), command("discover", "--models")),
    "baseline": ("csv", PERF, baseline),
    "multiple_results": ("csv", PERF, multiple_results),
}


@pytest.fixture(scope="module")
def comma_locale(tmp_path_factory):
    return make_comma_locale(tmp_path_factory.mktemp("locale"))


@pytest.fixture(params=KINDS)
def read(request, cli):
    """Saves a kind's file as STEM/STEM.EXTENSION, and returns what its command makes of it, less that name."""
    extension, text, reader = KINDS[request.param]
    cli.write("a.json", learner("a"))

    def save_and_read(save=str.encode, stem="sample-1", extension=extension, env=None):
        (cli.folder / stem).mkdir(exist_ok=True)
        path = f"{stem}/{stem}.{extension}"
        cli.write(path, save(text))
        # JSON and HTML must be UTF-8, so a byte of a name that is not becomes U+FFFD.
        shown = re.escape(os.fsencode(stem).decode(errors="replace"))
        return re.sub(rf'{shown}(/|\.{extension})?|"generated_at": ".*"', "", reader(cli, path, env or {}))

    return save_and_read


def test_encodings_and_line_ends(read):
    assert {name: read(save) for name, save in FORMS.items()} == dict.fromkeys(FORMS, read())


def test_names(read):
    assert [read(stem=ACCENTED), read(stem=NOT_UTF8), read(extension="TXT")] == [read()] * 3


def test_a_decimal_comma_locale(read, comma_locale):
    assert read(env=comma_locale) == read()


def test_a_scripts_decimal_comma_is_not_taken_for_another_number(cli, comma_locale):
    cli.write("models.json", [script_entry(cli, "m", "printf 'performance: %.1f rate' 1234")])
    assert "only 'performance: 1234,0 rate'" in cli("run", env=comma_locale, exits=3).stderr
    assert column(cli, "performance") == [""]


@pytest.mark.parametrize("form", FORMS)
def test_rows_join_a_table_that_was_saved_again(cli, form):
    cli.write("perf.csv", FORMS[form](PERF))
    suite(cli, LINE)
    assert column(cli, "performance") == ["1234.5", "1250.5"]


@pytest.mark.parametrize("form", ["crlf", "bom"])
def test_a_performance_line(cli, form):
    given = cli.write("given", FORMS[form]("performance: 1250.5 tokens_per_second\n"))
    assert suite(cli, f"cat {shlex.quote(str(given))}") == suite(cli, LINE)


def test_the_letter_case_of_names(cli):
    names = {"accelerator": "mi300x", "model": "llama2-7b", "precision": "bf16-pure", "parallel": "fsdp"}
    names |= {"recompute": "full", "lora-targets": "q_proj", "batch-size": "max", "schedule": "cosine"}
    lower = cli.json("plan", "--devices", 8, "--lora-rank", 4, "--config", cli.write("a.json", names))
    upper = {key.upper(): value.upper() for key, value in names.items()}
    assert cli.json("plan", "--devices", 8, "--lora-rank", 4, "--config", cli.write("a.json", upper)) == lower


@pytest.mark.parametrize("reader", [baseline, multiple_results])
def test_the_letter_case_of_a_header(cli, reader):
    header, rows = PERF.split("\n", 1)
    lower = reader(cli, cli.write("given.csv", PERF), {})
    assert reader(cli, cli.write("given.csv", f"{header.upper()}\n{rows}"), {}) == lower


def test_a_header_in_capitals_still_tells_precisions_apart(cli):
    rows = "m,1250.5,tokens_per_second,bf16\nm,900,tokens_per_second,fp32\n"
    lower, upper = [
        suite(cli, LINE, "--baseline", cli.write("given.csv", header + rows), training_precision="bf16")
        for header in ("model,performance,metric,training_precision\n", "MODEL,PERFORMANCE,METRIC,TRAINING_PRECISION\n")
    ]
    assert upper == lower


def test_rows_join_a_header_in_capitals(cli):
    suite(cli, LINE)
    header, rows = (cli.folder / "perf.csv").read_text().split("\n", 1)
    cli.write("perf.csv", f"{header.upper()}\n{rows}")
    suite(cli, LINE)
    assert column(cli, "launcher") == ["accelbench"] * 2


def test_a_row_of_totals_is_not_a_step(cli):
    rows = "".join(f"1.7e9,{step},{loss}\n" for step, loss in enumerate(LOSSES))
    path = cli.write("a.csv", f"Wall time,Step,Value\n{rows}Total,4950,{sum(LOSSES)}\n")
    assert "line 102" in cli.refusal("compare", path, path)


def test_the_page_in_markdown_by_an_extension_in_capitals(cli):
    cli("report", cli.write("a.json", cost_report()), "--output", "R.MD")
    assert (cli.folder / "R.MD").read_text().startswith("# ")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["report", "a.json", "--output", "B.JSON"], "not JSON"),
        (["run", "--dry-run", "--output", "B.CSV"], "it writes JSON"),
        (["plan", "--model", "B.SAFETENSORS"], "is a weights file"),
    ],
)
def test_a_refusal_by_an_extension_in_capitals(cli, words, cause):
    for name in ("a.json", words[-1]):
        cli.write(name, cost_report())
    assert cause in cli.refusal(*words)


def test_a_script_with_an_extension_in_capitals(cli):
    cli.write("models.json", [{"name": "m", "scripts": cli.write("RUN.SH", LINE).name}])
    cli("run")
    assert column(cli, "performance") == ["1250.5"]


@pytest.mark.parametrize(
    "words",
    [["compare", "a.json", f"{NOT_UTF8}.json", "--markdown", "page"], ["run", "--tags", f"m:data={NOT_UTF8}"]],
)
def test_a_page_is_utf8_though_a_name_is_not(cli, words):
    for name in ("a", NOT_UTF8):
        cli.write(f"{name}.json", learner("a"))
    cli.write("models.json", [script_entry(cli, "m", LINE)])
    cli(*words, errors="replace")
    assert "caf\ufffd noir" in (cli.folder / ("perf.html" if "run" in words else "page")).read_text()
