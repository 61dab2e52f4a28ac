import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askdesk.programs.deciding import label_in
from askdesk.programs.templates import TemplateFault, Words, as_json, as_markdown, as_python, as_sql, render


def test_variables_conditions_and_loops():
    variables = {"city": Words.of("Oslo", {"answer": "Oslo"}, is_markdown=False), "prices": {"tent": 1200.5}}
    source = (
        "{{ city }} {{ city.answer|upper }}{{ missing.part }}{% for k, v in prices.items() %} {{ k }} {{ v|figure }}"
    )
    assert (
        render(source + "{% endfor %}{% if city == 'Oslo' %}!{% endif %}", variables, "de")
        == "Oslo OSLO tent 1.200,50!"
    )


@pytest.mark.parametrize(
    "source",
    [
        "{{ a.__class__.__mro__ }}",
        "{{ a|attr('__class__') }}",
        "{{ '{0.__class__}'.format(a) }}",
        "{{ a * 1000000000 }}",
        "{{ 9 ** 999999999 }}",
        "{{ '%999999999d' % 1 }}",
        "{{ a.ljust(999999999) }}",
        "{{ a|center(999999999) }}",
        "{{ range(9) }}",
        "{% include 'askdesk.toml' %}",
        "{% macro m() %}{{ m() }}{% endmacro %}",
        "{% for x in a %}{% for y in a %}{{ a }}{% endfor %}{% endfor %}",
        "{{ 1 / 0 }}",
        "{{ " + "(" * 500 + "1" + ")" * 500 + " }}",
    ],
    ids=lambda source: source[:30],
)
def test_the_sandbox_refuses(source):
    with pytest.raises(TemplateFault):
        render(source, {"a": "x" * 100}, "en")


def test_a_value_is_never_a_template_nor_markup():
    assert render("{{ a }}", {"a": "{{ 6 * 7 }}"}, "en") == "{{ 6 * 7 }}"
    written = render("**{{ a }}** https://example.com/?q={{ a }}", {"a": "[x](y) *z*"}, "en", as_markdown)
    assert written == r"**\[x](y) \*z\*** https://example.com/?q=%5Bx%5D%28y%29%20%2Az%2A"


values = st.text() | st.text("'\"\\-; {}\n")


@given(values, st.integers())
def test_values_in_json_stay_values(text, number):
    source = '{"a": "say \\"{{ text }}", "b": {{ text }}, "c": {{ number }}}'
    written = render(source, {"text": text, "number": number}, "en", as_json)
    assert json.loads(written) == {"a": f'say "{text}', "b": text, "c": number}


@given(values.filter(lambda it: not {"\\", "\0"} & set(it)), st.integers(-99, 99))
def test_values_in_sql_stay_values(text, number):
    source = "SELECT -- it's a comment\n /* it's */ {{ text }} AS \"it's\", 'it''s {{ text }}', 1-{{ number }}"
    with closing(sqlite3.connect(":memory:")) as database:
        row = database.execute(render(source, {"text": text, "number": number}, "en", as_sql)).fetchone()
    assert row == (text, f"it's {text}", 1 - number)


@pytest.mark.parametrize("source", ['SELECT "{{ a }}"', "SELECT 1 -- {{ a }}", "SELECT 1 /* {{ a }} */"])
def test_a_value_cannot_be_a_name_in_sql(source):
    with pytest.raises(TemplateFault):
        render(source, {"a": "x"}, "en", as_sql)


@pytest.mark.parametrize(
    ("reply", "locale", "number"),
    [
        ("EUR 1,200.50", "en", "1200.5"),
        ("1.200,50 €", "en", "1200.5"),
        ("1,200", "en", "1200"),
        ("1.200", "de", "1200"),
        ("12,5", "en", "12.5"),
        ("6 000", "nb", "6000"),
        ("-3.", "en", "-3"),
        ("−3", "sv", "-3"),
        ("-€5", "en", "-5"),
        ("EUR-500", "en", "500"),
        (".5", "en", "0.5"),
        ("kr.500", "nb", "500"),
        ("5k", "en", ""),
        ("2 at 400", "en", ""),
        ("1.2.3", "en", ""),
        ("a lot", "en", ""),
    ],
)
def test_a_number_is_read_as_people_write_it(reply, locale, number):
    assert render("{{ a|number }}", {"a": reply}, locale) == number


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("FETCH_PRICES", "FETCH_PRICES"),
        ("It is not a case for ANSWER.\n\n**Fetch prices**", "FETCH_PRICES"),
        ("It names a product. Decision: FETCH_PRICES.", "FETCH_PRICES"),
        ("ANSWER - no price is wanted", "ANSWER"),
        ("ANSWER\nas FETCH_PRICES is not needed", "ANSWER"),
        ("I would not ANSWER", None),
        ("Answer: maybe", None),
        ("", None),
    ],
)
def test_a_decision_is_one_of_the_labels_or_nothing(reply, label):
    assert label_in(reply, ["FETCH_PRICES", "ANSWER"]) == label


def test_a_key_comes_before_a_method_of_the_same_name():
    order = {"items": ["tent", "stove"], "update": "sent"}
    assert render("{{ order.items|join(', ') }}: {{ order.update }}", {"order": order}, "en") == "tent, stove: sent"


def test_what_a_list_filter_gives_is_written_as_a_list():
    source = "{{ a|map('upper') }} {{ a|reverse }} {{ b.keys() }}"
    assert render(source, {"a": ["x", "y"], "b": {"k": 1}}, "en") == '["X", "Y"] ["y", "x"] ["k"]'


def test_tojson_writes_the_items_of_a_list_filter():
    source = "{{ a|map('upper')|tojson }} {{ {'names': b.keys()}|tojson }}"
    assert render(source, {"a": ["x"], "b": {"k": 1}}, "en") == '["X"] {"names": ["k"]}'


def test_a_negative_number_stays_one_value_in_python():
    assert render("{{ a }} ** 2", {"a": -3}, "en", as_python) == "(-3) ** 2"


def test_tojson_does_not_encode_a_value_twice():
    source = '{"a": {{ a|tojson }}, "b": "{{ a|tojson }}", "c": {{ a|tojson ~ 1 }}}'
    assert json.loads(render(source, {"a": ["ø"]}, "en", as_json)) == {"a": ["ø"], "b": '["ø"]', "c": '["ø"]1'}
    assert render("{{ a|tojson }}", {"a": [None]}, "en", as_python) == "[None]"
