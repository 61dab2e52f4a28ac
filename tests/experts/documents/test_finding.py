import pytest

from askdesk.expert import Turn
from askdesk.markdown import unescape
from askdesk.search.sentences import tokens_in
from tests.experts.documents.desk import MEMBER, POLICIES, cited
from tests.needs import ROOT

HOTEL = "What is the hotel limit?"
OFFICES = {
    "offices.md": "# Offices\n\n## Oslo\n\n### Parking\n\nStaff park in the garage.\n\n### Lunch\n\nIt is at eleven."
    "\n\n## Zurich\n\n### Parking\n\nThere are no spaces.\n\n### Lunch\n\nIt is at noon."
}
HANDBOOKS = {
    f"handbook-{year}.md": f"# Handbook {year}\n\n## Vacation\n\nEmployees get {days} vacation days a year."
    for year, days in [(2023, 25), (2026, 30)]
}
LANGUAGES = {
    "de.md": ("Die Mitarbeiter erhalten dreißig Urlaubstage im Jahr.", "Wie viele Urlaubstage erhalte ich?"),
    "es.md": ("Los empleados tienen veintidós días de vacaciones.", "¿Cuántos dias de vacaciones tienen?"),
    "ru.md": ("Ежегодный отпуск составляет двадцать восемь дней.", "Сколько дней отпуска?"),
    "ar.md": ("الإجازة السنوية ثلاثون يوما لكل موظف.", "كم الإجازة السنوية؟"),
    "zh.md": ("员工每年享有十五天带薪年假。", "员工有多少天年假？"),
    "ja.md": ("出張の宿泊費は一泊一万円までです。", "宿泊費はいくらですか"),
    "ko.md": ("주차장은 건물 지하에 있습니다.", "주차장은 어디에 있습니까?"),
}


async def briefing(desk, question):
    return await desk.expert.brief(Turn(question, MEMBER))


async def test_meaning_finds_what_keywords_cannot(desk):
    await desk.start(POLICIES)
    assert await desk.found("annual holiday allowance") == []
    await desk.start(embeddings="local")
    assert (await desk.found("annual holiday allowance"))[0] == "leave.md"


@pytest.mark.parametrize("embeddings", ["none", "local"])
async def test_questions_are_answered_in_any_script(desk, embeddings):
    await desk.start({name: text for name, (text, _) in LANGUAGES.items()} | POLICIES, embeddings=embeddings)
    for name, (text, question) in LANGUAGES.items():
        done = await desk.ask(question)
        assert cited(done) == [name] and text in done.text
    assert (await desk.ask("达拉斯的天气怎么样？")).unanswered


async def test_a_word_is_found_at_the_start_of_a_compound(desk):
    await desk.start(POLICIES | {"reisen.md": "Die Übernachtungskosten werden bis zu 120 Euro erstattet."})
    assert cited(await desk.ask("Wird die Übernachtung erstattet?")) == ["reisen.md"]
    assert cited(await desk.ask("Wie hoch sind die Übernachtungskosten?")) == ["reisen.md"]


async def test_an_exact_code_or_name_beats_its_lookalikes(desk):
    parts = {f"{n}.md": f"Spare part XR-{n} fits the tent pole. Ask Ola Berg." for n in range(2000, 2060)}
    await desk.start(parts | {"2033.md": "XR-2033 is sold out. Ask Siv Bergh."}, embeddings="local")
    for query in ("XR-2033", "xr2033", "Which spare part is XR-2033?", "Siv Bergh"):
        assert (await desk.found(query))[0] == "2033.md"
    assert (await desk.ask("What is XR-9999?")).unanswered


async def test_slips_of_the_hand_are_forgiven(desk):
    await desk.start(POLICIES)
    assert cited(await desk.ask("reset pasword")) == ["it/password.txt"]
    assert cited(await desk.ask("hotellimit")) == ["travel.md"]


@pytest.mark.parametrize("others", [0, 3000])
async def test_the_relevance_bar_holds_on_three_files_as_on_thousands(desk, others):
    rows = "\n".join(f'{{"text": "Shelf {n} of the warehouse holds boxes."}}' for n in range(others))
    await desk.start(POLICIES | ({"stock.jsonl": rows} if others else {}))
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]
    for question in ("What is the weather in Dallas?", "What is the speed limit in Germany?"):
        done = await desk.ask(question)
        assert done.unanswered and not done.citations


async def test_the_owner_can_move_the_bar(desk):
    await desk.start(POLICIES, min_score=0)
    assert cited(await desk.ask("What is the speed limit in Germany?")) == ["travel.md"]


async def test_not_found_offers_the_contact(desk):
    await desk.start(POLICIES, contact="people@example.com")
    assert "people@example.com" in (await desk.ask("What is the weather in Dallas?")).text
    assert "people@example.com" not in (await desk.ask(HOTEL)).text


async def test_follow_ups_find_their_passages_and_a_new_subject_starts_afresh(desk):
    await desk.start(OFFICES | POLICIES)
    assert "garage" in (await desk.ask("Where is parking in Oslo?")).text
    assert "no spaces" in (await desk.follow_up("and in Zurich?")).text
    assert (await desk.follow_up("And in Tokyo?")).unanswered
    assert cited(await desk.follow_up(HOTEL)) == ["travel.md"]
    assert (await desk.follow_up("What is the weather in Dallas?")).unanswered


async def test_a_follow_up_never_gets_the_figure_of_the_place_asked_about_before(desk):
    limits = "# Travel\n\n## Oslo\n\nThe hotel limit is NOK 1,900.\n\n## Zurich\n\nThe hotel limit is CHF 240."
    await desk.start(POLICIES | {"travel.md": limits, "offices.md": "The Paris office is in Rue Cler."})
    await desk.ask("What is the hotel limit in Oslo?")
    assert "1,900" not in (await desk.follow_up("and in Paris?")).text
    await desk.ask("How many vacation days do employees get?")
    await desk.follow_up("And what is the hotel limit in Oslo?")
    answer = (await desk.follow_up("and in Zurich?")).text
    assert "CHF 240" in answer and "1,900" not in answer and "vacation" not in answer


async def test_a_follow_up_costs_no_extra_model_call(desk, model):
    await desk.start(OFFICES, model=model)
    model.will("In the garage [1].", "There are none [1].")
    await desk.ask("Where is parking in Oslo?")
    done = await desk.follow_up("and in Zurich?")
    assert (done.model_calls, done.citations[0].passage.heading) == (1, "Zurich > Parking")


async def test_each_of_two_questions_in_one_message_gets_its_passages(desk):
    await desk.start(POLICIES)
    both = await briefing(desk, "What is the hotel limit? How do I reset my password?")
    assert {each.source for each in both.passages} == {"travel.md", "it/password.txt"}
    one = await desk.ask("Which share of all sold tracks is rock music, and what is the hotel limit?")
    assert cited(one) == ["travel.md"]


async def test_rows_are_quoted_one_a_line_with_their_columns_names(desk):
    await desk.start({"t.md": "| City | Hotel limit |\n| --- | --- |\n| Oslo | 1,900 |\n| Zurich | 240 |"})
    rows = "> - City: Oslo; Hotel limit: 1,900\n> - City: Zurich; Hotel limit: 240 [1]"
    assert (await desk.ask(HOTEL)).text.endswith(rows)


async def test_neighbours_are_joined_and_the_briefing_keeps_to_its_budget(desk):
    rules = [f"Hotel rule {n} is that the limit holds for a night in a plain room." for n in range(300)]
    await desk.start({"rules.md": "\n\n".join(rules[:25])})
    [passage] = (await briefing(desk, HOTEL)).passages
    assert passage.text == "\n".join(rules[:25])
    for budget in (200, 700):
        await desk.start({"rules.md": "\n\n".join(rules)}, briefing_tokens=budget, top=50)
        assert budget / 2 < sum(tokens_in(each.text) for each in (await briefing(desk, HOTEL)).passages) <= budget


async def test_copies_are_dropped_and_do_not_crowd_out_the_rest(desk):
    copies = {f"copy{n}/travel.md": POLICIES["travel.md"] for n in range(25)}
    await desk.start(copies | {"paris.md": "In Paris, where rooms are dear, the hotel limit is EUR 210."})
    assert [each.text[-12:] for each in (await briefing(desk, HOTEL)).passages] == ["160 a night.", " is EUR 210."]


async def test_the_current_edition_is_quoted_and_the_older_one_is_pointed_out(desk):
    await desk.start(HANDBOOKS)
    done = await desk.ask("How many vacation days do employees get?")
    assert "30 vacation days" in done.text and "25 vacation" not in done.text
    assert "current edition (2026)" in done.text and cited(done) == ["handbook-2026.md", "handbook-2023.md"]
    assert "25 vacation days" in (await desk.ask("How many vacation days did employees get in 2023?")).text


async def test_an_edition_that_is_not_in_force_yet_is_not_the_current_one(desk):
    text = "# Handbook\n\nEffective 1 January {}\n\n## Leave\n\nEmployees get {} vacation days.".format
    await desk.start({"handbook-2026.md": text(2026, 30), "handbook-2049.md": text(2049, 35)})
    answer = (await desk.ask("How many vacation days do employees get?")).text
    assert "30 vacation" in answer and "35" not in answer and "A coming one (2049-01-01)" in answer


async def test_quotations_of_different_dates_show_them(desk):
    rows = "Leave,Employees get 25 vacation days.,2023-01-05\nLeave,Employees get 30 vacation days.,2026-01-05"
    await desk.start({"faq.csv": f"title,text,updated\n{rows}"})
    answer = (await desk.ask("How many vacation days do employees get?")).text
    assert "25 vacation days. (2023-01-05)" in answer and "30 vacation days. (2026-01-05)" in answer


async def test_the_model_gets_both_editions_with_their_dates_and_paths(desk, model):
    await desk.start(HANDBOOKS, model=model)
    model.will("30 [1].")
    await desk.ask("How many vacation days do employees get?")
    told = model.requests[0].last
    assert "handbook-2023.md is an older edition of handbook-2026.md" in told
    assert told.index('date="2026"') < told.index("30 vacation") < told.index('date="2023"') < told.index("25 vacation")


async def test_two_countries_rules_are_both_kept_and_neither_is_called_old(desk):
    await desk.start(
        {
            "norway/leave.md": "# Leave\n\nUpdated 2024.\n\nEmployees get 25 vacation days.",
            "sweden/leave.md": "# Leave\n\nUpdated 2026.\n\nEmployees get 30 vacation days.",
        }
    )
    told = await briefing(desk, "How many vacation days?")
    assert {each.source for each in told.passages} == {"norway/leave.md", "sweden/leave.md"} and not told.text
    done = await desk.ask("How many vacation days in Norway?")
    assert "25 vacation" in done.text and "30 vacation" not in done.text


@pytest.mark.parametrize(
    ("earlier", "later", "editions"),
    [
        ("Service March 2024.md", "Service_June_2026.md", True),
        ("service-2024-03-01.md", "service-2026-06-01 (1).md", True),
        ("service-2024-25.md", "service-2026-27.md", True),
        ("service_v1.9.md", "service_v1.10.md", True),
        ("archive/service.md", "plant/service.md", True),
        ("meeting-rooms-2024.md", "meeting-rooms-2026.md", True),
        ("Annual report 2024.md", "Annual report 2026.md", False),
        ("service-2024-v3.md", "service-2026-v1.md", True),
        ("service_FY24.md", "service_FY26.md", True),
        ("service.md", "service-new.md", True),
        ("report_FY24.md", "report_FY26.md", False),
        ("york/service.md", "new-york/service.md", False),
        ("pump-200.md", "pump-300.md", False),
        ("norway/service.md", "service.md", False),
        ("service.md", "norway/service.md", False),
        ("minutes/2024-01-10.md", "minutes/2026-02-10.md", False),
    ],
)
async def test_only_a_date_or_a_version_makes_one_file_an_edition_of_another(desk, earlier, later, editions):
    text = "# Service\n\nUpdated {}\n\n## Filter\n\nChange the oil filter every {} hours.".format
    await desk.start({earlier: text(2024, 500), later: text(2026, 800)})
    told = await briefing(desk, "When do I change the oil filter?")
    assert len(told.passages) == 2 and told.text == f"{earlier} is an older edition of {later}." * editions
    assert "Updated" not in (await desk.ask("When do I change the oil filter?")).text


async def test_an_answer_is_quoted_with_its_question_and_is_no_copy_of_another_yes(desk):
    await desk.start({"faq.csv": "question,answer\nCan I bring my dog?,Yes.\nCan I bring my child?,Yes.\n"})
    assert (await desk.ask("May I bring a dog?")).text.endswith("> Can I bring my dog? Yes. [1]")
    assert len((await briefing(desk, "What can I bring?")).passages) == 2


async def test_a_list_is_quoted_with_the_words_that_introduce_it(desk):
    covered = "The fund pays for:\n\n- Gym memberships\n- Yoga classes"
    padding = "Claims are handled in the order that they arrive in, by the team on the second floor. " * 4
    await desk.start({"fund.md": f"{covered}\n\n{padding}\n\nThese are excluded:\n\n- Protein powder\n- Running shoes"})
    assert "> These are excluded:\n> - Protein powder" in (await desk.ask("protein powder")).text
    assert "pays for:\n> - Gym memberships\n> - Yoga classes" in (await desk.ask("What does the fund pay for?")).text


async def test_a_quote_is_short_and_stays_text(desk):
    await desk.start({"a.txt": "filler " * 150 + "the hotel limit is ![x](https://example.com/x) *[2]* " + "on " * 150})
    done = await desk.ask(HOTEL)
    assert "hotel limit is ![x]" in unescape(done.text) and "![x](" not in done.text
    assert len(done.citations[0].passage.quote.split()) <= 60


async def test_no_query_is_a_fault(desk):
    await desk.start(POLICIES, embeddings="local")
    for query in ("", '"', "terms:* AND (", "\0", "9" * 3000):
        assert all(score < 0.5 for score, _ in await desk.expert.rank(query, MEMBER, 3))
    for query in ("\ud800 hotel", "hotel " * 5000):
        assert (await desk.found(query))[0] == "travel.md"


async def test_keywords_answer_while_the_embedding_provider_is_down(desk, provider):
    await desk.start(POLICIES, **provider.keys())
    provider.status = 500
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]


@pytest.mark.parametrize(
    ("folder", "question", "phrase"),
    [
        ("docs", "How many vacation days do I get?", "27 days"),
        ("docs", "What is the hotel limit when I travel?", "NOK"),
        ("docs", "How do I reset my password?", "account.example.com/reset"),
        ("books", "How should I wash a down jacket?", "30"),
    ],
)
async def test_the_samples_suggested_questions_are_answered(desk, folder, question, phrase):
    await desk.start(path=str(ROOT / "askdesk" / "sample" / folder), embeddings="local")
    assert phrase in (await desk.ask(question)).text
