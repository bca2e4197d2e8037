"""Small suites of shell scripts, and the tables that they leave."""

import csv
import time


def script_entry(cli, name, body, **keys):
    """Writes a script into a folder of its own, and returns its entry."""
    folder = cli.folder / "scripts" / f"s{len(list(cli.folder.glob('scripts/*')))}"
    folder.mkdir(parents=True)
    (folder / "run.sh").write_text(body)
    return {"name": name, "scripts": str(folder.relative_to(cli.folder)), **keys}


def perf_rows(cli, name="perf.csv"):
    with (cli.folder / name).open(newline="") as file:
        return list(csv.DictReader(file, strict=True))


def column(cli, name):
    return [row[name] for row in perf_rows(cli)]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
