import tracemalloc

from quat_gpu_node.readers.bags.chunked_file import Contents, Entry


def entries(count):
    for number in reversed(range(count)):
        yield Entry(900 * number, 900 * number + 800, 2**60 + number, 2**64 - 1, frozenset({1, number % 3}))


def test_entries_come_back_whole_and_in_file_order():
    assert list(Contents(entries(10))) == sorted(entries(10))
    assert not Contents([])


def test_a_chunk_costs_only_a_few_numbers():
    tracemalloc.start()
    try:
        contents = Contents(entries(20_000))
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 64 * len(contents)
