"""The same descent at full speed: the loop of core/descent.py on the engine's fused pass."""
