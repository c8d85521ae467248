"""A shared worker's allocator is tuned only while saredge's calls run."""

import pytest

from saredge.engine.pools import allocator as process


@pytest.fixture
def allocator(monkeypatch):
    state = {}
    monkeypatch.setattr(process, "_mallopt", state.update)
    monkeypatch.delenv("MALLOC_MMAP_THRESHOLD_", raising=False)
    return state


def test_the_last_call_to_end_puts_it_back(allocator, monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")

    def outer():
        with pytest.raises(ZeroDivisionError):
            process.reusing_memory(divmod, 1, 0)
        return dict(allocator)

    assert process.reusing_memory(outer) == {-1: 256 << 20, -3: 8 << 20}
    assert allocator == {-1: 65536, -3: 128 << 10}


def test_a_worker_that_trims_as_usual_is_left_alone(allocator, monkeypatch):
    monkeypatch.delenv("MALLOC_TRIM_THRESHOLD_", raising=False)
    assert process.reusing_memory(divmod, 7, 2) == (3, 1)
    assert not allocator
