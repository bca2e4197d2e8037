"""Answers accelbench's calls, which come as JSON lines on a socket. src/python/worker.hpp is the other side.

Its arguments are the class whose methods are called, as MODULE.CLASS, and what the user asked for that needs it.
"""

import importlib
import json
import os
import sys
import warnings
from typing import Any

# What pip calls each module that a service may need.
PACKAGES = {name: name for name in ("torch", "transformers", "peft", "accelerate", "liger_kernel", "sacrebleu")}
PACKAGES |= {name: name for name in ("huggingface_hub", "pyarrow", "jinja2")}


def answer(services: list[Any], request: dict[str, Any], batch: bytearray) -> dict[str, Any]:
    from accelbench_worker import Refusal

    service, purpose = sys.argv[1:]
    try:
        if not services:
            module, name = service.rsplit(".", 1)
            services.append(getattr(importlib.import_module(module), name)())
        arguments = request["arguments"] | ({"batch": batch} if batch else {})
        return {"value": getattr(services[0], request["method"])(**arguments)}
    except Refusal as error:
        return {"refusal": str(error)}
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in PACKAGES:
            remedy = f"{sys.executable} -m pip install {PACKAGES[error.name]}"
            return {"refusal": f"{purpose} needs {error.name}. Run `{remedy}`, or name another --python"}
        return {"failure": f"in Python, {type(error).__name__}: {error}"}


def main() -> None:
    sys.path[0] = os.path.dirname(os.path.dirname(__file__))
    # Or a pretrained model would download kernels from the Hub, and run other code than a seeded one.
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    warnings.simplefilter("ignore", FutureWarning)  # they are for us, and not for the user
    services: list[Any] = []
    with open(os.dup(0), "rb") as requests, open(os.dup(0), "w", encoding="utf-8") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for line in requests:
            request = json.loads(line)
            reply = answer(services, request, bytearray(requests.read(request["bytes"])))
            print(json.dumps(reply), file=replies, flush=True)
    os._exit(0)  # an orderly exit can wait for ranks that have gone


main()
