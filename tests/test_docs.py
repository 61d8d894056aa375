"""The README and docs/ are true.

A page's blocks run in order, in a folder that holds a copy of examples/:

- `python` and `sh` blocks must succeed. A `gpumatch serve` that ends a block keeps serving, on a free port.
- An `sh` block that starts with NOT_RUN only has its gpumatch options checked.
- A `json` block is part of what the block before it printed, and a `toml` block is a config for places.
- A block with a path after its language shows that file.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import click
import pytest

from benchmarks.service import started
from gpumatch.cli import gpumatch
from gpumatch.places.config import load_config

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
NOT_RUN = "# Not run by the tests"
PRELUDE = "set -eo pipefail; curl() { command curl --silent --show-error --fail-with-body --noproxy '*' \"$@\"; }\n"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


class Terminal(ExitStack):
    """Runs shell blocks, and stops their server when it closes."""

    port = None

    def run(self, block):
        script, _, catalog = block.partition("gpumatch serve --catalog ")
        if "curl" in script:
            assert self.port, "no block has started a server"
            script = script.replace("localhost:8000", f"127.0.0.1:{self.port}")
        done = subprocess.run(["bash", "-c", PRELUDE + script], capture_output=True, text=True)
        assert done.returncode == 0, f"{script}{done.stdout}{done.stderr}"
        assert "matched nothing" not in done.stderr
        if catalog:
            (catalog,) = catalog.split()
            self.port = self.enter_context(started(Path(catalog)))
        return done.stdout


def check_options(block):
    for line in re.findall(r"^gpumatch (.*)", block, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        command = gpumatch.commands[name]
        command.make_parser(click.Context(command)).parse_args(arguments)


def shortened(whole, like):
    return {key: shortened(whole[key], part) for key, part in like.items()} if isinstance(like, dict) else whole


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    printed = None
    with Terminal() as terminal:
        for language, path, block in re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE):
            if path:
                assert block == Path(path).read_text(encoding="utf-8")
            elif language == "sh" and NOT_RUN in block:
                check_options(block)
            elif language == "sh":
                printed = terminal.run(block)
            elif language == "python":
                exec(block, {})
            elif language == "json":
                assert shortened(json.loads(printed), json.loads(block)) == json.loads(block)
            elif language == "toml":
                load_config(tomllib.loads(block))
            else:
                assert language == "text"


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@each_page
def test_named_files_exist(page):
    paths = re.findall(r"`((?:benchmarks|examples|gpumatch|kernels|scripts|tests)/[\w./]*)`", PAGES[page])
    modules = re.findall(r"-m ((?:benchmarks|scripts)[\w.]*)", PAGES[page])
    paths += [module.replace(".", "/") for module in modules]
    assert [path for path in paths if not (ROOT / path).exists() and not (ROOT / f"{path}.py").exists()] == []


def test_the_manual_and_the_commands_have_the_same_options():
    commands = [*gpumatch.commands.values(), *gpumatch.commands["catalog"].commands.values()]
    options = {
        name
        for command in commands
        for option in command.get_params(click.Context(command))
        for name in option.secondary_opts or option.opts
        if name.startswith("--") and name != "--output"  # the manual writes -o
    }
    manual = "".join(PAGES.values())
    assert options - set(re.findall(r"--[\w-]+", manual)) == set()
    assert set(re.findall(r"`(--[\w-]+)", manual)) - options == set()
