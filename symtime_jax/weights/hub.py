"""Finding a base model's files: in a folder, in a bucket, or on Hugging Face as `NAME` or `NAME@REVISION`."""

import logging
from pathlib import Path

import huggingface_hub
from huggingface_hub import errors

from symtime_jax.core.errors import ModelError, first_line
from symtime_jax.core.paths import as_path, is_in_bucket, on_disk

logger = logging.getLogger(__name__)

CONFIG = "config.json"


def is_folder(model: str) -> bool:
    return is_in_bucket(model) or Path(model).is_dir()


def find_file(
    model: str, *names: str, remedy: str = "Use a whole model, with its config, vocabulary and weights."
) -> Path:
    """The first of `names` that the model has, on this machine. Hugging Face is asked only if none is here yet."""
    if is_folder(model):
        for path in (as_path(model) / name for name in names):
            if path.is_file():
                return on_disk(path)
    elif path := _from_hub(model, names):
        return path
    raise ModelError(f"{model} has no {names[0]}. {remedy}")


def revision_of(model: str) -> str | None:
    """The commit that a name on Hugging Face stands for. A folder has none."""
    return None if is_folder(model) else find_file(model, CONFIG).parent.name


def at_revision(model: str, revision: str | None) -> str:
    """The name of the very weights that an adapter was trained on, whatever their repository holds by now."""
    return model if revision is None or is_folder(model) else f"{model.partition('@')[0]}@{revision}"


def _from_hub(model: str, names: tuple[str, ...]) -> Path | None:
    repository, _, revision = model.partition("@")
    try:
        return _cached(repository, revision or None, names) or _downloaded(repository, revision or None, names)
    except errors.GatedRepoError as error:
        raise ModelError(
            f"The base model {repository!r} is gated. Accept its terms on Hugging Face, and log in or set HF_TOKEN."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise ModelError(
            f"{repository} has no revision {revision} on Hugging Face. Check it, or name a folder with a copy of it."
        ) from error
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


def _cached(repository: str, revision: str | None, names: tuple[str, ...]) -> Path | None:
    paths = (huggingface_hub.try_to_load_from_cache(repository, name, revision=revision) for name in names)
    return next((Path(path) for path in paths if isinstance(path, str)), None)


def _downloaded(repository: str, revision: str | None, names: tuple[str, ...]) -> Path | None:
    for name in names:
        try:
            path = Path(huggingface_hub.hf_hub_download(repository, name, revision=revision))
        except errors.RemoteEntryNotFoundError:
            continue
        logger.info("Downloaded %s of %s.", name, repository)
        return path
    return None
