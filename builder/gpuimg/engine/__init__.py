"""Puts Docker and Podman behind one small protocol. Start with protocol.py and select.py."""
