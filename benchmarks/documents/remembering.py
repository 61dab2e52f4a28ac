"""Keeps the local model's vectors between runs. The figures for quality do not depend on it; timings never use it."""

import sqlite3
import threading
from hashlib import blake2b

import numpy as np

from askdesk.models.embeddings import LocalEmbedder
from benchmarks.documents.folders import WORK


def remember_vectors():
    WORK.mkdir(parents=True, exist_ok=True)
    kept = sqlite3.connect(WORK / "vectors.db", timeout=60, check_same_thread=False, isolation_level=None)
    kept.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
        "CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB)"
    )
    lock, embed = threading.Lock(), LocalEmbedder._one

    def remembered(embedder, text, asked=False):
        digest = blake2b(text.encode(), digest_size=16).digest()
        with lock:
            row = kept.execute("SELECT vector FROM vectors WHERE digest = ?", [digest]).fetchone()
        if row:
            return np.frombuffer(row[0], np.float32)
        vector = embed(embedder, text, asked)
        with lock:
            kept.execute("REPLACE INTO vectors VALUES (?, ?)", [digest, vector.tobytes()])
        return vector

    LocalEmbedder._one = remembered
