"""The two kinds of failure that users see. Each carries one line that names the cause."""


class InputError(ValueError):
    """The user's input or settings are wrong (exit code 2)."""


class RunError(RuntimeError):
    """The run failed (exit code 1)."""
