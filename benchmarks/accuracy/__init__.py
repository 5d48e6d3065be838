"""Error in metres on real recordings and on the simulator."""
