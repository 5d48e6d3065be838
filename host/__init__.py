"""What talks to boards and runs on the Pi. Never imports training or TensorFlow."""
