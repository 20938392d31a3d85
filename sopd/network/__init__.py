"""Sensor networks: nodes summarise what they hear, and the daemon groups them by talker."""
