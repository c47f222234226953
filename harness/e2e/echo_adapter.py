"""An adapter whose models return their inputs. Its argument is code that runs before each reply."""

import json
import os  # noqa: F401
import sys
import time  # noqa: F401

HELLO = {"protocol": 1, "name": "echo", "version": "7.1", "device": "Toy"}

for line in sys.stdin:
    request = json.loads(line)
    action = request["do"]
    reply = {"reply_to": request["id"]}
    if action == "hello":
        reply |= HELLO | {"kinds": ["sequence", "optional", "map"]}
    if action == "run":
        reply["outputs"] = request["inputs"]
        y = request["inputs"][0]
    # The second of external_support.three_cases().
    is_middle = action == "run" and str(y.get("data")).startswith("AABQQQ")
    exec(sys.argv[1])
    print(json.dumps(reply), flush=True)
