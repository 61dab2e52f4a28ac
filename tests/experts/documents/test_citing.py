"""What users of similar products report about links, pages and languages."""

import pytest

from tests.experts.documents.desk import POLICIES, cited
from tests.fakes.model import call
from tests.needs import shared_data
from tests.search.files import lines, pdf

HOTEL = "What is the hotel limit?"
SITE = "https://intranet.example.com/docs"


async def test_each_source_gets_its_own_link_which_code_builds(desk, model):
    files = POLICIES | {"Zürich office/rates #2.pdf": pdf(lines("Welcome."), lines("The hotel limit is CHF 240."))}
    await desk.start(files, model=model, base_url=SITE)
    model.will(f"It depends [1][2]. See [the rates]({SITE}/rates.pdf).")
    done = await desk.ask(HOTEL)
    assert {each.passage.url for each in done.citations} == {
        f"{SITE}/travel.md",
        f"{SITE}/Z%C3%BCrich%20office/rates%20%232.pdf#page=2",
    }
    assert SITE not in done.text


async def test_the_page_that_holds_the_fact_is_cited(desk):
    facts = ["Trains are booked online.", "Taxis need a receipt.", "The hotel limit is EUR 160.", "Fly economy."]
    await desk.start({"travel.pdf": pdf(*map(lines, facts))})
    [citation] = (await desk.ask(HOTEL)).citations
    assert (citation.passage.page, citation.passage.text) == (3, facts[2])


@pytest.mark.parametrize("task", ["Summarise this:", "Translate into German:", "Please fix the grammar:\n"])
async def test_text_that_the_asker_supplied_is_neither_searched_for_nor_cited(desk, model, task):
    await desk.start(POLICIES, model=model)
    model.will("Done [1].")
    done = await desk.ask(f"{task} the hotel limit were too low for a night in Paris")
    assert "EUR 160" not in model.requests[0].text and not done.citations


async def test_a_request_to_summarise_a_policy_is_searched_for(desk):
    await desk.start(POLICIES)
    assert cited(await desk.ask("Summarise the hotel limit")) == ["travel.md"]


async def test_neighbouring_sections_are_not_mixed(desk):
    await desk.start({"t.md": "## Oslo\n\nThe limit is NOK 1,900.\n\n## Zurich\n\nThe limit is CHF 240."})
    done = await desk.ask("What is the limit in Zurich?")
    assert [each.passage.text for each in done.citations] == ["The limit is CHF 240."]


async def test_the_question_is_searched_as_asked_and_the_model_is_told_the_documents_language(desk, model):
    await desk.start({"urlaub.md": "Die Mitarbeiter haben Anspruch auf dreißig Urlaubstage im Jahr."}, model=model)
    model.will("Dreißig [1].", call("docs", query="Urlaubstage"), "Thirty [1].")
    assert cited(await desk.ask("Wie viele Urlaubstage habe ich?")) == ["urlaub.md"]
    assert cited(await desk.ask("How much holiday do I get?")) == ["urlaub.md"]
    assert "own language (German)" in str(model.requests[1].body["tools"])


async def test_the_models_own_search_says_when_nothing_fits(desk, model):
    await desk.start(POLICIES, model=model)
    model.will(call("docs", query="weather Dallas"), "I do not know.")
    await desk.ask("Will it rain?")
    assert "No passage fits" in model.requests[1].last


async def test_a_long_chat_and_a_bare_greeting_keep_the_rule_about_the_askers_language(desk, model):
    await desk.start(POLICIES | {"hi.md": "Hi! Say hi to new colleagues."}, model=model)
    model.always = "Gern."
    for question in [HOTEL] * 12 + ["Hi"]:
        done = await desk.follow_up(question)
    request = model.requests[-1]
    assert "language of the asker's latest question" in request.messages[0][1] and "Locale: en-US" in request.last
    assert "<briefing" not in request.last and done.model_calls == 1


async def test_real_pdfs_are_quoted_with_their_file_and_page(desk):
    await desk.start(path=str(shared_data("contoso/documents")), embeddings="local")
    for question, phrase, source, page in [
        ("How much can I expense with PerksPlus?", "1000", "PerksPlus.pdf", 3),
        ("How often are performance reviews?", "annually", "employee_handbook.pdf", 4),
        ("What is the deductible for Northwind Standard?", "2,000", "Northwind_Standard_Benefits_Details.pdf", None),
        ("Are hearing aids covered by Health Plus?", "hearing aid", "Northwind_Health_Plus_Benefits_Details.pdf", 30),
    ]:
        done = await desk.ask(question)
        first = done.citations[0].passage
        assert phrase in done.text and (first.source, first.page) == (source, page or first.page)
    done = await desk.ask("What is the weather in Dallas?")
    assert "not found" in done.text.lower() and not done.citations
