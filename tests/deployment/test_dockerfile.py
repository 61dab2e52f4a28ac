"""No test builds the image. test_start.py runs its step that fetches the model, and serves with its variables."""

import tomllib

from tests.deployment.arm import Deployment
from tests.deployment.image import instructions, last
from tests.needs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_it_copies_all_that_the_package_is_built_from_and_the_builder_is_sent_nothing_else():
    copies = [rest.split() for keyword, rest in instructions() if keyword == "COPY" and "--from" not in rest]
    copied = {source for *sources, _ in copies for source in sources}
    package = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    building = {"pyproject.toml", "hatch_build.py", "requirements.txt", PROJECT["project"]["readme"]}
    assert copied == {*package, *building, "site"}

    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if line and line[0] != "#"]
    let_in = [rule for rule in rules if rule.startswith("!")]
    assert (rules[0], {rule[1:] for rule in let_in}) == ("*", copied | {"Dockerfile"})
    assert {"**/.env", "**/.askdesk"} <= set(rules[rules.index(let_in[-1]) :])  # The last rule that matches wins.


def test_its_extras_exist():
    [extras] = [rest.partition("=")[2] for _, rest in instructions() if rest.startswith("EXTRAS=")]
    assert set(extras.split(",")) <= PROJECT["project"]["optional-dependencies"].keys()


def test_it_runs_askdesk_as_the_first_process_not_as_root_on_the_templates_port():
    host = Deployment({"model": "chat", "imageTag": "1"}).one("containerApps")["properties"]
    assert int(last("EXPOSE")) == host["configuration"]["ingress"]["targetPort"]
    assert int(last("USER")) > 0
    assert last("ENTRYPOINT") == '["askdesk"]'  # Behind a shell, it would get no SIGTERM.
