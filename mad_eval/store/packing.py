"""Per-token logprobs as blobs."""

import json
import struct
import zlib
from array import array

from mad_eval.records import Logprobs


def pack(logprobs: Logprobs) -> tuple[bytes | None, ...]:
    series = (logprobs.logprob, logprobs.sampled_logprob, logprobs.entropy, logprobs.self_certainty)
    return (
        zlib.compress(json.dumps(logprobs.pieces, separators=(",", ":")).encode(), 1),
        *(
            None if values is None else struct.pack(f"<{len(values)}f", *values)
            for values in series
        ),
    )


def unpack(pieces: bytes, logprob: bytes, *others: bytes | None) -> Logprobs:
    return Logprobs(
        tuple(json.loads(zlib.decompress(pieces))),
        _floats(logprob),
        *(None if blob is None else _floats(blob) for blob in others),
    )


def _floats(blob: bytes) -> array[float]:
    return array("f", struct.unpack(f"<{len(blob) // 4}f", blob))
