import numpy as np
import pytest

from askdesk.search.vectors import SHORTLIST, VectorFile, write_sketches

SIZE = 8 * SHORTLIST


@pytest.mark.parametrize("dimensions", [100, 384])
def test_the_shortlist_holds_the_nearest_vectors_and_no_hidden_one(tmp_path, dimensions):
    chance = np.random.default_rng(0)
    topics = chance.standard_normal((SIZE // 20, dimensions))
    # Off centre, as a real model's vectors are.
    vectors = (np.repeat(topics, 20, axis=0) + chance.standard_normal((SIZE, dimensions)) + 2).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors.tofile(tmp_path / "vectors")
    write_sketches(tmp_path / "vectors", SIZE, dimensions)
    stored, hidden = VectorFile(tmp_path / "vectors", SIZE, dimensions), np.arange(SIZE) % 2 == 0
    for vector in vectors[::2000]:
        exact = np.argsort(-np.where(hidden, -1, vectors @ vector))[:5]
        assert set(stored.nearest(vector, hidden, 5)) == set(exact)
