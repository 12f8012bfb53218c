"""A tensor is copied with its values, whatever the layout of its memory."""

import pytest

from grader.rpc import codec

torch = pytest.importorskip("torch")
MATRIX = torch.arange(12.0).reshape(3, 4)
COMPLEX = torch.tensor([1 + 2j, 3 - 4j])
TENSORS = {
    "offset": MATRIX[1:],
    "column": MATRIX[:, 1],
    "one_element_with_stride": MATRIX[1:2, 1],
    "transposed": MATRIX.T,
    "expanded": MATRIX[0].expand(2, 4),
    "scalar": MATRIX[2, 3],
    "empty": MATRIX[:0],
    "conjugate": COMPLEX.conj(),
    "negative_view": COMPLEX[:1].conj().imag,
    "lazy_zeros": torch._efficientzerotensor(3),
    "bfloat16": MATRIX.bfloat16()[1:],
    "bool": MATRIX > 5,
    "large": torch.arange(300_000.0)[1:],
}


@pytest.mark.parametrize("name", TENSORS)
def test_copy_equals_the_tensor(name):
    tensor = TENSORS[name]
    copy = codec.decode(codec.encode(tensor))
    assert (copy.dtype, copy.shape, copy.tolist()) == (tensor.dtype, tensor.shape, tensor.clone().tolist())


def test_copy_is_an_ordinary_tensor_in_any_mode():
    message = codec.encode(MATRIX)
    with torch.inference_mode(), torch.device("meta"):
        copy = codec.decode(message)
    assert not copy.is_inference()
    assert copy.resize_(20)[:12].tolist() == MATRIX.flatten().tolist()
