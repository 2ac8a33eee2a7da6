"""Scoring models against measured depth."""
