"""Keeping the files that are dropped in a conversation, for that conversation alone."""

import asyncio
import io
import re
import time
from collections.abc import Collection
from pathlib import PurePosixPath

from askdesk.asker import Asker
from askdesk.brain.message import Image
from askdesk.channels.downloads import Downloads
from askdesk.channels.incoming import Dropped, Incoming
from askdesk.errors import Refused
from askdesk.settings import Settings
from askdesk.state.blobs import Blobs
from askdesk.state.conversation import Conversation, OpenConversation, Upload

MEMBERS_ONLY = "files are taken only from signed-in members"
_IMAGE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
_IMAGE_SECONDS = 900
"""An image is sent, and paid for, with each turn, so it is kept only for the follow-ups."""
_MOST_IMAGES = 4
_MOST_PIXELS = 60_000_000
_LONGEST_SIDE = 1568


class Uploads:
    def __init__(self, settings: Settings, blobs: Blobs, downloads: Downloads, suffixes: Collection[str]) -> None:
        self._limits = settings.limits
        self._sees = bool(settings.model and settings.model.vision)
        self._blobs = blobs
        self._downloads = downloads
        self._suffixes = suffixes

    async def keep(self, file: Dropped, incoming: Incoming, asker: Asker, conversation: OpenConversation) -> Upload:
        """The message of a refusal completes "I could not take FILE: "."""
        try:
            upload = await self._store(file, incoming, asker, conversation.now)
        except Refused:
            await self._blobs.delete(file.blob)
            raise
        if upload.blob not in {it.blob for it in conversation.now.uploads}:  # A turn is taken again after a crash.
            conversation.edit(lambda it: it.uploads.append(upload))
        return upload

    async def discard(self, conversation: OpenConversation, uploads: Collection[Upload]) -> None:
        def remove(it: Conversation) -> None:
            it.uploads = [each for each in it.uploads if each.blob not in blobs]

        if blobs := {each.blob for each in uploads}:
            conversation.edit(remove)
            await asyncio.gather(*map(self._blobs.delete, blobs))

    async def discard_older(self, conversation: OpenConversation, newer: Collection[Upload]) -> None:
        """A file of the same name is a newer copy."""
        names = {each.name.lower() for each in newer}
        await self.discard(
            conversation, [it for it in conversation.now.uploads if it.name.lower() in names and it not in newer]
        )

    async def images(self, uploads: Collection[Upload]) -> list[Image]:
        newest = [each for each in uploads if each.image_type][-_MOST_IMAGES:]
        return [Image(each.image_type, content) for each in newest if (content := await self._blobs.get(each.blob))]

    async def _store(self, file: Dropped, incoming: Incoming, asker: Asker, conversation: Conversation) -> Upload:
        name = _safe_name(file.name)
        suffix = PurePosixPath(name).suffix.lower()
        is_image = suffix in _IMAGE_SUFFIXES or file.content_type.startswith("image/")
        if not asker.member:
            raise Refused(MEMBERS_ONLY)
        if is_image and not self._sees:
            raise Refused("I have no language model that can see images")
        if not is_image and suffix not in self._suffixes:
            raise Refused(f"I read only these kinds of file: {', '.join(sorted(self._suffixes))}")
        if sum(each.name != name or bool(each.image_type) for each in conversation.uploads) >= self._limits.uploads:
            raise Refused(f'a conversation holds up to {self._limits.uploads} files; say "new" to start afresh')
        content = await (self._blobs.get(file.blob) if file.blob else self._downloads.fetch(file, incoming))
        if not content:
            raise Refused("it is empty")
        seconds, image_type = self._limits.upload_hours * 3600, ""
        if is_image:
            content = await asyncio.to_thread(_for_a_model, content)
            seconds, image_type = min(seconds, _IMAGE_SECONDS), "image/jpeg"
            await self._blobs.delete(file.blob)
        expires = time.time() + seconds
        stored = file.blob and not is_image
        blob = file.blob if stored else await self._blobs.put(content, user=asker.id, expires=expires)
        return Upload(blob=blob, name=name, user=asker.id, expires=expires, image_type=image_type)


def _safe_name(name: str) -> str:
    """It becomes a file's name on any system: no folder, no leading dot that hides it, no device name."""
    path = PurePosixPath(re.sub(r'[\x00-\x1f<>:"|?*]', "_", name).replace("\\", "/").rstrip(". "))
    stem = path.stem.lstrip(". ~$").encode(errors="replace")[:150].decode(errors="ignore") or "file"
    return re.sub(r"^(?=(con|prn|aux|nul|com\d|lpt\d)\b)", "_", stem, flags=re.IGNORECASE) + path.suffix[:12]


def _for_a_model(content: bytes) -> bytes:
    """Upright, no larger than models look at, and without the place where it was taken."""
    from PIL import Image as Pictures
    from PIL import ImageOps

    try:
        with Pictures.open(io.BytesIO(content), formats=_IMAGE_FORMATS) as opened:
            if opened.width * opened.height > _MOST_PIXELS:
                raise Pictures.DecompressionBombError
            opened.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except Pictures.DecompressionBombError:
        raise Refused(f"it has more than the limit of {_MOST_PIXELS // 1_000_000} megapixels") from None
    except (OSError, ValueError, SyntaxError):
        raise Refused(f"it is damaged, or none of {', '.join(_IMAGE_FORMATS)}") from None
    jpeg = io.BytesIO()
    on_white = Pictures.alpha_composite(Pictures.new("RGBA", picture.size, "white"), picture)
    on_white.convert("RGB").save(jpeg, "JPEG", quality=90)
    return jpeg.getvalue()
