"""The sizes past which input is refused, each set well above real use."""

# Just under the size at which Pillow itself refuses a file.
MAX_PIXELS = 175_000_000
MAX_WORDS = 1 << 20
MAX_DIMENSIONS = 16_384
MAX_REGIONS = 1 << 16
MAX_SIGNATURE_LENGTH = (1 << 31) - 1
MAX_MODEL_BYTES = 64 << 30
MAX_MANIFEST_BYTES = 64 << 20
# Squared distances between larger descriptors would overflow float32.
MAX_MAGNITUDE = 1e15
# Those between smaller ones would vanish.
MIN_MAGNITUDE = 1e-12
