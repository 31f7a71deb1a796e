"""Locates the matrix, the templates, the locks and the receipts that come with gpuimg."""

from pathlib import Path

# In a checkout this folder holds links to them; in a wheel, their contents.
DATA = Path(__file__).parent / "data"
