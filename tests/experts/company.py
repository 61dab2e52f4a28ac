"""The sample company with an expert of every kind, for the scripted conversation and for a real model's."""

import re
import tomllib

from askdesk.sample import write_sample
from tests.fakes.web import KEY
from tests.needs import ROOT

_CASES = tomllib.loads((ROOT / "benchmarks" / "experts" / "conversation.toml").read_text(encoding="utf-8"))
CONVERSATION = [each["ask"] for each in _CASES["composing"][0]["turn"]]
GLOSSARY = {
    "training.md": """# Training

## CLP: the Crew Leader Programme

CLP, the Crew Leader Programme, is our course for new team leads. It takes six days, spread over one spring, and is held
in Oslo. Your manager signs you up by 15 January.
""",
    "chemicals.md": """# Chemicals in the workshop

## CLP: Classification, Labelling and Packaging

CLP is the EU regulation on the Classification, Labelling and Packaging of chemicals. Every glue and proofing spray in
the workshop must carry its hazard pictogram, and its safety data sheet hangs by the door.
""",
}
RATES = """
openapi: 3.0.3
info: {title: Exchange rates, version: "1"}
paths:
  /rates/{base}:
    get:
      operationId: getRates
      summary: Today's exchange rates from one currency to others
      parameters:
        - {name: base, in: path, required: true, schema: {type: string}, description: An ISO code such as EUR}
"""


def write_company(folder, *, search, wiki, rates, embeddings="local"):
    """Writes the sources, and returns a config that lacks only its model."""
    write_sample(folder)
    for name, text in GLOSSARY.items():
        (folder / "docs" / name).write_text(text, encoding="utf-8")
    (folder / "rates.yaml").write_text(RATES, encoding="utf-8")
    config = (folder / "askdesk.toml").read_text(encoding="utf-8")
    config = config.replace("Be brief and friendly.", "Be brief and friendly. Decline jokes about real people.")
    config = re.sub(r'(?m)^(\[bot\]|kind = "documents")$', rf'\1\nembeddings = "{embeddings}"', config)
    return f"""{config}
[experts.bing]
kind = "web"
provider = "brave"
base_url = "{search}"
api_key = "{KEY}"

[experts.wikipedia]
kind = "wikipedia"
url = "{wiki}/api.php"

[experts.chatgpt]
kind = "agent"

[experts.python]
kind = "python"

[experts.rates]
kind = "openapi"
spec = "rates.yaml"
base_url = "{rates}"
"""
