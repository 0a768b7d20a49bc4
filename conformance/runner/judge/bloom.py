"""The bloom filter in a base file's footer."""

import base64

from conformance.runner.judge.cursor import Cursor

MULTIPLIER, MASK = 0x5BD1E995, 0xFFFFFFFF
FORMAT_VERSION, MURMUR = -1, 1


class BloomFilter:
    """A `SIMPLE` or a `DYNAMIC_V0` filter."""

    def __init__(self, text: str, type_code: str) -> None:
        source = Cursor(base64.b64decode(text, validate=True))
        count = 1
        if type_code == "DYNAMIC_V0":
            _header(source)
            _keys_in_each, _keys_in_last, count = source.big(4), source.big(4), source.big(4)
        elif type_code != "SIMPLE":
            raise ValueError(f"unknown bloom filter type {type_code}")
        self._parts = []
        for _ in range(count):
            hashes, size = _header(source)
            self._parts.append((hashes, size, source.take((size + 7) // 8)))

    def __contains__(self, key: str) -> bool:
        return any(_all_set(key.encode(), *part) for part in self._parts)


def _header(source: Cursor) -> tuple[int, int]:
    version, hashes, function, size = source.big(4), source.big(4), source.big(1), source.big(4)
    if version != FORMAT_VERSION or function != MURMUR or hashes < 1 or size < 1:
        raise ValueError("not a bloom filter's header")
    return hashes, size


def _all_set(key: bytes, hashes: int, size: int, bits: bytes) -> bool:
    state = 0
    for _ in range(hashes):
        state = _murmur(key, state)
        bit = min(state, MASK + 1 - state) % size
        if not bits[bit // 8] >> bit % 8 & 1:
            return False
    return True


def _murmur(key: bytes, seed: int) -> int:
    """Hudi's variant of MurmurHash2, as an unsigned number."""
    source = Cursor(key)
    state = seed ^ len(key)
    for _ in range(len(key) // 4):
        word = source.little(4) * MULTIPLIER & MASK
        state = (state * MULTIPLIER ^ (word ^ word >> 24) * MULTIPLIER) & MASK
    if left := len(key) % 4:
        for place in reversed(range(left)):
            state ^= source.big(1) << 8 * place
        state = state * MULTIPLIER & MASK
    state = (state ^ state >> 13) * MULTIPLIER & MASK
    return state ^ state >> 15
