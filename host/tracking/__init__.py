"""From rows to windows to positions: the model, and the one tracker that runs it."""
