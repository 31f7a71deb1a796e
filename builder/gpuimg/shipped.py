"""Locates the matrix, the templates, the locks and the receipts that come with gpuimg."""

from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel holds them in the package, and a checkout at its top.
DATA = PACKAGE / "data" if (PACKAGE / "data/matrix.yaml").exists() else PACKAGE.parent.parent
