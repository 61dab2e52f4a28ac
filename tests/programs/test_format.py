import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askdesk.programs import Action, Decision, GraphProgram, Program, ProgramError
from askdesk.programs.drawing import draw
from askdesk.programs.library import Library
from askdesk.programs.steps import as_label
from tests.needs import ROOT
from tests.programs.writing import fixed, write_line

GREET = """\
// @desc: Greet the user
CREATE
// Nodes declaration
(start:Control {id: "start"}),
(end:Control {id: "end"}),
(greet:Action {
  id: "greet",
  purpose: "Say hello",
  tool: "Speak",
  prompt: "Greet briefly"
}),
// Structure declaration
(start)-[:NEXT]->(greet),
(greet)-[:NEXT]->(end)"""
SAMPLES = sorted((ROOT / "askdesk/sample/programs").rglob("*.cypher"))


def speak(name, **more):
    return Action(**{"id": name, "purpose": "Say hello", "tool": "Speak", "prompt": "Greet briefly"} | more)


def test_a_program_built_in_python_is_the_reference_text(tmp_path):
    program = GraphProgram("hello", "Greet the user")
    program.add(speak("greet"))
    program.connect("start", "greet")
    program.connect("greet", "end")
    assert str(program.build()) == GREET
    assert GraphProgram.load(program.save(tmp_path)) == program != GraphProgram.from_cypher(GREET, "other")


def test_two_labels_may_lead_to_one_step():
    program = GraphProgram("main")
    program.add(Decision(id="d", purpose="", question="?"))
    program.connect("start", "d")
    program.connect("d", "end", "Fetch prices")
    program.connect("d", "end", "maybe")
    assert GraphProgram.from_cypher(str(program)).exits["d"] == {"FETCH_PRICES": "end", "MAYBE": "end"}


def test_the_dialect_with_no_ids_loads():
    program = GraphProgram.from_cypher("""
        CREATE
        (start:Control {name:"Start"}),
        (end:Control {name:"End"}),
        (is_sure:Decision {name:"Check", question:"Is it sure?"}),
        (dig:Program {name:"Dig deeper", program:"research"}),
        (start)-[:NEXT]->(is_sure), (is_sure)-[:YES]->(end), (is_sure)-[:MAYBE]->(dig), (is_sure)-[:NO]->(dig),
        (dig)-[:NEXT]->(end)""")
    assert program.steps["dig"] == Program(id="dig", purpose="Dig deeper", program="research")
    assert list(program.exits["is_sure"]) == ["YES", "MAYBE", "NO"]


def test_the_older_dialects_variables_load():
    program = GraphProgram.from_cypher("""CREATE (start)-[:NEXT]->
        (a:Action {name: "Say hello", tool: "Speak", prompt: "{who} {else} {{who}}", inputs: ["who"], output: "said"})
        -[:NEXT]->(end)""")
    assert program.steps["a"] == speak("a", prompt="{{who}} {else} {{who}}", var_in=["who"], var_out="said")


def test_a_choice_that_could_never_be_taken_is_a_fault(tmp_path):
    write_line(tmp_path, fixed("AskUser", "Your booking?", choices=["Change", "Cancel"]))
    with pytest.raises(ProgramError, match='step "s0" has the choice "Cancel", which would end the run'):
        Library.load(tmp_path).check([])


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ('prompt: "See https://example.com/a" // a comment', {"prompt": "See https://example.com/a"}),
        ("'prompt': 'It\\'s \"so\"', /* a\ncomment */", {"prompt": 'It\'s "so"'}),
        ('prompt: "a\\ \nb\\n\\x41\\ud83d\\ude00\nc"', {"prompt": "ab\nA😀\nc"}),
        ('prompt: "true", disable_inference: false', {"prompt": "true"}),
        ('prompt: "", disable_inference: "false", var_out: null', {"prompt": ""}),
        (
            'prompt: "", disable_inference: True, var_in: ["a",]',
            {"prompt": "", "disable_inference": True, "var_in": ["a"]},
        ),
    ],
)
def test_properties_are_json5(written, read):
    program = GraphProgram.from_cypher(GREET.replace('prompt: "Greet briefly"', written))
    assert program.steps["greet"] == speak("greet", **read)


def test_a_file_from_windows_is_the_same_program(tmp_path):
    path = tmp_path / "main.cypher"
    path.write_bytes(f"{GREET};\n".replace("\n", "\r\n").encode("utf-8-sig"))
    assert GraphProgram.load(path) == GraphProgram.from_cypher(GREET)
    path.write_bytes(GREET.encode("utf-16"))
    with pytest.raises(ProgramError, match="save it as UTF-8"):
        GraphProgram.load(path)


LOOP = '(a:Program {id: "a", purpose: "", program: "main"}), (a)-[:NEXT]->(a)'


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"Speak",', '"Speak"', 'line 10: expected "," or "}", but found \'prompt\''),
        ('"Greet briefly"', '"Greet briefly', 'line 10: the quote " that opens here is never closed'),
        ('"Speak"', "“Speak”", "line 9: expected .* use straight quotes"),
        ('"Speak"', "Speak", 'line 9: write Speak in quotes: "Speak"'),
        (":Action", ":Acton", r'line 6: there is no kind of step "Acton" \(did you mean "Action"'),
        ("prompt:", "promt:", r'line 6: Action "greet": promt is unknown \(did you mean "prompt"'),
        ('  tool: "Speak",\n', "", 'line 6: Action "greet": tool is missing'),
        ("purpose:", "tool:", "line 9: tool is given twice"),
        ("->(greet)", "->(gret)", r'line 13: there is no step "gret" \(did you mean "greet"'),
        ("->(greet)", "->(end)", 'line 6: step "greet" is unreachable'),
        ("->(end)", "->(greet)", 'line 6: step "greet" has no way to "end"'),
        ("->(end)", f"->(a),\n{LOOP}", 'line 15: step "a" has no way to "end"'),
        (",\n(greet)-[:NEXT]->(end)", "", 'line 6: step "greet" has no exit'),
        ("->(end)", "->(start)", 'line 14: nothing may enter "start"'),
        ("->(end)", "->(end), (greet)-[:NEXT]->(greet)", 'line 14: step "greet" has an exit already'),
        ("(start)-[:NEXT]", "(start)-[:GO]", "line 13: .* labelled NEXT, not GO"),
        ("Greet briefly", "{{ name", 'line 6: step "greet" has a faulty template'),
        ('{id: "end"}', '{id: "start"}', 'line 5: there is a step "start" already'),
        (GREET, "", 'line 1: expected "CREATE", but found the end of the file'),
    ],
)
def test_a_fault_names_its_line(old, new, fault):
    with pytest.raises(ProgramError, match=f"^main.cypher, {fault}"):
        GraphProgram.from_cypher(GREET.replace(old, new))


def test_a_missing_program_and_an_unknown_tool_name_their_step(tmp_path):
    call = '(greet:Program {id: "greet", purpose: "", program: "helo"})'
    (tmp_path / "main.cypher").write_text(re.sub(r"(?s)\(greet:Action.*?\)", call, GREET))
    (tmp_path / "hello.cypher").write_text(GREET.replace("Speak", "docsearh"))
    with pytest.raises(ProgramError, match=r'line 6: step "greet" calls a missing program.*did you mean "hello"'):
        Library.load(tmp_path)
    with pytest.raises(
        ProgramError, match=r'hello.cypher, line 6: .* unknown tool "docsearh" \(did you mean "docsearch'
    ):
        Library.load(tmp_path / "hello.cypher").check(["docsearch"])


def test_a_variable_that_will_be_empty_is_warned_of(tmp_path):
    (tmp_path / "main.cypher").write_text(GREET.replace('"Greet briefly"', '"{{ a }} {{ objective }}", var_in: ["b"]'))
    reads, takes = Library.load(tmp_path).check([])
    assert 'reads "a"' in reads and 'takes "b"' in takes


def test_a_drawing_has_every_edge_and_keeps_text_as_text(tmp_path):
    lines = draw(Library.load(ROOT / "askdesk/sample/programs/clarifying")).splitlines()
    assert lines[0] == "flowchart TD" and sum(" -->" in line for line in lines) == 8
    assert '    n6 -->|"CLARIFY"| n7' in lines and "  n2 -.-> n4" in lines
    (tmp_path / "main.cypher").write_text(GREET.replace("Say hello", '\\"] <b>`\\n%%'))
    assert '    n2["Speak: #34;#93; #60;b#62;#96; #37;#37;"]' in draw(Library.load(tmp_path))


def test_a_program_of_thousands_of_steps_loads():
    program, names = GraphProgram("main"), [f"s{number}" for number in range(3000)]
    for name in names:
        program.add(speak(name))
    for source, target in zip(["start", *names], [*names, "end"], strict=True):
        program.connect(source, target)
    assert GraphProgram.from_cypher(str(program)) == program


texts = st.text(max_size=12) | st.sampled_from(["// @desc: x", "/* */", "true", "\\", "\r\n", "`", "'\"", "CREATE"])
names = texts.filter(lambda it: it.strip() and it.isprintable())
prompts = texts.filter(lambda it: "{" not in it) | st.just("{{ a }} {% if b %}\n{% endif %}")
variables = st.sampled_from(["a", "b", "größe"])
optional = {"var_in": st.lists(variables, max_size=2), "disable_inference": st.booleans()}
more = {"var_out": st.none() | variables, "choices": st.lists(names, max_size=2)}
steps = (
    st.builds(Action, id=names, purpose=texts, tool=names, prompt=prompts, **optional, **more)
    | st.builds(Decision, id=names, purpose=texts, question=prompts, **optional)
    | st.builds(Program, id=names, purpose=texts, program=names)
).filter(lambda it: it.id not in ("start", "end"))
labels = st.lists(names, min_size=1, max_size=3, unique_by=as_label)


@st.composite
def programs(make):
    program = GraphProgram("main", make(texts))
    for step in make(st.lists(steps, unique_by=lambda it: it.id, max_size=5)):
        program.add(step)
    ids = make(st.permutations(list(program.steps)[2:]))
    for source, target in zip(["start", *ids], [*ids, "end"], strict=True):
        decides = isinstance(program.steps[source], Decision)
        first, *others = make(labels) if decides else ["NEXT"]
        program.connect(source, target, first)
        for label in others:
            program.connect(source, make(st.sampled_from([*ids, "end"])), label)
    return program.build()


@given(programs())
def test_the_round_trip_loses_nothing(program):
    read = GraphProgram.from_cypher(program.to_cypher())
    assert read == program and read.to_cypher() == program.to_cypher()


def gives_a_program_or_a_clear_error(text):
    try:
        program = GraphProgram.from_cypher(text)
    except ProgramError as error:
        assert re.match(r'main\.cypher, line \d+: \S|main: step "start" ', str(error))
    else:
        assert GraphProgram.from_cypher(str(program)) == program


@given(st.text() | st.text("CREATE (){}[]:,->\"'`\\/*\n"))
def test_any_text_is_read_or_refused(text):
    gives_a_program_or_a_clear_error(text)


PIECES = [
    *"(){}[]:,\"'`\\\n",
    "",
    "->",
    "null",
    "true",
    "name",
    "id",
    "self",
    "start",
    "{{",
    "{%",
    "[]",
    "\\u",
    "\\ud800",
]


@settings(max_examples=400)
@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(0, 2000), st.sampled_from(PIECES) | texts), max_size=3))
def test_any_damaged_program_is_read_or_refused(path, changes):
    tokens = re.findall(r"\w+|\s+|.", path.read_text(encoding="utf-8"))
    for place, piece in changes:
        tokens[place % len(tokens)] = piece
    gives_a_program_or_a_clear_error("".join(tokens))
