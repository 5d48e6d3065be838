"""The gateway under load, over a simulated week, and on real recordings at zone borders."""
