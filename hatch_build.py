"""Puts the pinned release of Web Chat into the package, if npm is there. Otherwise the page uses the CDN."""

import base64
import gzip
import hashlib
import runpy
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WebChatHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        folder = Path(self.root, "askdesk", "channels", "webchat")
        pinned = runpy.run_path(str(folder / "bundle.py"))
        bundle = folder / "static" / "webchat.js"
        if bundle.exists() and _integrity(bundle.read_bytes()) == pinned["INTEGRITY"]:
            return
        for stale in bundle.parent.glob("webchat.js*"):
            stale.unlink()
        try:
            script, licence = _fetch(pinned["VERSION"])
        except (OSError, subprocess.SubprocessError, tarfile.TarError) as error:
            self.app.display_warning(f"The page will load Web Chat from Microsoft's CDN: npm gave none ({error})")
            return
        if _integrity(script) != pinned["INTEGRITY"]:
            raise RuntimeError(f"botframework-webchat {pinned['VERSION']} from npm does not have the pinned hash")
        bundle.with_suffix(".js.LICENSE.txt").write_bytes(licence)
        bundle.with_suffix(".js.gz").write_bytes(gzip.compress(script, mtime=0))  # aiohttp serves it in its place.
        bundle.write_bytes(script)


def _fetch(version: str) -> tuple[bytes, bytes]:
    if not (npm := shutil.which("npm")):
        raise FileNotFoundError("it is not on the path")
    with tempfile.TemporaryDirectory() as folder:
        command = [npm, "pack", "--silent", f"botframework-webchat@{version}"]
        subprocess.run(command, cwd=folder, check=True, timeout=300, capture_output=True)
        with tarfile.open(Path(folder, f"botframework-webchat-{version}.tgz")) as package:
            script, licence = (package.extractfile(f"package/dist/webchat.js{end}") for end in ("", ".LICENSE.txt"))
            return script.read(), licence.read()


def _integrity(content: bytes) -> str:
    return "sha384-" + base64.b64encode(hashlib.sha384(content).digest()).decode()
