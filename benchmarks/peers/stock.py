"""The peers: a bot from stock botbuilder and LangChain parts, streamed, with its history in memory.

    python -m benchmarks.peers.stock flat|nested PORT MODEL_URL chat|responses [AUTHORITY]

*flat* is one agent that holds the tools, with the schema in its prompt. In *nested* each expert is an agent, and the
brain restates it. Their document search is a word count over sections in memory, which costs next to nothing.
"""

import re
import sqlite3
import sys
import time
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

from aiohttp import web
from botbuilder.core import ActivityHandler
from botbuilder.integration.aiohttp import CloudAdapter, ConfigurationBotFrameworkAuthentication
from botbuilder.schema import Activity
from langchain.agents import create_agent
from langchain_core.messages import AIMessageChunk
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

SECTIONS = [
    (f"{path.name}: {section}", set(re.findall(r"\w+", section.lower())))
    for path in [*Path("docs").iterdir(), *Path("books").iterdir()]
    for section in path.read_text(encoding="utf-8").split("\n## ")
]
DATABASE = sqlite3.connect("file:sales.db?mode=ro", uri=True)
SCHEMA = "\n".join(sql for (sql,) in DATABASE.execute("SELECT sql FROM sqlite_master WHERE type = 'table'"))
PERSONA = "You are Jarvis, the company's assistant. Answer from your tools, and cite your sources."


@tool
async def search_documents(query: str) -> str:
    """Search the company's policies and handbooks."""
    words = set(re.findall(r"\w{4,}", query.lower()))
    return "\n\n".join(text for text, _ in sorted(SECTIONS, key=lambda each: -len(words & each[1]))[:4])


@tool
async def run_sql(sql: str) -> str:
    """Run a SELECT on the sales database."""
    return str(DATABASE.execute(sql).fetchmany(100))


@tool
async def list_tables() -> str:
    """The names of the tables."""
    return ", ".join(re.findall(r"CREATE TABLE (\w+)", SCHEMA))


@tool
async def describe_tables(tables: str) -> str:
    """The schema of some tables."""
    return SCHEMA


def expert(name, description, agent):
    @tool(name, description=description)
    async def ask(question: str) -> str:
        return (await agent.ainvoke({"messages": [("user", question)]}, {"tags": ["expert"]}))["messages"][-1].text

    return ask


def make_agent(kind, model):
    if kind == "flat":
        return create_agent(model, [search_documents, run_sql], system_prompt=f"{PERSONA}\n\n{SCHEMA}")
    documents = create_agent(model, [search_documents], system_prompt=PERSONA)
    database = create_agent(model, [list_tables, describe_tables, run_sql], system_prompt=PERSONA)
    experts = [expert("ask_documents", "Policies", documents), expert("ask_database", "Sales", database)]
    return create_agent(model, experts, system_prompt=PERSONA)


class Bot(ActivityHandler):
    def __init__(self, agent):
        self.agent, self.histories = agent, defaultdict(list)

    async def on_message_activity(self, context):
        history = self.histories[context.activity.conversation.id]
        history.append(("user", context.activity.text))
        await context.send_activity(Activity(type="typing"))
        text, stream, sequence, free_at = "", {}, 0, 0
        async for chunk, about in self.agent.astream({"messages": history[-20:]}, stream_mode="messages"):
            if isinstance(chunk, AIMessageChunk) and chunk.text and "expert" not in about.get("tags", ()):
                text += chunk.text
                if time.monotonic() >= free_at:
                    sequence += 1
                    info = stream | {"streamType": "streaming", "streamSequence": sequence}
                    sent = await context.send_activity(Activity(type="typing", text=text, channel_data=info))
                    stream, free_at = stream or {"streamId": sent.id}, time.monotonic() + 1
        history.append(("assistant", text))
        await context.send_activity(Activity(type="message", text=text, channel_data=stream | {"streamType": "final"}))


def registration(authority):
    from tests.fakes.entra import APP_ID, ISSUER, PASSWORD, TENANT

    return SimpleNamespace(
        APP_TYPE="SingleTenant",
        APP_ID=APP_ID,
        APP_PASSWORD=PASSWORD,
        APP_TENANTID=TENANT,
        TO_CHANNEL_FROM_BOT_LOGIN_URL=f"{authority}/adfs",  # For any other path, MSAL would ask Microsoft about it.
        TO_CHANNEL_FROM_BOT_OAUTH_SCOPE=ISSUER,
        TO_BOT_FROM_CHANNEL_TOKEN_ISSUER=ISSUER,
        TO_BOT_FROM_CHANNEL_OPENID_METADATA_URL=f"{authority}/metadata",
        TO_BOT_FROM_EMULATOR_OPENID_METADATA_URL=f"{authority}/metadata",
        OAUTH_URL=authority,
        CALLER_ID="urn:botframework:azure",
    )


def main(kind, port, model_url, api, authority=None):
    model = ChatOpenAI(model="scripted", base_url=model_url, api_key="none", use_responses_api=api == "responses")
    bot = Bot(make_agent(kind, model))
    config = registration(authority) if authority else SimpleNamespace()
    adapter = CloudAdapter(ConfigurationBotFrameworkAuthentication(config))

    async def messages(request):
        return await adapter.process(request, bot)

    async def ready(_):
        return web.Response()

    app = web.Application()
    app.add_routes([web.post("/api/messages", messages), web.get("/readyz", ready)])
    web.run_app(app, host="127.0.0.1", port=int(port), print=None, access_log=None, backlog=1024)


if __name__ == "__main__":
    from tests.offline import stay_on_this_machine

    stay_on_this_machine()
    main(*sys.argv[1:])
