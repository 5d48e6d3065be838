"""What receivers send, as docs/wire.md describes it: the format, its authentication, replay and timing."""
