"""Trainable networks and their export. Needs torch."""
