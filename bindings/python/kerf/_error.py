"""The one exception that Kerf raises."""

import operator
from typing import Any


class Error(Exception):
    """A failure, with a message that names its cause and, if there is one, the remedy.

    `code` is one of "file", "invalid_model", "invalid_input", "invalid_argument", "unsupported",
    "mismatch", "out_of_memory", "cancelled" and "internal".
    """

    __module__ = "kerf"

    def __init__(self, message: str, code: str = "invalid_argument") -> None:
        super().__init__(message)
        self.code = code


def whole_number(name: str, value: Any) -> int:
    """The argument as an int that the library can take, or an Error that names it."""
    try:
        number = operator.index(value)
    except TypeError:
        number = -1
    if not 0 <= number < 2**31:
        raise Error(f"{name} is {value!r}; give a whole number from 0 up")
    return number


def name_list(name: str, value: Any) -> list[str]:
    """The argument as a list of names. One name stands for a list of it."""
    names = [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)
    if not all(isinstance(item, str) for item in names):
        raise Error(f"{name} is {value!r}; give a list of names")
    return names
