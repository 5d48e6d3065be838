"""From a survey to a model: radio map, synthetic walks, networks, swarm, quantization and reports."""
