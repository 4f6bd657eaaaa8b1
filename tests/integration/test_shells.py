"""The manual page through mandoc, and the completions through each shell."""

import os
import pty
import re
import select
import subprocess

import pytest

from support.installed import output_of
from support.runner import RELEASE_BINARY

# What is typed before Tab, and what it becomes.
COMPLETIONS = [
    ("sinter snap", "sinter snapshots"),
    ("sinter --catalog compact archive appr", "sinter --catalog compact archive approve"),
    ("sinter compact db.t --target", "sinter compact db.t --target-size"),
    ("sinter compact db.t --strategy z", "sinter compact db.t --strategy z-order"),
    ("sinter compact db.t --strategy=hil", "sinter compact db.t --strategy=hilbert"),
    ("sinter append db.t row", "sinter append db.t rows.csv"),
    ("sinter --config=row", "sinter --config=rows.csv"),
    ("sinter scan db.t --where row", "sinter scan db.t --where row"),
    ("sinter expire db.t --strat", "sinter expire db.t --strat"),
]
SHELLS = {
    "bash": (["bash", "--norc"], "source <(sinter completions bash)"),
    "zsh": (["zsh", "-f"], "autoload -U compinit; compinit -u -D; source <(sinter completions zsh)"),
    "fish": (["fish", "--no-config"], "sinter completions fish | source"),
}


def test_the_manual_page_is_well_formed_and_has_every_command_and_option(release_sinter, tmp_path):
    page = tmp_path / "sinter.1"
    page.write_text(release_sinter("manual").stdout)
    assert output_of("mandoc", "-Tlint", "-Wwarning", page) == ""
    text = re.sub(".\b", "", output_of("mandoc", "-Tascii", "-Owidth=900", page))
    common = text[: text.index("\nCOMMANDS")]
    for command in re.findall(r"^  (\w+(?: \w+)?)  ", release_sinter("--help").stdout, re.M):
        section = re.search(rf"^   sinter {command} .*?Example: ", text, re.M | re.DOTALL)[0]
        options = re.findall(
            r"--[a-z-]+", release_sinter(*command.split(), "--help").stdout.split("Example")[0]
        )
        assert [option for option in options if option not in common + section] == [], command


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_choices_and_files(shell, tmp_path):
    command, setup = SHELLS[shell]
    (tmp_path / "rows.csv").touch()
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)  # or fish reads every manual
    environment = {"HOME": str(tmp_path), "TERM": "xterm", "PATH": f"{RELEASE_BINARY.parent}:{os.defpath}"}
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(["setsid", "--ctty", *command], cwd=tmp_path, env=environment, **streams)

    def answer_to(keys: str) -> str:
        os.write(ours, keys.encode())
        seen = b""
        while not (found := re.search(rb"said:(sinter[^\r]*)\r\n", seen)):
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 4096)
        return found[1].decode()

    try:
        answer_to(f"{setup}; {'' if shell != 'zsh' else 'bindkey -e; '}printf 'said:%s\\n' sinter\n")
        for typed, completed in COMPLETIONS:
            assert answer_to(f"{typed}\t\x01echo 'said':\n") == completed
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
