import pytest
from support.tables import read_file


@pytest.fixture
def read(tmp_path):
    """Save text or bytes, and read them as a table."""

    def save_and_read(content, columns=None, name="log.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(path, columns, **options)

    return save_and_read
