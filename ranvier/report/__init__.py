"""Whether to trust a model: `details` finds the numbers, and `page` draws those and no others."""
