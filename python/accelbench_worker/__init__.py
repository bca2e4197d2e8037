"""The process in which accelbench calls the user's Python packages."""


class Refusal(Exception):
    """The user can mend it."""
