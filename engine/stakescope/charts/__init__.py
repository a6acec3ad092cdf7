"""Chart specifications, and matplotlib figures of them."""
