from benchmarks.production.faults import Plan, run


async def test_no_acknowledged_question_is_lost_or_misplaced_in_a_short_fault_run(cosmos_server):
    plan = Plan(questions=120, conversations=20, seconds=25, between_kills=8, spell_seconds=1.5, between_spells=1)
    verdict = await run(plan, cosmos_server)
    assert verdict["acknowledged"] == 120 and verdict["kills"] >= 1
    assert [verdict[each] for each in ("unanswered", "out of order", "in the wrong conversation")] == [0, 0, 0], verdict
