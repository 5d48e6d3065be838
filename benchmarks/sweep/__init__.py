"""Every command, route and page, on a small site and on one ten times the usual size."""
