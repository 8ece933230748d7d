"""What the program shows when stdout is a terminal."""

import os
import pty
import subprocess
import termios
from contextlib import suppress

import pytest
from conftest import PROGRAM


def shown(arguments, text, width=80):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, width))
    subprocess.run([PROGRAM, *arguments, "-q"], input=text.encode(), stdout=terminal, check=True)
    os.close(terminal)
    printed = b""
    # A terminal that nobody has open ends in an error.
    with suppress(OSError):
        while part := os.read(screen, 4096):
            printed += part
    os.close(screen)
    return printed.decode().splitlines()


def test_head_fits_the_width_and_names_the_columns_that_it_hides():
    text = "id,都市,remark,day\n1,東京都千代田区,a remark of some length,2024-01-31\n"
    lines = shown(["head"], text, width=40)
    assert lines[:3] == ["   id  都市", "int64  string", "    1  東京都千代田区"]
    assert max(map(len, lines)) <= 40
    assert "no room for remark (string), day (date);" in " ".join(line.strip() for line in lines)
    assert shown(["head"], text)[2].split()[-1] == "2024-01-31"


@pytest.mark.parametrize("arguments", [["head"], *(["import", f"--format={kind}"] for kind in ("csv", "tsv", "jsonl"))])
def test_no_control_character_reaches_the_terminal(arguments):
    printed = "".join(shown(arguments, "n,\x1b[31mname\n1,a\x1b[2J\x07\x9bz\n"))
    assert "[31mname" in printed and "[2J" in printed
    assert not set("\x1b\x07\x9b") & set(printed)
