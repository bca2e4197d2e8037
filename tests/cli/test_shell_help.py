"""The help, the reference, the completions, driven in their shells, and the man page."""

import re
import shlex
import shutil
import subprocess

import pytest
from command_checks import accelbench_options
from executable import ROOT
from reference import help_sections, reference


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def output(cli, *command):
    done = subprocess.run(command, cwd=cli.folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def bash(cli, line):
    words = re.split(" |(?==)|(?<==)(?=.)", f"accelbench {line}")
    script = f"""source .script; COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}
        _accelbench; printf '%s\\n' "${{COMPREPLY[@]}}" """
    return set(output(cli, "bash", "-c", script).splitlines()) - {""}


def fish(cli, line):
    offers = output(cli, "fish", "--no-config", "-c", f"source .script; complete -C 'accelbench {line}'")
    return {offer.split("\t")[0].split("=")[-1].rstrip("/") for offer in offers.splitlines()}


@pytest.fixture(params=[bash, pytest.param(fish, marks=needs("fish"))])
def complete(cli, request):
    """What the shell offers at the end of a line."""
    cli.write(".script", cli("completions", request.param.__name__).stdout)
    return lambda line: request.param(cli, line)


def commands(cli):
    return re.findall(r"^  (\w+)  ", cli("--help").stdout, re.M)


def test_the_reference_is_current():
    remedy = "run: scripts/python scripts/reference.py >docs/reference.md"
    assert (ROOT / "docs/reference.md").read_text() == reference(), remedy


def test_the_reference_names_every_option(cli):
    named = set(re.findall(r"`(--[\w-]+)`", (ROOT / "docs/reference.md").read_text()))
    helps = "".join(cli(command, "--help").stdout for command in commands(cli))
    assert named == set(re.findall(r"^  (--[\w-]+)", helps, re.MULTILINE))


def test_each_command_has_examples_of_its_own_options_and_narrow_help(cli):
    for command in commands(cli):
        text = cli(command, "--help").stdout
        assert cli(command, "--no-such-option", "-h").stdout == text
        assert "--quiet" in accelbench_options(command)
        for example, _ in help_sections(text)["Examples"]:
            assert example.startswith(f"accelbench {command} ")
            assert set(re.findall(r"--[\w-]+", example.partition(" -- ")[0])) <= accelbench_options(command)
        assert max(len(line) for line in text.splitlines() if not line.startswith("  accelbench")) <= 100


def test_help_leaves_out_what_a_command_only_tolerates(cli):
    assert not {"--lr", "--steps", "--checkpoint-dir"} & accelbench_options("plan")
    assert not {"--warmup", "--profile"} & accelbench_options("convergence")
    config = cli.write("job.json", {"lr": 1e-4, "steps": 5, "warmup": 2, "checkpoint-dir": "saved", "resume": True})
    assert cli.json("plan", "--accelerator", "h100", "--config", config)["fits"]


def test_commands_and_their_options_complete(cli, complete):
    assert complete("conv") == {"convergence"}
    assert complete("") >= set(commands(cli)) >= {"throughput", "man"}
    for command in ["throughput", "compare", "run"]:
        assert complete(f"{command} --") == accelbench_options(command)


def test_values_complete(cli, complete):
    cli.write("my run.json", "")
    (cli.folder / "my folder").mkdir()
    paths = {"my run.json", "my folder"}
    assert complete("plan --precision ") == {"bf16", "fp32", "bf16-pure", "fp8"}
    assert complete("plan --tune --precision=fp") == {"fp32", "fp8"}
    assert complete("plan --model ") >= {"tiny", "llama3.1-8b"} | paths
    assert complete("throughput --steps ") == complete("run --tags ") == set()
    assert complete("plan --model-size ") == {"7B", "13B", "70B"}
    assert complete("throughput --checkpoint-dir my") == {"my folder"}
    assert complete("compare --strict my") == complete("compare --window 3 a my") == paths
    assert complete("completions ") == {"bash", "zsh", "fish"}


@pytest.mark.parametrize("option", ["--kernels", "--attention", "--kv-heads", "--parallel", "--inject-fault"])
def test_the_choices_offered_are_those_taken(cli, option):
    cli.write(".script", cli("completions", "bash").stdout)
    taken = re.search(r"one of (.*?)\.", cli.refusal("plan", "--accelerator", "h100", option, "?"))[1]
    assert bash(cli, f"throughput {option} ") == set(taken.split(", "))


@needs("zsh")
def test_zsh_completes(cli):
    cli.write("_accelbench", cli("completions", "zsh").stdout)
    cli.write("unique.json", "")
    # Tab needs a terminal. Each line is completed and entered, and a function stands in for the program.
    script = r"""zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; accelbench() { echo $@ >>typed }'
        for line in 'conv' 'plan --prec\tbf16-' 'plan --model smol' 'plan --model uni' 'compare --strict uni'; do
          zpty -w shell "accelbench $(print $line)"$'\t'
        done
        zpty -w shell exit; zpty -r shell >/dev/null; cat typed"""
    assert output(cli, "zsh", "-f", "-c", script).splitlines() == [
        "convergence",
        "plan --precision=bf16-pure",
        "plan --model smollm2-135m",
        "plan --model unique.json",
        "compare --strict unique.json",
    ]


def test_an_unknown_shell_is_refused(cli):
    assert "bash, zsh, fish" in cli.refusal("completions", "tcsh")
    assert "bash, zsh, fish" in cli.refusal("completions")


def test_the_man_page_has_every_option_under_its_command(cli):
    page = cli("man", env={"SOURCE_DATE_EPOCH": "86400"}).stdout.replace("\\-", "-")
    assert page.startswith(".TH ACCELBENCH 1 1970-01-02 ")
    sections = dict(re.findall(r"^\.SS accelbench (\w+)\n(.*?)(?=^\.S[SH])", page, re.M | re.S))
    assert list(sections) == commands(cli)
    for command, text in sections.items():
        assert accelbench_options(command) - set(re.findall(r"--[\w-]+", text)) == set()


@needs("mandoc")
def test_the_man_page_is_well_formed(cli):
    assert output(cli, "mandoc", "-T", "lint", "-W", "warning", cli.write("accelbench.1", cli("man").stdout)) == ""
