"""The failure that a command reports as a message and exit code 2."""


class UsageError(Exception):
    """A wrong call or unreadable input."""
