"""The one exception that the library raises for bad input."""


class InputError(ValueError):
    """A file, box or option cannot be used. The message is one line that names the cause."""
