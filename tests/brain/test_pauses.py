import asyncio
from contextlib import aclosing

import pytest

from askdesk.brain.message import Message
from askdesk.events import Text
from askdesk.state.conversation import Conversation, OpenConversation
from tests.desk import ADA, BEN
from tests.fakes.model import Fail, Say, call

CONFIG = '[experts.clerk]\nkind = "clerk"\n'
SEND = call("clerk", do="send", what="pizza")


@pytest.fixture
async def desk(desk):
    await desk.open(CONFIG)
    return desk


def sent(desk):
    return (desk.folder / "sent.txt").read_text().split() if (desk.folder / "sent.txt").exists() else []


async def test_an_expert_can_end_the_turn_itself(desk, model):
    model.will(call("clerk", do="end", what="That is `rows[0]`."))
    done = await desk.ask("Finish")
    assert (done.text, done.model_calls) == ("That is `rows[0]`.", 1)


async def test_the_model_composes_when_only_one_of_two_calls_would_end_the_turn(desk, model):
    model.will(Say(calls=[("clerk", {"do": "end", "what": "A"}), ("clerk", {"do": "echo", "what": "B"})]), "A and B.")
    assert (await desk.ask("Both")).text == "A and B."


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_a_paused_turn_goes_on_after_a_restart(desk, model, api):
    await desk.open(CONFIG, f'api = "{api}"')
    model.will(call("clerk", do="ask", what="pizza"), "A large one it is.")
    done = await desk.ask("Order lunch")
    assert (done.text, done.question.choices) == ("Which size of pizza?", ("Small", "Large"))
    await desk.restart()
    assert (await desk.ask("Large")).text == "A large one it is."
    assert model.requests[1].last == "Noted: Large pizza"
    conversation = await desk.conversation()
    assert ([each.question for each in conversation.history], conversation.waiting) == (["Order lunch"], {})


async def test_a_question_belongs_to_the_person_who_was_asked(desk, model):
    model.will(SEND, "Yes to what?", "Sent.")
    confirm, _ = (await desk.ask("Order lunch")).question.choices
    assert "no longer waiting" in (await desk.ask(confirm, BEN)).text
    await desk.ask("yes", BEN)
    assert sent(desk) == []
    await desk.ask(confirm)
    assert sent(desk) == ["pizza"]


@pytest.mark.parametrize("typed", [None, "Yes"])
async def test_a_confirmed_action_runs_once_however_often_the_reply_comes(desk, model, typed):
    model.will(SEND, "Sent.")
    done = await desk.ask("Order lunch")
    assert "what: `pizza`" in done.text
    assert sent(desk) == []
    answers = [(await desk.ask(typed or done.question.choices[0])).text for _ in range(4)]
    assert answers[0] == "Sent."
    assert all("no longer waiting" in each for each in answers[1:])
    assert sent(desk) == ["pizza"]


async def test_two_instances_that_get_the_same_reply_run_it_once(desk, model):
    model.will(SEND, "Sent.")
    await desk.ask("Order lunch")
    copies = [await desk.conversation() for _ in range(5)]
    await asyncio.gather(*(desk.ask("yes", conversation=copy) for copy in copies))
    assert sent(desk) == ["pizza"]


async def test_a_second_press_does_not_confirm_the_next_action(desk, model):
    model.will(Say(calls=[("clerk", {"do": "send", "what": what}) for what in ("pizza", "pizza", "wine")]), "Done.")
    confirm, _ = (await desk.ask("Order both")).question.choices
    second = (await desk.ask(confirm)).question
    assert "wine" in second.text
    await desk.ask(confirm)
    assert sent(desk) == ["pizza"]
    await desk.ask(second.choices[0])
    assert sent(desk) == ["pizza", "wine"]


async def test_a_model_that_repeats_a_confirmed_call_is_stopped(desk, model):
    model.will(SEND, SEND, "Sent.")
    await desk.ask("Order lunch")
    assert (await desk.ask("yes")).text == "Sent."
    assert sent(desk) == ["pizza"]


async def test_cancelling_sends_nothing_and_needs_no_model(desk, model):
    model.will(SEND)
    _, cancel = (await desk.ask("Order lunch")).question.choices
    assert (await desk.ask(cancel)).text == "Cancelled. Nothing was sent."
    assert sent(desk) == []


async def test_any_other_reply_drops_the_action_and_is_a_new_question(desk, model):
    model.will(SEND, "Soup, then?")
    confirm, _ = (await desk.ask("Order lunch")).question.choices
    await desk.ask("yes, but make it soup")
    assert model.requests[1].last.endswith("yes, but make it soup")
    assert "did not confirm" in model.requests[1].text
    await desk.ask(confirm)
    assert sent(desk) == []


async def test_an_expired_confirmation_does_nothing(desk, model):
    model.will(SEND)
    await desk.ask("Order lunch")
    await desk.records.update(Conversation, "test", lambda it: setattr(it.waiting["ada"], "expires", 0))
    assert "no longer waiting" in (await desk.ask("yes")).text
    assert sent(desk) == []


async def test_access_is_checked_again_when_the_turn_goes_on(desk, model):
    model.will(SEND, "I could not.")
    await desk.ask("Order lunch")
    await desk.open(CONFIG + 'users = ["ben-id"]')
    await desk.ask("yes")
    assert sent(desk) == []
    assert "no longer available" in model.requests[1].last


async def test_the_asker_learns_what_was_done_even_if_the_model_then_fails(desk, model):
    model.will(SEND, Fail(401))
    await desk.ask("Order lunch")
    assert "Sent pizza" in (await desk.ask("yes")).text


@pytest.mark.parametrize(
    "value",
    ["https://evil.example/?x=[1]", "a|b `c` <b> ![i](//x.example)", "two\n```\nlines", "x" * 3000, "<<next: a>>"],
)
async def test_a_confirmation_shows_a_value_whole_and_as_text(desk, model, value):
    from markdown_it import MarkdownIt

    model.will(call("clerk", do="send", what=value))
    tokens = MarkdownIt("gfm-like").parse((await desk.ask("Order")).text)
    tokens += [child for token in tokens for child in token.children or ()]
    assert [each.content.strip("\n") for each in tokens if each.type in ("fence", "code_inline")] == [value]


async def stop_after_confirming(desk, model, reply, *, saved):
    """The turn ends while the model writes: by `stop`, which saves the conversation, or by a crash, which does not."""
    model.will(Say(["It is ", asyncio.Event()]))
    conversation = OpenConversation(desk.records, await desk.conversation())
    async with aclosing(desk.brain.answer(Message(reply), ADA, conversation)) as events:
        async for event in events:
            if isinstance(event, Text):
                break
    if saved:
        await conversation.save()


@pytest.mark.parametrize(("saved", "told"), [(True, "Sent tents"), (False, "do not know whether it was carried out")])
async def test_a_confirmed_action_leaves_a_trace_when_its_turn_is_broken_off(desk, model, saved, told):
    await desk.open('[experts.clerk]\nkind = "clerk"')
    await desk.propose("clerk", {"do": "send", "what": "tents"})
    await stop_after_confirming(desk, model, "yes", saved=saved)
    await desk.restart()
    done = await desk.ask("yes")
    assert done.text.startswith("You had confirmed this: send an order") and told in done.text
    model.will("I see.")
    await desk.ask("Did it go out?")
    assert told in model.requests[-1].text


async def test_a_confirmation_is_one_exchange_and_is_audited_without_its_values(desk, model, caplog):
    caplog.set_level("INFO", "askdesk.audit")
    await desk.open('[experts.clerk]\nkind = "clerk"')
    await desk.confirm(await desk.propose("clerk", {"do": "send", "what": "tents"}))
    assert [each.answer for each in (await desk.conversation()).history] == ["Done."]
    assert "You had confirmed" not in model.requests[-1].text
    assert caplog.messages == ["'ada-id' confirmed clerk: 'send an order'"]


@pytest.mark.parametrize("message", ["clerk, what are your hours", "How much leave do I get?"])
async def test_a_waiting_choice_does_not_swallow_a_new_question(desk, model, message):
    await desk.open('[experts.clerk]\nkind = "clerk"')
    await desk.propose("clerk", {"do": "ask", "what": "pizza"})
    model.will("Here you are.")
    await desk.ask(message)
    assert "Noted:" not in model.requests[-1].text and message.endswith(model.requests[-1].last[-15:])
