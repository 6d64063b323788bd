"""`--gin.NAME=VALUE` flags."""

import ast

from symtime_jax.core.errors import ConfigError

# They cannot be declared ahead.
CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}


def as_binding(flag: str) -> str:
    """A flag as a line of gin. Text needs no inner quotes, which shells make easy to lose."""
    name, equals, value = flag.removeprefix("--gin.").partition("=")
    if not (flag.startswith("--gin.") and equals):
        raise ConfigError(f"{flag} is not an option of this command. Set values as --gin.NAME=VALUE.")
    if not value.startswith(("@", "%", "[", "(", "{")):
        try:
            ast.literal_eval(value)
        except (ValueError, SyntaxError):
            value = repr(value)
    return f"{name} = {value}"
