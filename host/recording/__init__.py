"""Recording readings and surveys. Nothing here reads a clock: times are passed in."""
