"""Finding a base model's files, in a folder or on Hugging Face."""

import logging
from pathlib import Path

import huggingface_hub
from huggingface_hub import errors

from symtime_jax.core.errors import ModelError, first_line

logger = logging.getLogger(__name__)


def find_file(model: str, *names: str) -> Path:
    """The first of `names` that the model has. The network is used only if none is on this machine."""
    if Path(model).is_dir():
        for name in names:
            if (Path(model) / name).is_file():
                return Path(model) / name
    else:
        try:
            if path := _cached(model, names) or _downloaded(model, names):
                return path
        except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
            raise ModelError(
                f"The base model {model!r} is neither a folder nor a model that you can read on Hugging Face. "
                "Check its name."
            ) from error
        except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError) as error:
            raise ModelError(
                f"The base model {model!r} is not on this machine and could not be downloaded from Hugging Face. "
                "Check its name and the network, or copy the Hugging Face cache (HF_HOME) from a machine that has it."
            ) from error
        except Exception as error:  # A transfer that breaks off raises whatever the hub's transport does.
            raise ModelError(f"Downloading {model!r} failed: {first_line(error)}. Run the command again.") from error
    raise ModelError(f"{model} has no {names[0]}. Use a whole model, with its config, vocabulary and weights.")


def _cached(model: str, names: tuple[str, ...]) -> Path | None:
    paths = (huggingface_hub.try_to_load_from_cache(model, name) for name in names)
    return next((Path(path) for path in paths if isinstance(path, str)), None)


def _downloaded(model: str, names: tuple[str, ...]) -> Path | None:
    for name in names:
        try:
            path = Path(huggingface_hub.hf_hub_download(model, name))
        except errors.RemoteEntryNotFoundError:
            continue
        logger.info("Downloaded %s of %s.", name, model)
        return path
    return None
