"""Rows of text that Snappy cannot compress. Each follows from its key and version, so none need be kept."""

from collections.abc import Iterator

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from interop.harness.measure import MIB

SORT_COLUMN = "rank"

_BATCH_BYTES = 4 * MIB
# Primes, so that multiplying by one modulo another gives every key its own value.
_STARTS, _STRIDE, _RANKS = 67_108_859, 1_000_003, 2_147_483_647
_SHUFFLE = 1_327_217_909

_Numbers = npt.NDArray[np.int64]


class Texts:
    """Rows with the keys below `rows`. Version 0 of each has an empty text, and later ones have `width` bytes."""

    def __init__(self, rows: int, width: int) -> None:
        self.rows = rows
        self._width = width
        self._batch_rows = _BATCH_BYTES // width
        letters = np.random.default_rng(1).integers(ord("!"), ord("~"), _STARTS + width, np.uint8)
        self._texts = np.lib.stride_tricks.sliding_window_view(letters, width)

    def stream(self, ids: _Numbers, version: int, text_type: pa.DataType) -> pa.RecordBatchReader:
        """Return one version of some rows, in small batches."""
        schema = pa.schema([("id", pa.int64()), ("ts", pa.int64()), (SORT_COLUMN, pa.int64()), ("text", text_type)])
        chunks = np.split(ids, range(self._batch_rows, len(ids), self._batch_rows))
        return pa.RecordBatchReader.from_batches(schema, (self._batch(chunk, version).cast(schema) for chunk in chunks))

    def matches(self, found: pa.RecordBatchReader, version: int) -> bool:
        """Say whether `found` has every row once, in any order, with every byte of this version."""
        ids, intact = [np.empty(0, np.int64)], True
        for batch in self._slices(found):
            ids.append(batch["id"].to_numpy().copy())
            intact &= batch.equals(self._batch(ids[-1], version).cast(batch.schema))
        return intact and np.array_equal(np.sort(np.concatenate(ids)), np.arange(self.rows))

    def _slices(self, batches: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from (batch.slice(start, self._batch_rows) for start in range(0, len(batch), self._batch_rows))

    def _batch(self, ids: _Numbers, version: int) -> pa.RecordBatch:
        width = self._width if version else 0
        letters = np.ascontiguousarray(self._texts[(ids * _STRIDE + version) % _STARTS, :width])
        offsets = np.arange(len(ids) + 1, dtype=np.int32) * width
        text = pa.Array.from_buffers(pa.string(), len(ids), [None, pa.py_buffer(offsets), pa.py_buffer(letters)])
        ranks = ids * _SHUFFLE % _RANKS
        return pa.record_batch({"id": ids, "ts": np.full(len(ids), version), SORT_COLUMN: ranks, "text": text})
