import time

from askdesk.state.blobs import FolderBlobs


async def test_a_file_lasts_until_it_expires_or_its_owner_is_forgotten(tmp_path):
    blobs, later = FolderBlobs(tmp_path / "files"), time.time() + 3600
    kept, expired, forgotten = [
        await blobs.put(b"content", user=user, expires=expires)
        for user, expires in [("ada", later), ("ada", 1), ("ben", later)]
    ]
    await blobs.forget("ben")
    assert [await blobs.get(name) for name in (kept, expired, forgotten)] == [b"content", None, None]
    await blobs.sweep()
    assert [path.name for path in (tmp_path / "files").iterdir()] == [kept]


async def test_a_name_that_it_did_not_give_reaches_no_file(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "state.db").write_text("private")
    blobs = FolderBlobs(tmp_path / "files")
    await blobs.delete("../state.db")
    assert await blobs.get("../state.db") is None and (tmp_path / "state.db").exists()
