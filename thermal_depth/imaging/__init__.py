"""Frames as pixels: decoding, tone mapping, line images and pictures."""
