"""What a suite's files must not hold: secrets, paths and hosts on the page, and formulas."""

import csv
from xml.etree import ElementTree

from report_harness import Page, learner
from suite_harness import column, perf_rows, script_entry

GOOD = "echo performance: 12.5 rate"
ARGS = "--hf-token hf_HIDDEN_1 --password=HIDDEN2 --from https://me:HIDDEN_3_pw@example.test/m --max-tokens 5"
SHOWN = "--hf-token '***' '--password=***' --from 'https://***@example.test/m' --max-tokens 5"


def files_with(cli, text):
    files = [path for path in (cli.folder / "out").rglob("*") if path.is_file()]
    assert files
    return [path.name for path in files if text in path.name + path.read_text()]


def test_secrets_reach_the_script_and_nothing_else(cli):
    body = """echo "$@" $API_KEY $HF_TOKEN > ../../got
        printf %s ${API_KEY:0:7}; sleep 0.05; echo ${API_KEY:7} $2 $5 $HF_TOKEN
        printf 'model,performance,metric,note\\na,1,rate,%s\\n' $2 > r.csv"""
    keys = {"args": ARGS, "env_vars": {"API_KEY": "HIDDEN_4_key"}, "url": "https://HIDDEN5@example.test/r.git"}
    good = script_entry(cli, "good", body, multiple_results="r.csv", sweep={"secret": ["HIDDEN6", "HIDDEN7"]}, **keys)
    cli.write("models.json", [script_entry(cli, "bad", "echo denied: $2; exit 1", args=ARGS), good])
    printed = ""
    for words, exits in [("discover", 0), ("run --dry-run", 0), ("run --live-output", 3), ("run --resume", 3)]:
        folder = ["--output-dir", "out"] if "run" in words else []
        options = [*words.split(), *folder, "--tags", "all:auth-token=HIDDEN8", "--output", "-"]
        done = cli(*options, exits=exits, env={"HF_TOKEN": "HIDDEN_9_inherited"})
        printed += done.stdout + done.stderr
    assert "HIDDEN" not in printed and "denied: ***" in printed and printed.count("done earlier") == 2
    assert files_with(cli, "HIDDEN") == []
    assert (cli.folder / "got").read_text().count("HIDDEN") == 7
    rows = perf_rows(cli, "out/perf.csv")
    assert rows[0]["args"] == f"'{SHOWN} --auth-token '***'"
    assert [row["model"] for row in rows[1:3]] == ["good_secret-1_a", "good_secret-2_a"]


def test_an_error_quotes_no_secret(cli):
    cli.write("models.json", [script_entry(cli, "m", GOOD, args="--token HIDDEN 'open")])
    for command in ("run", "discover"):
        assert "--token *** 'open" in cli.refusal(command)


def test_a_stored_table_with_a_secret_still_matches_and_is_masked(cli):
    cli.write("models.json", [script_entry(cli, "m", GOOD, args=ARGS)])
    stored = f"model,performance,metric,status,args\nm,25,rate,SUCCESS,{ARGS.replace('_1', '_0')}\n"
    (cli.folder / "out").mkdir()
    cli.write("out/perf.csv", stored)
    options = ["run", "--output-dir", "out", "--baseline", cli.write("base.csv", stored)]
    assert cli.json(*options, exits=1)["runs"][0]["figures"][0]["baseline"] == 25
    assert files_with(cli, "HIDDEN") == ["perf.csv.bak1"]
    other = cli(*options, "--tags", "m:max-tokens=6", exits=2).stdout
    assert "NOT COMPARABLE" in other and "HIDDEN" not in other


def test_the_page_holds_no_whole_path_and_no_host(cli):
    args = ["--model", "/home/ann/my models/llama/", "--data=ann/sets/a.npy", "--hub", "org/Llama-3.1-8B"]
    sweep = {"eval": ["/home/ann/b.npy"]}
    cli.write("models.json", [script_entry(cli, "m", GOOD, args=args, sweep=sweep, data="s3://ann/c.bin")])
    cli("run")
    page = (cli.folder / "perf.html").read_text()
    assert "ann" not in page and "machine_name" not in page
    [row] = Page(page).rows["suite"]
    assert row[0].startswith("m_b.npy --model llama --data=a.npy --hub org/Llama-3.1-8B --eval b.npy · ")
    assert "data c.bin " in row[0]
    assert "/home/ann/my models/llama/" in column(cli, "args")[0]
    cli.write("perf.csv", "model,performance,metric,machine_name\nm,1,tok/s/gpu,node-7\n")
    cli("run")
    page = (cli.folder / "perf.html").read_text()
    assert "node-7" not in page and all(text in Page(page).text["suite"] for text in ("host 1", "host 2", "tok/s/gpu"))
    cli("run", "--hosts")
    assert "node-7" in Page((cli.folder / "perf.html").read_text()).text["suite"]


def test_a_scripts_formula_stays_text_in_every_table(cli):
    cli.write("models.json", [script_entry(cli, "m", "cp ../../given.csv r.csv", multiple_results="r.csv")])
    cli.write("given.csv", '@title\nmodel,performance,metric,=a\n=1+1,-2,rate,"+b,""c"""\n')
    cli("run")
    with (cli.folder / "m_results.csv").open() as file:
        title, header, row = csv.reader(file)
    assert (title[0], header[3], row) == ("'@title", "'=a", ["'=1+1", "-2", "rate", '\'+b,"c"'])
    assert (column(cli, "model"), column(cli, "'=a")) == (["m_=1+1"], ['\'+b,"c"'])
    malformed = cli.write("given.csv", "=1+1\n").read_text()
    assert "needs a header" in cli("run", exits=3).stdout
    assert (cli.folder / "scripts/s0/r.csv").read_text() == malformed and not (cli.folder / "m_results.csv").exists()


def test_junit_is_valid_whatever_a_file_is_called(cli):
    files = [cli.write(name, learner("a")).name for name in ("a.json", "b\ufffe\uffff.json")]
    cli.start("compare", *files, "--junit", "c.xml").communicate()
    assert "b\ufffd\ufffd.json" in "".join(ElementTree.parse(cli.folder / "c.xml").getroot().itertext())
