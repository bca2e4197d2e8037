"""Files as other systems save them, and places that cannot be written."""

import os
import resource
import subprocess
from contextlib import contextmanager

import pytest

FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16-le": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
}
ACCENTED = "Données d’été"
NOT_UTF8 = os.fsdecode(b"caf\xe9 noir")


def make_comma_locale(folder):
    """The variables that put a program in a German locale."""
    subprocess.run(["sh", "-c", "localedef -i de_DE -f UTF-8 ./de_DE.UTF-8"], cwd=folder, capture_output=True)
    if not (folder / "de_DE.UTF-8" / "LC_NUMERIC").exists():
        pytest.skip("localedef cannot make de_DE; it needs the package locales")
    variables = {"LOCPATH": str(folder), "LC_ALL": "de_DE.UTF-8"}
    assert subprocess.check_output(["locale", "decimal_point"], env={**os.environ, **variables}) == b",\n"
    return variables


def mounting(cli, before, after=":"):
    """A launcher that runs a command between two lines of shell, which may mount for it alone."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", cli.folder], capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    return [*unshare, "sh", "-c", f'{before} || exit 99; "$@"; status=$?; {after}; exit $status', "sh"]


def read_only(cli, folder):
    return mounting(cli, f"mount --bind -o ro {folder} {folder}")


def fill(folder):
    """A line of shell that fills the small disk."""
    return f"{{ head -c 1M /dev/zero >'{folder}/filler' 2>/dev/null || true; }}"


def small_disk(cli, folder, is_full=False):
    """Moves the folder to a disk of 512 KiB while the command runs."""
    before = f"mv {folder} real && mkdir {folder} && mount -t tmpfs -o size=512k none {folder} && cp -a real/. {folder}"
    after = f"rm -rf real {folder}/filler; cp -a {folder} real; umount {folder}; mv -T real {folder}"
    return mounting(cli, f"{before} && {fill(folder)}" if is_full else before, after)


def size_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@contextmanager
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        yield pipe


def contents(folder):
    """Every file under a folder, hidden ones too."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
