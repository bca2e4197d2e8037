"""Installing and packaging the build at hand, and using the copy from another folder. Nothing is rebuilt."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from executable import EXECUTABLE, ROOT
from harness import QUICK

BUILD = Path(EXECUTABLE).resolve().parent
FILES = [
    "bin/accelbench",
    "share/accelbench/configs/reference/convergence.json",
    "share/accelbench/configs/llama2-70b-16xh100.json",
    "share/bash-completion/completions/accelbench",
    "share/doc/accelbench/copyright",
    "share/doc/accelbench/docs/install.md",
    "share/fish/vendor_completions.d/accelbench.fish",
    "share/man/man1/accelbench.1",
    *(f"share/accelbench/schemas/{path.name}" for path in ROOT.glob("schemas/*")),
]


def run(*command, cwd=None, exits=0, **variables):
    env = {**os.environ, **variables}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == exits, f"{done.stdout}\n{done.stderr}"
    return done.stdout + done.stderr


def run_path(program):
    return re.search(r"\(RPATH\).*\[(.*)\]", run("readelf", "-d", program, LC_ALL="C"))[1].split(":")


def install(prefix, bundle, exits=0):
    # With a component named, the manifest of a real installation is left alone.
    command = ["cmake", "--install", BUILD, "--prefix", prefix, "--strip", "--component", "Unspecified"]
    return run(*command, exits=exits, ACCELBENCH_BUNDLE_LIBTORCH=bundle)


def check_tree(prefix):
    assert [name for name in FILES if not (prefix / name).is_file() or not (prefix / name).stat().st_size] == []
    assert len(list(prefix.glob("share/zsh/*/_accelbench"))) == 1
    assert run(prefix / "bin/accelbench", "--version", cwd="/") == run(EXECUTABLE, "--version")


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    """A copy with its own LibTorch, moved since it was installed."""
    if "cpu build" not in run(EXECUTABLE, "--version"):
        pytest.skip("only the cpu build's bundle is small enough to make here")
    folder = tmp_path_factory.mktemp("installed")
    install(folder / "first", "ON")
    yield (folder / "first").rename(folder / "déjà vu")
    shutil.rmtree(folder)


def test_a_bundle_needs_neither_the_checkout_nor_the_first_libtorch(bundled):
    check_tree(bundled)
    program = bundled / "bin/accelbench"
    assert all(folder.startswith("$ORIGIN/") for folder in run_path(program))
    loaded = dict(re.findall(r"(\S+) => (.*) \(0x", run("ldd", program, LD_LIBRARY_PATH="")))
    assert loaded["libtorch_cpu.so"].startswith(str(bundled))
    assert [path for path in loaded.values() if not path.startswith((str(bundled), "/lib", "/usr/lib"))] == []
    if (bundled / "lib/accelbench/torch").is_dir():
        assert list(bundled.glob("share/doc/accelbench/licenses/torch-*/LICENSE"))


def test_a_bundle_does_its_jobs_from_another_folder(bundled, tmp_path):
    def accelbench(*arguments, **options):
        return run(bundled / "bin/accelbench", *arguments, cwd=tmp_path, **options)

    configs = bundled / "share/accelbench/configs"
    assert "Tokens/s" in accelbench("throughput", *QUICK, "--steps", 2, "--warmup", 1)
    accelbench("convergence", *QUICK, "--steps", 3)
    accelbench("convergence", *QUICK, "--steps", 3, "--output", "again.json")
    accelbench("compare", "convergence_results.json", "again.json")
    reference = configs / "reference/convergence.json"
    assert "seq_len" in accelbench("compare", reference, "convergence_results.json", exits=2)

    recipe = ["--config", str(configs / "legacy-convergence.json"), "--model", "tiny", *QUICK, "--steps", "2"]
    (tmp_path / "models.json").write_text(json.dumps([{"name": "recipe", "workload": "convergence", "args": recipe}]))
    accelbench("run")
    assert "SUCCESS" in (tmp_path / "perf.csv").read_text()


def test_no_run_path_names_the_working_folder():
    assert all(folder.startswith(("/", "$ORIGIN/")) for folder in run_path(EXECUTABLE))


def test_a_bad_choice_of_bundling_is_refused(tmp_path):
    assert "use ON or OFF" in install(tmp_path, "maybe", exits=1)


def package(generator, folder):
    """With LibTorch left where it is, which makes it quick."""
    run(
        "cpack",
        "--config",
        BUILD / "CPackConfig.cmake",
        "-G",
        generator,
        "-B",
        folder,
        ACCELBENCH_BUNDLE_LIBTORCH="OFF",
    )
    (made,) = folder.glob("accelbench-*")
    return made


def test_the_archive_runs_where_it_is_unpacked(tmp_path):
    archive = package("TGZ", tmp_path)
    run("tar", "xf", archive, cwd=tmp_path)
    prefix = tmp_path / archive.name.removesuffix(".tar.gz")
    check_tree(prefix)
    assert not (prefix / "lib").exists()


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")
def test_the_deb_names_its_dependencies(tmp_path):
    deb = package("DEB", tmp_path)
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert "libc6 (>= " in depends and "libstdc++6 (>= " in depends
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    check_tree(tmp_path / "root/usr")
    assert (tmp_path / "root/usr/share/zsh/vendor-completions").is_dir()


@pytest.mark.parametrize("option", ["--prefix", "--packages"])
def test_a_destination_that_cannot_be_written_is_refused_before_the_set_up(tmp_path, option):
    (tmp_path / "file").touch()
    # The set-up would refuse this preset, so nothing is built even if the check is lost.
    said = run(ROOT / "scripts/install", option, "file/below", cwd=tmp_path, exits=2, ACCELBENCH_PRESET="none")
    assert f"{tmp_path}/file is not a folder" in said


def test_an_archive_of_the_sources_knows_its_commit(tmp_path):
    def embedded(source):
        script = source / "cmake/Embed.cmake"
        run("cmake", f"-DSOURCE_DIR={source}", f"-DOUTPUT={tmp_path}/out.cpp", "-DVERSION=1", "-P", script)
        return re.search(r'return \{"1", "(.*?)"', (tmp_path / "out.cpp").read_text())[1]

    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    run("git", "archive", "--prefix=source/", "-o", tmp_path / "source.tar", "HEAD", "cmake", "configs", cwd=ROOT)
    run("tar", "xf", "source.tar", cwd=tmp_path)
    assert embedded(tmp_path / "source") == run("git", "rev-parse", "HEAD", cwd=ROOT)[:12]
