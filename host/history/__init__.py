"""Past positions and events in SQLite: packed blocks, hourly summaries, and the questions that they answer."""
