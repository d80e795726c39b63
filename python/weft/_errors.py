"""The library's errors as exceptions."""


class Error(Exception):
    """A failure in the library. `status` is a weft_status, and the rest is the place in source, if there is one."""

    status = 0
    file: str | None = None
    line: int | None = None
    column: int | None = None


class OutOfMemoryError(Error, MemoryError):
    """On the host or on the device, which stays usable."""


class ArgumentError(Error, ValueError):
    """A wrong device, type, size or range."""


class CompileError(Error):
    """The source is not a valid program."""


class ValidationError(Error):
    """A kernel that was made with `validate` went out of range, or failed an assertion."""


_BY_STATUS: dict[int, type[Error]] = {1: OutOfMemoryError, 2: ArgumentError, 3: CompileError, 7: ValidationError}


def from_library(status: int, message: str, file: str | None, line: int, column: int) -> Error:
    error = _BY_STATUS.get(status, Error)(message)
    error.status, error.file, error.line, error.column = status, file, line or None, column or None
    return error
