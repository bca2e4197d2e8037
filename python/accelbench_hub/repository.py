"""One model's files, brought into the Hugging Face cache. src/python/hub.cpp decides when."""

import contextlib
import fnmatch
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
from accelbench_worker import Refusal
from huggingface_hub import errors


@contextlib.contextmanager
def in_our_words() -> Iterator[None]:
    """The library's messages can quote a request, and so the token."""
    try:
        yield
    except Refusal:
        raise
    except errors.GatedRepoError:
        raise Refusal("it is gated. Accept its licence on the Hub, and run `hf auth login` or set HF_TOKEN") from None
    except errors.RepositoryNotFoundError:
        raise Refusal("the Hub has no such model. For a private one, run `hf auth login` or set HF_TOKEN") from None
    except errors.RevisionNotFoundError:
        raise Refusal("the model has no such revision") from None
    except Exception as error:
        cause = error.__cause__ or error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        reason = f"status {status}" if status else getattr(cause, "strerror", None) or type(cause).__name__
        raise Refusal(f"it cannot be downloaded ({reason})") from None


class Repository:
    def open(self, name: str, cache: str, shows_progress: bool) -> None:
        self.name, self.cache = name, cache
        huggingface_hub.logging.set_verbosity_error()
        if not shows_progress:
            huggingface_hub.utils.disable_progress_bars()

    def fetch(self, file: str, revision: str) -> Path:
        return Path(huggingface_hub.hf_hub_download(self.name, file, revision=revision, cache_dir=self.cache))

    def commit(self, revision: str, file: str) -> str:
        """Downloading a file also notes in the cache which commit the revision is."""
        with in_our_words():
            try:
                return self.fetch(file, revision).parent.name
            except errors.EntryNotFoundError as error:
                if isinstance(error, errors.LocalEntryNotFoundError):
                    raise
                raise Refusal(f"it has no {file}") from None

    def choose(self, commit: str, patterns: list[str], with_weights: bool) -> dict[str, Any]:
        """The files to download, and whether the Hub vouched for their being all."""
        with in_our_words():
            try:
                siblings = huggingface_hub.model_info(self.name, revision=commit).siblings
                names, is_listed = [sibling.rfilename for sibling in siblings or []], True
            except errors.HfHubHTTPError:
                names, is_listed = [], False  # a mirror may serve a model's files and not their list

            def has(file: str) -> bool:
                if is_listed:
                    return file in names
                with contextlib.suppress(errors.EntryNotFoundError):
                    return bool(self.fetch(file, commit))
                return False

            files = [name for pattern in patterns for name in fnmatch.filter(names, pattern)]
            if not is_listed:
                files = [pattern for pattern in patterns if "*" not in pattern and has(pattern)]
            return {"files": files + (self.weights(commit, has) if with_weights else []), "is_listed": is_listed}

    def weights(self, commit: str, has: Callable[[str], bool]) -> list[str]:
        """Those that Transformers would load, and no other copy of them."""
        named = json.loads(self.fetch("config.json", commit).read_bytes()).get("transformers_weights")
        first = next(filter(has, [named] if named else ["model.safetensors", "model.safetensors.index.json"]), None)
        if first is None:
            raise Refusal("it has no model.safetensors or model.safetensors.index.json")
        if not first.endswith(".json"):
            return [first]
        return [first, *sorted(set(json.loads(self.fetch(first, commit).read_bytes())["weight_map"].values()))]

    def download(self, commit: str, file: str) -> None:
        with in_our_words():
            self.fetch(file, commit)
