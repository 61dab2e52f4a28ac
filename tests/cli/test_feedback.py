"""Thumbs, comments and unanswered questions, from the click to `askdesk feedback`."""

import csv
import json

from tests.fakes.model import call


async def rate(office, answer, reaction, comment="", **fields):
    value = {"actionName": "feedback", "actionValue": {"reaction": reaction, "feedback": comment}}
    invoke = office.activity(type="invoke", name="message/submitAction", value=value, replyToId=answer, **fields)
    assert await office.post(invoke) == (200, "{}")


async def listed(office, *options):
    status, out, error = await office.desk.run("feedback", "--json", *options)
    assert status == 0, error
    return [json.loads(line) for line in out.splitlines()]


async def test_a_thumb_is_kept_with_what_it_rated_and_without_who_asked(office):
    await office.open()
    office.model.will("Ada, you get 27 days [1].", "It is 180 euros [1].")
    first = await office.ask("I am Ada Lind. How much leave?")
    await office.ask("And the hotel?")
    await rate(office, first["id"], "like")
    await rate(office, first["id"], "dislike", json.dumps({"feedbackText": "It is 30 now. Ada"}))
    (remark,) = await listed(office)
    assert remark | {"day": ""} == {
        "verdict": "dislike",
        "day": "",
        "times": 1,
        "question": "I am (the asker). How much leave?",
        "answer": "(the asker), you get 27 days [1].",
        "comment": "It is 30 now. (the asker)",
        "sources": ["notes: leave.md"],
    }
    assert "ada" not in str(await office.server.records.store.find("feedback")).lower()


async def test_the_asker_is_taken_out_of_sources_and_comments_and_ordinary_words_stay(office):
    (office.folder / "pay.csv").write_text("name,salary\nMay Berg,91000\nBen Lind,80000\n")
    await office.open('[experts.pay]\nkind = "table"\npath = "pay.csv"')
    office.model.will(call("pay", sql="SELECT salary FROM pay WHERE name = 'May Berg'", say="It is {salary}."))
    may = {"from": {"id": "29:may", "name": "May Berg (IT Finance)"}}
    answer = await office.ask("What did Finance pay me in May?", **may)
    await rate(office, answer["id"], "dislike", "Write to may.berg@example.com", **may)
    (remark,) = await listed(office)
    assert (remark["question"], remark["comment"]) == ("What did Finance pay me in May?", "Write to (an address)")
    assert remark["sources"][0].endswith("name = '(the asker)'")


async def test_a_client_that_names_no_message_rates_the_newest(office):
    await office.open(model=None)
    await office.ask("How much leave?")
    await office.ask("And the hotel?")
    await rate(office, None, "like", "bare text")
    assert [(each["question"], each["comment"]) for each in await listed(office)] == [("And the hotel?", "bare text")]


async def test_questions_with_no_source_are_counted_and_listed_most_asked_first(office):
    await office.open(model=None)
    for question, user in [("Is there \x1b[2J parking?", "ada"), ("Dogs allowed?", "ada"), ("dogs ALLOWED", "ben")]:
        await office.ask(question, user=user)
    await office.ask("How much leave?")
    _, out, _ = await office.desk.run("feedback")
    heading, first, second = out.strip().splitlines()
    assert heading == "Questions that found no source (2)"
    assert first.endswith("dogs ALLOWED (asked 2 times)") and second.endswith("Is there [2J parking?")
    assert await listed(office, "--only", "like") == []


async def test_the_export_keeps_a_formula_as_text_and_overwrites_nothing(office):
    await office.open(model=None)
    await office.ask("=HYPERLINK(A1) für Jörg")
    assert (await office.desk.run("feedback", "--csv", "out.csv"))[0] == 0
    with (office.folder / "out.csv").open(encoding="utf-8-sig", newline="") as exported:
        assert [row["question"] for row in csv.DictReader(exported)] == ["'=HYPERLINK(A1) für Jörg"]
    status, _, error = await office.desk.run("feedback", "--csv", "out.csv")
    assert (status, error.strip()) == (2, "out.csv: File exists")
