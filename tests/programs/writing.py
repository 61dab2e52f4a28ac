"""Programs for tests."""

from itertools import pairwise

from askdesk.programs import Action, GraphProgram
from askdesk.programs.run import Taken
from tests.needs import ROOT

SAMPLES = ROOT / "askdesk/sample/programs"
PRICE_STEPS = ["call main", "decision FETCH_PRICES", "GetCryptoPrice", "Speak", "end main"]
CLARIFYING_STEPS = [
    *("call main", "call clarify_objective", "decision CLARIFY", "AskUser", "UpdateObjective"),
    *("end clarify_objective", "Speak", "end main"),
]
CLARIFYING = f"[experts.guide]\nkind = 'program'\npath = '{SAMPLES / 'clarifying'}'\n"
FLOW = '[experts.flow]\nkind = "program"\npath = "main.cypher"\n'


def fixed(tool, prompt, *var_in, **more):
    return inferred(tool, prompt, *var_in, disable_inference=True, **more)


def inferred(tool, prompt, *var_in, **more):
    return {"purpose": f"Use {tool}", "tool": tool, "prompt": prompt, "var_in": var_in} | more


def write_line(folder, *actions, name="main"):
    """A program of these actions, one after the other."""
    program, ids = GraphProgram(name, "A procedure"), [f"s{number}" for number in range(len(actions))]
    for step, action in zip(ids, actions, strict=True):
        program.add(Action(id=step, **action))
    for source, target in pairwise(["start", *ids, "end"]):
        program.connect(source, target)
    program.save(folder)


def write_price_lookup(folder):
    """The shipped price lookup on a function for coins, and its config."""
    text = (SAMPLES / "price_lookup/main.cypher").read_text(encoding="utf-8")
    text = text.replace("get_price", "GetCryptoPrice").replace("one of our products", "a coin")
    (folder / "main.cypher").write_text(text.replace("product", "coin"), encoding="utf-8")
    function = '''def price(coin: str):
    """Today's price of a coin, by its English name, such as "bitcoin"."""
    return {"usd": {"bitcoin": 61234, "ethereum": 2987}[coin.lower()]}
'''
    (folder / "coins.py").write_text(function, encoding="utf-8")
    return f'{FLOW}[experts.GetCryptoPrice]\nkind = "function"\ntarget = "coins.py:price"\n'


def taken(desk):
    return [each.entry.brief for each in desk.steps if isinstance(each, Taken)]
