"""Sizes and offsets are 64-bit."""

import numpy as np

import bovw


def test_a_signature_matrix_may_have_more_than_2_to_the_31_entries():
    words = np.arange(1, 2**16 + 1, dtype=np.float32)[:, None]
    encoder = bovw.Encoder(coder=bovw.HardAssignment(words), output="csr").fit([words])
    signatures = encoder.transform([words[-1:]] * (2**15 + 1))
    assert np.prod(signatures.shape) > 2**31
    assert signatures[-1, -1] == 1
    assert signatures.nnz == 2**15 + 1
