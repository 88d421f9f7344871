"""`from_torch`: exporting a module, translating its ATen ops, and checking the result."""
