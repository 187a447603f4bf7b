"""Finds a project's legacy chains and rewrites them.

`analysis` follows values, `planning` decides, `rewrites` writes LCEL, and `upgrade` does the rest.
"""
