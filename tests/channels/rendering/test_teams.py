"""What an answer looks like in Teams. The fake connector holds each message to Teams' limits and the card schema."""

import base64
import io
import json

from PIL import Image

from tests.fakes.model import call
from tests.fakes.teams import buttons, card_texts, cards, citations, entity
from tests.needs import shared_data
from tests.office import GROUP, NOTES

SALES = '[experts.sales]\nkind = "table"\npath = "sales.csv"\n'


async def test_an_answer_has_its_labels_chips_and_follow_ups(office):
    await office.open(f'{NOTES}[teams]\nsensitivity_label = "Internal"\nsensitivity_description = "Staff only"')
    office.model.will("You get 27 days [1]. <<next: And hotels? | And taxis?>>")
    answer = await office.ask("How much leave?", chat=GROUP)
    assert answer["text"] == "You get 27 days [1]."
    assert entity(answer, "/Message")["usageInfo"]["name"] == "Internal"
    assert card_texts(json.loads(citations(answer)[0]["appearance"]["text"])) == ["leave", "Everyone gets 27 days."]
    assert buttons(answer) == ["And hotels?", "And taxis?"] and answer["suggestedActions"]["to"] == ["29:ada"]


async def test_what_the_bot_says_by_itself_has_no_ai_label_and_no_thumbs(office):
    await office.open()
    assert not {"entities", "channelData"} & set(await office.ask("help"))


async def test_many_long_citations_keep_to_the_limits_and_no_number_is_left_without_one(office):
    keys = [f"{'🙂' * 50}{letter}" for letter in "abcdefghijklmnopqrstuvwxy"]
    pages = ", ".join(f'"{key}" = "{"🙂 long text " * 400}"' for key in keys)
    await office.open(f'[experts.notes]\nkind = "notes"\npages = {{ {pages} }}')
    office.model.will(" ".join(f"Claim [{number}]." for number in range(1, 26)))
    answer = await office.ask(" ".join(keys), chat=GROUP)
    assert [each["position"] for each in citations(answer)] == list(range(1, 21))
    assert "[20]" in answer["text"] and "[21]" not in answer["text"]


async def test_headings_tables_and_maths_read_well(office):
    await office.open()
    office.model.will("# Energy\n\n| Name | Formula |\n|---|---|\n| Rest | $E = mc^2$ |\n\nIt costs $5 or $6.")
    text = (await office.ask("Formulas?", chat=GROUP))["text"]
    assert text.startswith("**Energy**") and "- **Name: Rest** · Formula: E = mc²" in text and "5 or" in text


async def test_a_result_is_a_valid_card_with_its_chart_its_sql_and_its_cells_as_text(office):
    shared_data("schemas")
    rows = "".join(f"[a](b) {{{{DATE(x)}}}} {number},{1000 + number}.5\n" for number in range(40))
    (office.folder / "sales.csv").write_text(f"region,amount\n{rows}")
    await office.open(SALES)
    office.model.will(call("sales", sql="SELECT * FROM sales", say="By region:", chart="bar"))
    (card,) = cards(await office.ask("Verkauf?", locale="de-DE"))
    assert not office.teams.chunks
    texts = card_texts(card)
    assert texts[:4] == ["region", "amount", "[a](b) {\u2060{DATE(x)}} 0", "1.000,50"]
    assert "Showing 24 of 40 rows." in texts and "FROM sales" in texts[-1]
    assert [each["title"] for each in card["actions"]] == ["Show SQL", "Download CSV"]
    png = base64.b64decode(card["body"][0]["url"].partition(",")[2])
    assert len(png) < 1_000_000 and max(Image.open(io.BytesIO(png)).size) <= 1024
    assert len((await (await office.get(card["actions"][1]["url"])).text()).splitlines()) == 41


async def test_a_wide_result_of_long_cells_fits_a_message_and_says_what_is_left_out(office):
    header, row = ",".join(f"column_{number}" for number in range(30)), ",".join(["long text " * 50] * 30)
    (office.folder / "sales.csv").write_text("\n".join([header, *[row] * 30]))
    await office.open(SALES)
    office.model.will(call("sales", sql="SELECT * FROM sales", say="All of it:"))
    assert any("Showing 8 of 30 columns" in text for text in card_texts(await office.ask("All?", chat=GROUP)))


async def test_the_agents_playground_gets_its_buttons_on_a_hero_card(office):
    await office.open(model=None)
    activity = office.activity("help", serviceUrl="http://localhost:1/_connector", deliveryMode="expectReplies")
    (reply,) = json.loads((await office.post(activity))[1])["activities"]
    assert "suggestedActions" not in reply and cards(reply)[0]["buttons"][0]["value"] == "How much leave do I get?"
