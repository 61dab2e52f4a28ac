import ssl

import aiohttp.connector
import pytest
import trustme
from azure.core.credentials import AccessToken

from askdesk.errors import ConfigError
from askdesk.search.azure.service import without_tokens
from experts.documents.settings import DocumentsSettings
from tests.experts.documents.desk import POLICIES, cited
from tests.fakes.azure_search import ADMIN_KEY, QUERY_KEY, TOKEN, FakeSearch
from tests.needs import free_port, shared_data

HOTEL = "What is the hotel limit?"
SAS = "?sv=2022-11-02&ss=b&sp=rl&sig=c2VjcmV0%3D"
BLOBS = "https://contoso.blob.example.com/files"
FILES = [
    {"title": "Travel", "name": "travel.pdf", "location": f"{BLOBS}/travel.pdf", "ParentKey": "1", "isDeleted": "false"}
    | {"chunk": "The hotel limit is EUR 160 a night."},
    {"title": "Old", "name": "old.pdf", "location": f"{BLOBS}/old.pdf", "ParentKey": "2", "isDeleted": "true"}
    | {"chunk": "The hotel limit is EUR 90 a night."},
]
BOOKS = [
    {"title": "Wandering.pdf_page_12", "name": "Wandering.pdf", "location": f"{BLOBS}/Wandering.pdf", "page_num": 12}
    | {"chunk": "A mountain hotel sets a limit on showers. Glaciers move slowly."}
]


@pytest.fixture
def fill(desk, azure):
    return lambda files=None, **keys: desk.start(files, environment=azure.environment, indexes=["docs"], **keys)


@pytest.fixture
def name(desk, azure):
    """Start with indexes that exist, a query key, and the default embeddings."""
    azure.add_index("srch-index-files", FILES)
    azure.add_index("srch-index-books", BOOKS)
    environment = azure.environment | {"AZURE_SEARCH_KEY": QUERY_KEY, "BLOB_SAS_TOKEN": SAS}
    return lambda *names, **keys: desk.start(
        environment=environment, path=None, indexes=list(names), **{"embeddings": None} | keys
    )


def test_the_fake_notices_a_request_of_the_wrong_shape():
    shared_data("schemas")
    fake = FakeSearch()
    fake.check("SearchRequest", {"search": "x", "top": "five"})
    assert fake.violations


async def test_an_index_is_created_filled_and_asked_with_keywords_vectors_and_semantic_ranking(
    desk, azure, provider, fill
):
    report = await fill(POLICIES, **provider.keys())
    done = await desk.ask(HOTEL)
    assert (report.problems, azure.sources("docs")) == ([], set(POLICIES))
    assert "EUR 160" in done.text and cited(done) == ["travel.md"]
    _, query = azure.searches[-1]
    assert (query["search"], query["queryType"], query["vectorQueries"][0]["kind"]) == (HOTEL, "semantic", "vector")


async def test_hits_under_the_reranker_threshold_are_not_an_answer(desk, provider, fill):
    await fill(POLICIES, **provider.keys())
    assert (await desk.ask("What is the weather in Dallas?")).unanswered
    await fill(azure={"min_reranker_score": 3.5}, **provider.keys())
    assert (await desk.ask(HOTEL)).unanswered


async def test_only_what_changed_is_sent_and_every_chunk_of_a_deleted_file_goes(desk, azure, fill):
    await fill(POLICIES)
    azure.written.clear()
    desk.write({"travel.md": "# Travel\n\nThe hotel limit is EUR 175 a night."})
    (desk.folder / "leave.md").unlink()
    await desk.refresh()
    assert [record["name"] for action, record in azure.written if action == "upload"] == ["travel.md"]
    assert len(azure.records["docs"]) == 2 and "EUR 175" in (await desk.ask(HOTEL)).text


async def test_a_machine_with_no_cache_finishes_the_work_of_another(desk, azure, fill):
    await fill(POLICIES)
    half_sent = next(key for key, record in azure.records["docs"].items() if record["name"] == "leave.md")
    del azure.records["docs"][half_sent]
    (desk.folder / "travel.md").unlink()
    azure.written.clear()
    await fill(data="elsewhere")
    assert {record["name"] for action, record in azure.written if action == "upload"} == {"leave.md"}
    assert half_sent in azure.records["docs"] and "travel.md" not in azure.sources("docs")


async def test_each_item_of_a_207_is_retried_or_named(desk, azure, fill):
    statuses = {"leave.md": [503, 409, 422], "travel.md": [400]}
    azure.item_status = lambda record: (statuses.get(record.get("name")) or [200]).pop(0)
    report = await fill(POLICIES)
    assert report.problems == ["travel.md: Azure AI Search did not take it (400: The document was refused)"]
    assert azure.sources("docs") == {"leave.md", "it/password.txt"}
    assert (await desk.refresh()).problems == [] and azure.sources("docs") == set(POLICIES)


async def test_the_last_edition_answers_while_its_successor_is_refused(desk, azure, fill):
    await fill(POLICIES)
    azure.item_status = lambda record: 503 if "175" in record.get("chunk", "") else 200
    desk.write({"travel.md": "# Travel\n\nThe hotel limit is EUR 175 a night."})
    assert "travel.md" in (await desk.refresh()).problems[0]
    assert "EUR 160" in (await desk.ask(HOTEL)).text


async def test_what_arrived_of_a_refused_edition_is_taken_out_again(desk, azure, fill):
    await fill(POLICIES)
    azure.item_status = lambda record: 400 if "by ten" in record.get("chunk", "") else 200
    desk.write({"leave.md": POLICIES["leave.md"].replace("27", "30").replace("nine", "ten")})
    assert "leave.md" in (await desk.refresh()).problems[0]
    assert "27 vacation" in str(azure.records) and "30 vacation" not in str(azure.records)


async def test_an_index_that_was_deleted_is_filled_again(desk, azure, fill):
    await fill(POLICIES)
    await desk.refresh()
    azure.definitions.clear()
    azure.records.clear()
    await desk.refresh()
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]


async def test_folders_in_the_links_of_an_existing_index_count_for_exclude_and_editions(desk, azure, name):
    limits = {"drafts": 999, "archive/2023": 120, "2026": 160}
    records = [
        {"name": "travel.pdf", "location": f"{BLOBS}/{folder}/travel.pdf", "chunk": f"The hotel limit is EUR {limit}."}
        for folder, limit in limits.items()
    ]
    azure.add_index("folders", records)
    await name("folders", exclude=["drafts"])
    assert cited(await desk.ask(HOTEL)) == ["2026/travel.pdf", "archive/2023/travel.pdf"]
    assert "drafts/travel.pdf" not in await desk.found(HOTEL)


async def test_a_rate_limit_is_waited_out(desk, azure, fill):
    await fill(POLICIES)
    azure.statuses = [429]
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]


async def test_more_chunks_than_one_batch_holds_go_in_and_out(desk, azure, fill):
    await fill({"faq.jsonl": "\n".join(f'{{"title": "Q{n}", "text": "Answer {n}."}}' for n in range(1100))})
    assert len(azure.records["docs"]) == 1100
    (desk.folder / "faq.jsonl").unlink()
    await desk.refresh()
    assert azure.records["docs"] == {}


async def test_another_embedding_model_refills_the_index_in_place(desk, azure, provider, fill):
    await fill(POLICIES, **provider.keys())
    provider.dimensions = 64
    await fill(**provider.keys("large"))
    assert [len(record["chunkVector64"]) for record in azure.records["docs"].values()] == [64] * 4
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]


async def test_a_bot_without_the_folder_asks_the_index_that_was_filled_elsewhere(desk, azure, provider, fill):
    await fill(POLICIES, **provider.keys())
    await fill(path=None, **provider.keys())
    assert cited(await desk.ask(HOTEL)) == ["travel.md"] and azure.searches[-1][1]["vectorQueries"]
    report = await fill(path=None, **provider.keys("other"))
    assert 'filled with embeddings = "openai:small"' in report.problems[0]
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]


async def test_one_job_fills_and_the_instances_only_read_with_the_same_config(desk, azure):
    keys = {"access": [{"pattern": "it", "groups": ["it"]}]}
    instance = azure.environment | {"ASKDESK_INDEX": "read", "AZURE_SEARCH_KEY": QUERY_KEY}
    assert "there is no such index" in (await desk.start(POLICIES, environment=instance, **keys)).problems[0]
    await desk.start(environment=azure.environment | {"ASKDESK_INDEX": "fill"}, **keys)
    assert azure.sources("docs-askdesk") == set(POLICIES)
    assert (await desk.start(environment=instance, data="instance", **keys)).problems == []
    assert await desk.found("hotel password") == ["travel.md"] and not (desk.home / "instance").exists()
    assert desk.expert.original("travel.md") and not desk.expert.original("it/password.txt")
    with pytest.raises(ConfigError, match="ASKDESK_INDEX"):
        await desk.start(environment={"ASKDESK_INDEX": "yes"})
    with pytest.raises(ConfigError, match="hr-: makes no name"):
        DocumentsSettings(kind="documents", path=desk.folder).deployed("hr-", {"ASKDESK_INDEX": "fill"})


async def test_an_index_that_someone_else_made_is_never_written_to(azure, fill):
    azure.add_index("docs", FILES)
    with pytest.raises(ConfigError, match="will not write to it"):
        await fill(POLICIES)
    assert azure.written == []


async def test_the_accelerators_indexes_work_side_by_side_by_naming_them(desk, azure, name):
    await name("srch-index-books", "srch-index-files")
    assert await desk.found("hotel limit night") == ["travel.pdf", "Wandering.pdf"]
    [citation] = (await desk.ask("Do glaciers move?")).citations
    assert (citation.passage.label, citation.passage.url) == (
        "Wandering.pdf, page 12",
        f"{BLOBS}/Wandering.pdf#page=12",
    )
    _, query = azure.searches[-1]
    assert query["vectorQueries"] == [{"kind": "text", "text": "Do glaciers move?", "k": 50, "fields": "chunkVector"}]
    assert "chunkVector" not in query["select"]


async def test_a_storage_token_reaches_neither_the_model_nor_the_asker(desk, azure, model, name):
    signed = f"{BLOBS}/travel.pdf{SAS}"
    azure.add_index(
        "signed", [{"title": signed, "name": signed, "location": signed, "chunk": f"Hotel limit: {signed}"}]
    )
    await name("signed", "srch-index-files", model=model)
    model.will("It is EUR 160 [1][2].")
    done = await desk.ask(HOTEL)
    assert [each.passage.url for each in done.citations] == [f"{BLOBS}/travel.pdf"] * 2
    assert "sig=" not in repr(done) + model.requests[0].text


async def test_field_names_are_settings(desk, azure, provider, name):
    records = [{"content": "The hotel limit is EUR 160.", "sourcefile": "travel.pdf"}]
    azure.add_index("demo", records, vector="embedding", semantic="default", vectorizer=False)
    assert 'has no field "chunk": set azure.fields.text to one of content' in (await name("demo")).problems[0]
    fields = {"text": "content", "source": "sourcefile", "vector": "embedding"}
    await name(
        "demo", azure={"fields": fields, "semantic_configuration": "default", "vectorizer": False}, **provider.keys()
    )
    assert cited(await desk.ask(HOTEL)) == ["travel.pdf"]


async def test_the_words_judge_relevance_when_the_reranker_was_skipped(desk, azure, name):
    await name("srch-index-files")
    azure.reranks = False
    assert cited(await desk.ask(HOTEL)) == ["travel.pdf"]
    assert (await desk.ask("What is the weather in Dallas?")).unanswered


async def test_a_question_is_not_read_as_query_syntax(desk, azure, name):
    await name("srch-index-files")
    await desk.found('"XR-200" -hotel (a|b)*')
    assert azure.searches[-1][1]["search"].split() == ["XR-200", "hotel", "a", "b"]


async def test_an_index_that_fails_is_named_and_never_passes_for_not_found(desk, name):
    report = await name("srch-index-files", "srch-index-csv")
    assert 'index "srch-index-csv": there is no such index' in report.problems[0]
    assert cited(await desk.ask(HOTEL)) == ["travel.pdf"]
    done = await desk.ask("What is the weather in Dallas?")
    assert "srch-index-csv" in done.text and not done.unanswered


async def test_access_rules_are_refused_on_an_index_that_cannot_hold_them(desk, name):
    report = await name("srch-index-files", access=[{"pattern": "hr", "groups": ["hr"]}])
    assert "access cannot hold" in report.problems[0] and not (await desk.ask(HOTEL)).citations


async def test_a_wrong_key_is_explained_and_not_shown(fill):
    [problem] = (await fill(POLICIES, azure={"key": "wrong-key"})).problems
    assert "check AZURE_SEARCH_KEY" in problem and "wrong-key" not in problem


async def test_a_service_that_is_down_or_not_named_is_explained(desk):
    environment = {"AZURE_SEARCH_ENDPOINT": f"http://127.0.0.1:{free_port()}", "AZURE_SEARCH_KEY": ADMIN_KEY}
    assert (
        "check AZURE_SEARCH_ENDPOINT"
        in (await desk.start(environment=environment, path=None, indexes=["docs"])).problems[0]
    )
    with pytest.raises(ConfigError, match="set AZURE_SEARCH_ENDPOINT"):
        await desk.start(indexes=["docs"])


class Identity:
    scopes = ()

    async def get_token(self, *scopes, **_):
        self.scopes = scopes
        return AccessToken(TOKEN, 2**33)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        return None


async def test_without_a_key_it_signs_in_with_entra_id(desk, monkeypatch):
    authority, server, client, identity = (
        trustme.CA(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        ssl.create_default_context(),
        Identity(),
    )
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.configure_trust(client)
    monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", client)
    monkeypatch.setattr("askdesk.search.azure.service.entra_credential", lambda: identity)
    async with FakeSearch(server) as azure:
        await desk.start(POLICIES, environment={"AZURE_SEARCH_ENDPOINT": azure.url}, indexes=["docs"])
        assert cited(await desk.ask(HOTEL)) == ["travel.md"]
    assert identity.scopes == ("https://search.azure.com/.default",)


def test_a_storage_token_inside_another_address_is_removed_too():
    wrapped = "https://links.example.com/?url=https%3A%2F%2Ffiles.example.com%2Fa.pdf%3Fsv%3D2024%26sig%3DSECRET"
    assert without_tokens(f"See {wrapped} now") == "See https://links.example.com/ now"
    assert without_tokens("SharedAccessSignature=sv=2024&sig=SECRET now") == "SharedAccessSignature=sv=2024 now"


async def test_questions_are_still_answered_when_the_semantic_rankers_free_plan_is_used_up(desk, azure, fill, caplog):
    await fill(POLICIES, access=[{"pattern": "it", "groups": ["it"]}])
    azure.free_reranks = 0
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]
    assert await desk.found("hotel password") == ["travel.md"]
    assert "free plan is used up" in caplog.text


async def test_hits_that_come_in_several_pages_are_all_read(desk, azure, name):
    azure.add_index("many", [{"name": f"{n}.pdf", "chunk": f"Hotel {n} has a limit."} for n in range(3)])
    await name("many")
    azure.page_size = 1
    assert await desk.found(HOTEL) == ["0.pdf", "1.pdf", "2.pdf"]


async def test_a_batch_that_is_too_large_goes_in_halves(azure, fill):
    azure.largest_request = 5000
    report = await fill({"faq.jsonl": "\n".join(f'{{"title": "Q{n}", "text": "Answer {n}."}}' for n in range(50))})
    assert (report.problems, len(azure.records["docs"])) == ([], 50)


@pytest.mark.parametrize("path", ["docs", None])
async def test_an_endpoint_that_serves_a_web_page_is_explained(azure, fill, path):
    azure.page = "<html>Sign in</html>"
    assert "check AZURE_SEARCH_ENDPOINT" in (await fill(POLICIES, path=path)).problems[0]


async def test_a_name_that_the_service_would_refuse_is_refused_at_once(desk, azure):
    with pytest.raises(ConfigError, match="cannot name an index"):
        await desk.start(POLICIES, environment=azure.environment, indexes=["hr--docs"])
