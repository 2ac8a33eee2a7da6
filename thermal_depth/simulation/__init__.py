"""Simulated scenes, cameras and flights with true depth."""
