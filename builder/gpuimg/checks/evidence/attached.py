"""Reads the receipts that are attached to a published image."""

from gpuimg.checks.evidence.receipt import Receipt, convert_fields, parse_fields
from gpuimg.console import printable, say
from gpuimg.errors import InputError
from gpuimg.registry.published import PublishedImage


def attached_receipts(image: PublishedImage) -> list[Receipt]:
    """Return the receipts that name this image. Anyone who can push can attach others."""
    receipts = []
    origin = f"A receipt attached to {image.reference}"
    for content in image.receipt_files():
        try:
            receipt = convert_fields(parse_fields(content, origin), Receipt, origin)
        except InputError as error:
            say(printable(f"Ignoring a receipt. {error}"))
            continue
        if receipt.image_id in image.ids:
            receipts.append(receipt)
        else:
            say(f"Ignoring a receipt. {origin} belongs to another image, {receipt.image_id!a}.")
    return receipts
