"""The networks. Only `causal`, `autoencoder`, `trainer` and `quantize` import TensorFlow."""
