"""The bot's memory over many turns, with an instant model, in conversations that come and go.

python -m benchmarks.production.memory [TURNS]
"""

import asyncio
import itertools
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.peers import questions
from benchmarks.peers.bots import new_conversation, prepare, running
from benchmarks.peers.stage import Stage

_SIDE_BY_SIDE, _TURNS_A_CONVERSATION = 4, 25


async def main(turns):
    asking = itertools.chain.from_iterable(zip(questions.about_sales(), itertools.cycle(questions.about_documents())))

    async def converse(bot, count):
        for _ in range(count // _TURNS_A_CONVERSATION):
            conversation = new_conversation()
            for _ in range(_TURNS_A_CONVERSATION):
                await bot.ask(next(asking), conversation)

    with TemporaryDirectory() as folder:
        prepare(Path(folder))
        async with Stage() as stage, running("askdesk", Path(folder), stage) as bot:
            stage.paced = False
            for tenth in range(1, 11):
                await asyncio.gather(*(converse(bot, turns // 10 // _SIDE_BY_SIDE) for _ in range(_SIDE_BY_SIDE)))
                print(f"{turns * tenth // 10:>7,} turns  {bot.megabytes():.0f} MB", flush=True)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 20_000))
