"""The web app: its static files, and the routes that only it needs."""
