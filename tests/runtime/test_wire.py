import numpy as np
import pytest

from sparring.runtime.wire import encoded_with, pack
from sparring.v1.inference_pb2 import PredictRequest


@pytest.mark.parametrize("size", [0, 1, 31, 32, 4095, 4096, 600_000])
def test_arrays_added_to_encoded_bytes_read_as_protobuf_would_have_written_them(size):
    arrays = {
        "flat": np.arange(size, dtype=np.float32),
        "strided": np.arange(6 * size).astype(np.int8).reshape(size, 6)[:, ::2],
    }
    data = encoded_with(expected := PredictRequest(model="m", version=3), 4, arrays)
    pack(arrays, expected.inputs)
    assert PredictRequest.FromString(data) == expected
