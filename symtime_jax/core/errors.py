"""Errors that a user can put right. Each message gives the cause and the remedy."""


class SymTimeError(Exception):
    """The base of every error that the command line shows without a traceback."""


class InputError(SymTimeError, ValueError):
    """A story, a hypothesis or a file cannot be used."""


class ModelError(SymTimeError):
    """A model or a checkpoint is missing, damaged or of the wrong kind."""


class ReadError(SymTimeError):
    """A file could not be read to its end, though it may be whole."""


class ConfigError(SymTimeError, ValueError):
    """A setting is missing or out of range."""


def require(condition: bool, message: str) -> None:
    """Refuses a setting unless `condition` holds."""
    if not condition:
        raise ConfigError(message)


def first_line(error: BaseException) -> str:
    """The gist of a library's error, whose full text may run to pages."""
    return str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
