"""Safe handling of the files that users bring and take away."""
