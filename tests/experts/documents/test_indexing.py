import asyncio
import errno
import json
import os
import shutil
import sys

import pytest

from askdesk.search.reading import ocr
from askdesk.search.reading.pool import Reader, ReadLimits
from tests.experts.documents.desk import MEMBER, POLICIES, cited
from tests.needs import shared_data

HOTEL = "What is the hotel limit?"
NEW_LIMIT = {"travel.md": "# Travel\n\nThe hotel limit is EUR 175 a night."}
MANY = {"faq.jsonl": "\n".join(json.dumps({"title": f"Topic {n}", "text": f"Answer {n}."}) for n in range(200))}


async def test_only_what_changed_is_read_and_embedded_again(desk, provider):
    assert (await desk.start(POLICIES, **provider.keys())).summary == "3 files, 3 new"
    provider.embedded.clear()
    desk.write({"leave.md": POLICIES["leave.md"].replace("27", "28")})
    steps = []
    assert (await desk.refresh(lambda *step: steps.append(step))).summary == "3 files, 1 changed"
    assert provider.embedded == ["Leave\nVacation\nEmployees get 28 vacation days a year."]
    assert {("Reading files", 1, 1), ("Embedding passages", 1, 1)} <= set(steps)
    assert "28 vacation days" in (await desk.ask("How many vacation days?")).text


async def test_a_restart_with_nothing_changed_does_no_work(desk, provider):
    await desk.start(POLICIES, **provider.keys())
    await desk.start(refresh=False, **provider.keys())
    steps = []
    assert (await desk.refresh(lambda *step: steps.append(step))).summary == "3 files"
    assert steps == []


async def test_a_change_that_keeps_the_size_and_the_time_is_noticed(desk):
    if sys.platform == "win32":
        pytest.skip("Windows keeps no time of the last change")
    await desk.start(POLICIES)
    before = (desk.folder / "travel.md").stat()
    desk.write(NEW_LIMIT)
    os.utime(desk.folder / "travel.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    await desk.refresh()
    assert "EUR 175" in (await desk.ask(HOTEL)).text


async def test_every_chunk_of_a_deleted_file_goes_from_the_answers_and_the_disk(desk):
    await desk.start(POLICIES)
    (desk.folder / "leave.md").unlink()
    assert (await desk.refresh()).summary == "2 files, 1 removed"
    assert await desk.found("vacation illness") == []
    assert not any(b"27 vacation" in path.read_bytes() for path in (desk.home / "data").rglob("*") if path.is_file())


@pytest.mark.parametrize(("code", "kept"), [(errno.EIO, ["it/password.txt"]), (errno.EACCES, [])])
async def test_a_failing_subfolder_keeps_its_files_and_a_forbidden_one_does_not(desk, monkeypatch, code, kept):
    await desk.start(POLICIES)
    scan = os.scandir

    def failing(path):
        if path == desk.folder / "it":
            raise OSError(code, os.strerror(code))
        return scan(path)

    monkeypatch.setattr(os, "scandir", failing)
    assert "it/: cannot be opened" in (await desk.refresh()).problems[0]
    assert await desk.found("password") == kept


async def test_an_empty_mount_point_keeps_the_index_and_an_emptied_folder_does_not(desk, monkeypatch):
    await desk.start({"travel.md": POLICIES["travel.md"]})
    (desk.folder / "travel.md").unlink()
    with monkeypatch.context() as patch:
        patch.setattr("askdesk.search.shelf.Shelf.device", lambda _: "another")
        assert "mount its share" in (await desk.refresh()).problems[0]
        assert await desk.found("hotel") == ["travel.md"]
    assert (await desk.refresh()).summary == "0 files, 1 removed"


async def test_an_exclude_that_matches_nothing_and_a_stray_quote_are_pointed_out(desk):
    files = POLICIES | {"faq.csv": 'title,text\nDesks,Oak\nScreens,"27 inch\nChairs,Blue\n'}
    report = await desk.start(files, exclude=["docs/it", "travel.md", "*.bak"])
    assert report.problems == [
        'exclude: the pattern "docs/it" matches no file, so it leaves nothing out',
        "faq.csv: has a stray quotation mark in row 3, so later rows may have run into it",
    ]


async def test_a_moved_file_is_not_embedded_again(desk, provider):
    await desk.start(POLICIES, **provider.keys())
    provider.embedded.clear()
    (desk.folder / "travel.md").rename(desk.folder / "it" / "travel.md")
    await desk.refresh()
    assert provider.embedded == [] and cited(await desk.ask(HOTEL)) == ["it/travel.md"]


async def test_an_empty_folder_finds_nothing_until_it_is_filled(desk, provider):
    await desk.start(**provider.keys())
    assert (await desk.ask(HOTEL)).unanswered
    desk.write(POLICIES)
    await desk.refresh()
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]


async def test_an_interrupted_run_resumes(desk, provider):
    await desk.start(MANY, refresh=False, **provider.keys())
    run = asyncio.create_task(desk.refresh(lambda what, done, _: done == 128 and run.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await run
    await desk.start(refresh=False, **provider.keys())
    steps = []
    await desk.refresh(lambda what, *_: steps.append(what))
    assert "Reading files" not in steps and len(provider.embedded) == len(set(provider.embedded)) == 200


async def test_the_old_index_answers_until_the_new_one_is_whole(desk, provider):
    await desk.start(POLICIES, **provider.keys())
    desk.write(NEW_LIMIT | MANY)
    run, answers = asyncio.create_task(desk.refresh()), []
    while not run.done():
        texts = " ".join(passage.text for _, passage in await desk.expert.rank("hotel answer", MEMBER, 300))
        answers.append(("EUR 175" in texts, texts.count("Answer ")))
    assert answers[0] == (False, 0) and set(answers) <= {(False, 0), (True, 200)}
    assert "EUR 175" in (await desk.ask(HOTEL)).text


async def test_a_running_bot_picks_up_changes_by_itself(desk):
    report = await desk.start(POLICIES, refresh_seconds=0.05)
    watching = asyncio.create_task(desk.brain.panel.keep_fresh(desk.expert, report))
    desk.write(NEW_LIMIT)
    async with asyncio.timeout(60):
        while "EUR 175" not in (await desk.ask(HOTEL)).text:
            await asyncio.sleep(0.05)
    watching.cancel()
    await asyncio.wait([watching])
    assert "EUR 160" not in (await desk.ask(HOTEL)).text


async def test_two_bots_can_index_one_folder_at_once(desk, provider):
    await desk.start(POLICIES, refresh=False, **provider.keys())
    first = desk.expert
    await desk.start(refresh=False, **provider.keys())
    await asyncio.gather(first.refresh(lambda *_: None), desk.refresh())
    assert len(provider.embedded) == 4
    assert (await first.rank(HOTEL, MEMBER, 1))[0][1].source == (await desk.found(HOTEL))[0] == "travel.md"


async def test_another_embedding_model_rebuilds_the_vectors(desk, provider):
    await desk.start(POLICIES, **provider.keys())
    provider.embedded.clear()
    provider.dimensions = 64
    await desk.start(**provider.keys("large"))
    assert len(provider.embedded) == 4 and cited(await desk.ask(HOTEL)) == ["travel.md"]


async def test_a_rate_limit_is_waited_out(desk, provider):
    provider.statuses = [429, 429, 503]
    assert (await desk.start(POLICIES, **provider.keys())).problems == []
    assert len(provider.embedded) == 4


async def test_files_that_could_not_be_embedded_are_named_found_by_keywords_and_done_later(desk, provider):
    provider.status = 429
    report = await desk.start(POLICIES, **provider.keys())
    assert [problem.partition(":")[0] for problem in report.problems] == sorted(POLICIES)
    assert "HTTP 429" in report.problems[0] and cited(await desk.ask(HOTEL)) == ["travel.md"]
    provider.status = 200
    assert (await desk.refresh()).problems == [] and len(provider.embedded) == 4


@pytest.mark.parametrize("pattern", ["catalog.db", "manifest.json", "current", "meta.json", "vectors", "sketches.npy"])
async def test_a_damaged_index_is_built_again(desk, provider, pattern):
    await desk.start(POLICIES, **provider.keys())
    [path] = (desk.home / "data").rglob(pattern)
    path.write_bytes(b"damaged" * 100)
    assert (await desk.start(**provider.keys())).problems == []
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]


async def test_a_folder_that_has_gone_missing_does_not_empty_the_index(desk):
    await desk.start(POLICIES)
    shutil.rmtree(desk.folder)
    assert "cannot be read" in (await desk.refresh()).problems[0]
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]


async def test_each_file_that_cannot_be_read_is_named_and_the_rest_goes_on(desk):
    broken = {"a.pdf": b"%PDF-1.4 cut", "b.docx": b"PK", "c.doc": b"old", "d.txt": "word " * 3000}
    ignored = {"~$lock.docx": b"x", ".git/notes.md": "Hotel", "logo.png": b"x"}
    report = await desk.start(POLICIES | broken | ignored, file_megabytes=0.01)
    reasons = ["a.pdf: is damaged", "b.docx: is damaged", "c.doc: is in a format", "d.txt: is larger than 0.01 MB"]
    assert all(map(str.startswith, report.problems, reasons)) and len(report.problems) == 4
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]
    assert len((await desk.start()).problems) == 3


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe, which never finishes being read")
async def test_a_file_that_hangs_its_parser_is_stopped_and_the_next_is_read(tmp_path):
    os.mkfifo(tmp_path / "stuck.txt")
    (tmp_path / "fine.txt").write_text("Fine.")
    reader = Reader(ReadLimits(seconds=3))
    stuck, fine = [await reader.read(tmp_path / name, name, 5) for name in ("stuck.txt", "fine.txt")]
    await reader.close()
    assert stuck.problem == "takes more than 3 seconds to read (read_seconds)" and fine.chunks


async def test_a_file_that_swells_its_parser_is_stopped(desk):
    report = await desk.start({"huge.html": "<p>a</p>" * 2_000_000} | POLICIES, read_megabytes=250)
    assert report.problems == ["huge.html: needs more than 250 MB to read (read_megabytes)"]
    assert cited(await desk.ask(HOTEL)) == ["travel.md"]


async def test_excluded_files_are_left_out_also_of_an_index_that_had_them(desk):
    await desk.start(POLICIES)
    report = await desk.start(exclude=["IT", "trav*.md"])
    assert report.summary == "1 file, 2 removed" and set(await desk.found("hotel password vacation")) == {"leave.md"}


async def test_real_office_files_are_found_or_named_with_the_reason(desk):
    files = [json.loads(line) for line in shared_data("office/index.jsonl").read_text(encoding="utf-8").splitlines()]
    # Reading the scan takes long, and has a test of its own.
    files = [each for each in files if not (each.get("needs_ocr") and ocr.installed())]
    report = await desk.start({each["file"]: shared_data(f"office/{each['file']}").read_bytes() for each in files})
    problems = dict(problem.split(": ", 1) for problem in report.problems)
    for each in files:
        if "password" in each or "needs_ocr" in each:
            assert ("password" if "password" in each else "OCR") in problems.pop(each["file"])
        else:
            hits = [it for _, it in await desk.expert.rank(each["phrase"], MEMBER, 10) if it.source == each["file"]]
            assert any(each["phrase"] in " ".join(f"{it.title} {it.text}".split()) for it in hits), each["file"]
    assert problems == {}
