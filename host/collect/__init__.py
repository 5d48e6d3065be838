"""Shows what receivers hear, and records readings and surveys."""
