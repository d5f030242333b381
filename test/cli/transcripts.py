"""Reads, checks and rewrites the terminal sessions that the manual and the README show.

A session is an .EX block of a manual page, or a ```console block, that starts with "$ ". A command goes on over
lines that end with a backslash and through a here-document. The lines after it are its output.
"""

import re
import textwrap
from dataclasses import dataclass
from difflib import SequenceMatcher

WIDEST_OUTPUT = 92
ROFF_ESCAPES = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
STEP = re.compile(r"^\$ ((?:.*\\\n)*(?:.*<<'END'\n(?:.*\n)*?END|.*))\n((?:(?!\$ ).*\n)*)", re.M)
# An id, a count, a size, a share, a duration or a date, or the dash that stands for an unknown one.
NUMBER = re.compile(r"<?\d(?:[\d.,:T-]*\d)?(?:[dhms]\d+)*(?:[BKMGTdhms%](?![a-z]))?|(?<!\S)-(?!\S)")


@dataclass
class Step:
    command: str
    output: str


def to_roff(text):
    escaped = "".join(ROFF_ESCAPES.get(character, character) for character in text)
    return re.sub(r"^\.", r"\\&.", escaped, flags=re.M)


def from_roff(text):
    plain = {escape: character for character, escape in ROFF_ESCAPES.items()} | {r"\&": ""}
    return re.sub(r"\\(?:\(..|.)", lambda escape: plain[escape[0]], text)


def words_of(output):
    """Leaves out what differs from run to run: numbers, plurals after them, spacing and Slurm's passing reason."""
    output = re.sub(r"\s+\(NonZeroExitCode\)", "", output)
    return re.sub(r"(# [a-z]+)s\b", r"\1", " ".join(NUMBER.sub("#", output).split())).split()


def likeness(one, other):
    """The share of their words that two outputs have in common, from 0 to 1."""
    return SequenceMatcher(None, words_of(one), words_of(other), autojunk=False).ratio()


def folded(output):
    lines = []
    for line in output.splitlines():
        indent = " " * (len(line) - len(line.lstrip()) + 4)
        lines += textwrap.wrap(line, WIDEST_OUTPUT, subsequent_indent=indent, break_on_hyphens=False) or [""]
    return "".join(f"{line}\n" for line in lines)


class Document:
    def __init__(self, path):
        self.path = path
        is_markdown = path.suffix == ".md"
        opening, closing = ("```console", "```") if is_markdown else (r"\.EX", r"\.EE")
        self.session = re.compile(rf"(?<=^{opening}\n)\$ .*?(?=^{closing}$)", re.M | re.S)
        self.decode, self.encode = (str, str) if is_markdown else (from_roff, to_roff)
        self.sessions = [[Step(*parts) for parts in STEP.findall(self.decode(text))]
                         for text in self.session.findall(path.read_text())]
        self.steps = [step for session in self.sessions for step in session]

    def save(self):
        """Writes the steps, as they now are, over the sessions in the file."""
        texts = ("".join(f"$ {step.command}\n{folded(step.output)}" for step in session) for session in self.sessions)
        self.path.write_text(self.session.sub(lambda _: self.encode(next(texts)), self.path.read_text()))
