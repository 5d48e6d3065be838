"""The paper's comparison of models, on any site. Only `convolutional` and `dense` import TensorFlow."""
