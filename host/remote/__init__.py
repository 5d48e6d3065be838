"""Working with a site through its gateway, from a machine that shares no file with it."""
