"""Group chats and channel threads."""

from tests.fakes.model import call
from tests.fakes.teams import buttons
from tests.office import BOT, CLERK, GROUP


def mention(account):
    return {"type": "mention", "text": f"<at>{account['name']}</at>", "mentioned": account}


async def test_only_our_own_mention_is_stripped(office):
    await office.open()
    office.model.will("Yes.")
    mentions = [mention(BOT), mention({"id": "29:ben", "name": "Ben"})]
    await office.ask("<at>Jarvis</at>&nbsp;is Jarvis known to <at>Ben</at> &amp; co?", chat=GROUP, entities=mentions)
    assert office.model.requests[0].last.endswith("is Jarvis known to Ben & co?")
    assert "<at>" not in office.model.requests[0].text


async def test_a_command_after_the_mention_is_a_command(office):
    await office.open()
    assert (
        "**Commands**" in (await office.ask("<at>Jarvis</at>&nbsp;, help", chat=GROUP, entities=[mention(BOT)]))["text"]
    )


async def test_a_thread_shares_a_history_that_knows_who_said_what_and_another_thread_does_not(office):
    await office.open()
    office.model.always = "Noted."
    await office.ask("I prefer oolong", chat=GROUP)
    await office.ask("Who prefers what?", chat=GROUP, user="ben")
    await office.ask("And here?", chat=GROUP + "8", user="ben")
    _, second, third = office.model.requests
    assert "Ada Lind" in next(text for _, text in second.messages if "I prefer oolong" in text)
    assert "Ben Lind" in second.last and "oolong" not in third.text


async def test_a_quoted_reply_reaches_the_model_as_context(office):
    await office.open()
    office.model.always = "Noted."
    quote = {"type": "quotedReply", "quotedReply": {"senderName": "Ben", "preview": "The launch is on Friday"}}
    await office.ask('<quoted messageId="1"/> Is that so?', chat=GROUP, entities=[quote])
    markup = (
        '<blockquote itemtype="http://schema.skype.com/Reply"><strong itemprop="mri">Ben</strong>'
        '<p itemprop="preview">The party is on Monday</p></blockquote><p>And this?</p>'
    )
    await office.ask("And this?", chat=GROUP, attachments=[{"contentType": "text/html", "content": markup}])
    first, second = (each.last for each in office.model.requests)
    assert "Ben: The launch is on Friday" in first and first.endswith("Is that so?")
    assert "Ben: The party is on Monday" in second and second.endswith("And this?")


async def test_a_waiting_question_belongs_to_the_person_who_was_asked(office):
    await office.open(CLERK)
    office.model.will(call("clerk", do="send", what="flowers"), "They are on their way.")
    confirm, _ = buttons(await office.ask("Send flowers", chat=GROUP))
    await office.ask(confirm, chat=GROUP, user="ben")
    assert not (office.folder / "sent.txt").exists()
    assert (await office.ask(confirm, chat=GROUP))["text"] == "They are on their way."
    assert (office.folder / "sent.txt").read_text() == "flowers\n"


async def test_a_confirmation_survives_a_restart_and_acts_once_though_resent_and_pressed_again(office):
    await office.open(CLERK)
    office.model.will(call("clerk", do="send", what="flowers"), "They are on their way.")
    confirm, _ = buttons(await office.ask("Send flowers"))
    await office.restart()
    press = office.activity(confirm)
    for activity in (press, press | {"timestamp": "2030-01-01T00:00:00Z"}, office.activity(confirm)):
        assert (await office.post(activity))[0] == 200
    await office.idle()
    assert (office.folder / "sent.txt").read_text() == "flowers\n"
    assert len(office.teams.messages) == 3 and "nothing more" in office.teams.texts[-1]
