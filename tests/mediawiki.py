"""A real MediaWiki from Debian's packages (.ci/install-mediawiki), on SQLite and PHP's own server."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.needs import free_port, missing, wait_for

HOME = Path("/usr/share/mediawiki")
FILLER = "".join(f"\n== Year {n} ==\n{'The committee met and kept its minutes. ' * 30}\n" for n in range(1950, 1960))
PAGES = {
    "Marie Curie": """'''Marie Curie''' (1867–1934) was a Polish and French physicist and chemist.<ref>A footnote.</ref>
She won the Nobel Prize in Physics in 1903 and the Nobel Prize in Chemistry in 1911.""",
    "Madame Curie": "#REDIRECT [[Marie Curie]]",
    "Nobel Prize in Physics": f"""The '''Nobel Prize in Physics''' has been awarded since 1901 by the Royal Swedish
Academy of Sciences.
{FILLER}
== Laureates ==
{{| class="wikitable"
! Year !! Laureates !! For
|-
| 1921 || Albert Einstein || the law of the photoelectric effect
|-
| 2023 || Pierre Agostini, Ferenc Krausz and Anne L'Huillier || methods that generate attosecond pulses of light
|}}""",
    "Airship": "#REDIRECT [[Deleted dirigible]]",
    "Helpdesk": "Dial 4444.",
    "Tromsø": "'''Tromsø''' is a city in northern Norway, known for its [[aurora]].",
}


@contextmanager
def mediawiki(folder):
    """Yields its address. It is api.php there with TextExtracts, bare/api.php without, and private/api.php locked."""
    if not HOME.exists() or not shutil.which("php"):
        missing("MediaWiki (.ci/install-mediawiki)")
    host = f"127.0.0.1:{free_port()}"
    config = folder / "LocalSettings.php"
    environment = os.environ | {"MW_CONFIG_FILE": str(config)}

    def maintain(script, *arguments):
        command = ["php", HOME / "maintenance" / script, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr

    database = ["--dbtype=sqlite", f"--dbpath={folder}", f"--confpath={folder}", "--pass=only-for-this-test"]
    maintain("install.php", *database, "--server=https://wiki.example", "--scriptpath=", "Wiki", "Admin")
    with config.open("a") as more:
        more.write("""
$wgPingback = false;
$variant = explode('/', $_SERVER['REQUEST_URI'] ?? '/')[1];
if ($variant !== 'bare') wfLoadExtension('TextExtracts');
if ($variant === 'private') $wgGroupPermissions['*']['read'] = false;
wfLoadExtension('Cite');
""")
    for title, text in PAGES.items():
        (folder / f"{title}.txt").write_text(text, encoding="utf-8")
    maintain("importTextFiles.php", *folder.glob("*.txt"))
    maintain("rebuildtextindex.php")
    (folder / "router.php").write_text(f"<?php chdir('{HOME}'); require '{HOME}/api.php';")
    command = ["php", "-d", "opcache.enable_cli=1", "-S", host, folder / "router.php"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(f"http://{host}/api.php?action=query&format=json", server)
            yield f"http://{host}"
        finally:
            server.kill()
