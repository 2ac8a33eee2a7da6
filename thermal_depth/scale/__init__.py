"""From relative depth to metres, with what a robot already measures."""
