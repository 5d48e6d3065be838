"""The gateway's HTTP API: one module of routes for each subject."""
