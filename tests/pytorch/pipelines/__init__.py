"""Real models through every door of reknit, and on to the tools that people use next."""
