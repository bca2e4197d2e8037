"""Answers accelbench's calls, which come as JSON lines on a socket. src/python/worker.hpp is the other side."""

import json
import os
import sys
import warnings
from typing import Any

PACKAGES = ("torch", "transformers", "peft", "liger_kernel")


class Refusal(Exception):
    """The user can mend it."""


def answer(engines: list[Any], request: dict[str, Any], batch: bytearray) -> dict[str, Any]:
    try:
        if not engines:
            from accelbench_transformers.engine import Engine

            engines.append(Engine(Refusal))
        arguments = request["arguments"] | ({"batch": batch} if batch else {})
        return {"value": getattr(engines[0], request["method"])(**arguments)}
    except Refusal as error:
        return {"refusal": str(error)}
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in PACKAGES:
            remedy = f"{sys.executable} -m pip install {error.name}"
            return {"refusal": f"--engine transformers needs {error.name}. Run `{remedy}`, or name another --python"}
        return {"failure": f"in Transformers, {type(error).__name__}: {error}"}


def main() -> None:
    sys.path[0] = os.path.dirname(os.path.dirname(__file__))
    # Or a pretrained model would download kernels from the Hub, and run other code than a seeded one.
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    warnings.simplefilter("ignore", FutureWarning)  # they are for us, and not for the user
    engines: list[Any] = []
    with open(os.dup(0), "rb") as requests, open(os.dup(0), "w", encoding="utf-8") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for line in requests:
            request = json.loads(line)
            reply = answer(engines, request, bytearray(requests.read(request["bytes"])))
            print(json.dumps(reply), file=replies, flush=True)
    os._exit(0)  # an orderly exit can wait for ranks that have gone


main()
