"""A provider's embedding model over HTTP. Texts that share words get vectors that are alike."""

import base64
import re
import zlib

import numpy as np
from aiohttp import web

from tests.fakes.server import FakeServer


class FakeEmbeddings(FakeServer):
    def __init__(self):
        super().__init__()
        self.dimensions = 256
        self.statuses = []
        """The statuses of the next replies. After them comes `status`."""
        self.status = 200
        self.embedded = []
        self.headers = {}
        self.app.router.add_post("/{path:.*}/embeddings", self._embed)

    def keys(self, model="small"):
        """What an expert's table needs in order to use it."""
        return {"embeddings": f"openai:{model}", "embeddings_url": f"{self.url}/v1"}

    async def _embed(self, request):
        body, self.headers = await request.json(), dict(request.headers)
        texts = body["input"]
        if not 0 < len(texts) <= 2048 or not all(text and len(text) <= 32_000 for text in texts):
            self.violations.append("an input that is empty or too long")
        if (status := self.statuses.pop(0) if self.statuses else self.status) != 200:
            error = {"error": {"message": f"Refused for {request.headers.get('Authorization')}"}}
            return web.json_response(error, status=status, headers={"retry-after-ms": "1"})
        self.embedded += texts
        data = [
            {"object": "embedding", "index": index, "embedding": self._vector(text, body.get("encoding_format"))}
            for index, text in enumerate(texts)
        ]
        return web.json_response({"object": "list", "model": body["model"], "data": data[::-1]})

    def _vector(self, text, encoding):
        vector = np.zeros(self.dimensions, np.float32)
        for word in set(re.findall(r"\w{4,}", text.lower())):
            vector[zlib.crc32(word.encode()) % self.dimensions] += 1
        return base64.b64encode(vector.tobytes()).decode() if encoding == "base64" else vector.tolist()
