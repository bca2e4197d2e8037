"""How `accelbench record` enters a job: Python imports this from PYTHONPATH as it starts."""

import importlib.util
import os
import sys

from accelbench_recorder.start import start

# The job gets the path that it would have had, and its own sitecustomize.
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
start()
this_module = sys.modules.pop("sitecustomize")
if importlib.util.find_spec("sitecustomize"):
    importlib.import_module("sitecustomize")
else:
    sys.modules["sitecustomize"] = this_module
