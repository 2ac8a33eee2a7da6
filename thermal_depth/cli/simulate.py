"""Write a simulated flight as a ROS 2 bag: thermal, RGB, true depth, and every anchor's sensor.

thermal-depth simulate --out flight --seed 2 --frames 300
"""

import argparse

from thermal_depth.cli.convert import write_recording
from thermal_depth.cli.options import add_out, add_settings, read_settings
from thermal_depth.recordings.simulated import SimulatedRecording
from thermal_depth.settings import FlightSettings
from thermal_depth.simulation.flight import Flight


def configure(parser: argparse.ArgumentParser) -> None:
    add_out(parser, "BAG")
    add_settings(parser, FlightSettings)


def execute(arguments: argparse.Namespace) -> None:
    settings = read_settings(arguments, FlightSettings)
    recording = SimulatedRecording(Flight.from_settings(settings), settings.frames)
    write_recording(recording, recording.rig, arguments)
