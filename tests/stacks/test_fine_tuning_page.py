"""docs/fine-tuning.md as it is written, with a very small model in the Hugging Face cache under the page's name."""

import re
import subprocess

from executable import ROOT
from pages import commands_of, lay_out_checkout
from text_files import turns
from tiny_task import pairs, save_base
from token_files import lines

COMMIT = "0" * 40


def test_it_leads_from_chats_to_a_verdict(cli):
    cached = cli.folder / "hub/models--HuggingFaceTB--SmolLM2-135M-Instruct"
    save_base(cached / "snapshots" / COMMIT)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(COMMIT)
    for name, count, seed in [("chat.jsonl", 2400, 0), ("test.jsonl", 80, 1)]:
        cli.write(name, lines({"messages": turns(*pair)} for pair in pairs(count, seed)))
    env = lay_out_checkout(cli.folder) | {"HF_HUB_CACHE": str(cli.folder / "hub"), "HF_HUB_OFFLINE": "1"}
    env |= {"CUDA_VISIBLE_DEVICES": ""}

    page = "\n".join(commands_of((ROOT / "docs/fine-tuning.md").read_text()))
    done = subprocess.run(["bash", "-euxc", page], cwd=cli.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert len(cli.read("convergence_results.json")["loss_trajectory"]) == 500
    assert len(cli.read("tuned.json")["loss_trajectory"]) == 600
    assert cli.read("tuned-scores.json")["scores"]["bleu"] > 90
    assert re.search(r"BLEU +pass", done.stdout, re.IGNORECASE) and re.search(
        r"Fingerprint +pass", done.stdout, re.IGNORECASE
    )
