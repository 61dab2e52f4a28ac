"""askdesk, installed as users install it, serves from another folder.

Only askdesk is installed anew. Its dependencies are those of the environment that runs the tests.
"""

import os
import shutil
import subprocess
import sys
import sysconfig

import aiohttp
import pytest

from tests.needs import ROOT, missing
from tests.process import address, ask, serving


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    """A repository of the files as they are now, with nothing that git ignores."""
    if not (ROOT / ".git").exists():
        missing("a git checkout")
    clone = tmp_path / "clone"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "test"]):
        run(*git, *step, cwd=clone)
    return clone


@pytest.mark.skipif(sys.platform == "win32", reason="there, the command is a program and not a script")
@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_it_serves_the_sample_and_its_page(clone, tmp_path, source):
    package = f"git+{clone.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", clone)
        package = next((tmp_path / "dist").glob("*.whl"))
    target = tmp_path / "installed"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", target, package)
    assert not (target / "tests").exists()

    (tmp_path / "elsewhere").mkdir()
    # With -S, Python reads no .pth file, so the checkout cannot stand in for a file that the package lacks.
    command = [sys.executable, "-S", target / "bin/askdesk", "serve"]
    paths = f"{target}{os.pathsep}{sysconfig.get_path('purelib')}"
    async with serving(*command, folder=tmp_path / "elsewhere", PYTHONPATH=paths) as (_, line):
        assert "/leave.md" in await ask(line, "How many vacation days do I get?")
        assert "Nordics region sold" in await ask(line, "What did the Nordics sell in 2025?")
        async with aiohttp.ClientSession(raise_for_status=True) as http:
            page = await (await http.get(address(line))).text()
            await http.get(f"{address(line)}/chat.js")
            assert ('src="webchat.js' in page) == bool(shutil.which("npm"))
