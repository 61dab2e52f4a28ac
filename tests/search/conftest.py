import pytest

from askdesk.search.reading import worker


@pytest.fixture
def read(tmp_path):
    """The chunks of a file with this name and content."""

    def chunks_of(name, content):
        path = tmp_path / name.rpartition("/")[2]
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return worker.read(path, name)[0]

    return chunks_of
