"""Camera models and their calibration files."""
