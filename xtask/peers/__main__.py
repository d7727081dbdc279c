"""Serves one framework on stdio: `python xtask/peers NAME`. `--describe` prints its profile."""

import argparse
import dataclasses
import importlib
import importlib.metadata
import json
import os

import protocol

# Variables with these prefixes can turn on tracing, or a connection to a vendor's service.
VENDOR_SETTINGS = ("DBOS", "LANGCHAIN", "LANGGRAPH", "LANGSMITH", "OTEL")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["langgraph", "dbos"])
    parser.add_argument("--describe", action="store_true")
    args = parser.parse_args()

    # The frameworks read some of them as they are imported.
    for variable in list(os.environ):
        if variable.startswith(VENDOR_SETTINGS):
            del os.environ[variable]
    adapter = importlib.import_module(f"{args.name}_adapter")

    if args.describe:
        versions = {name: importlib.metadata.version(name) for name in adapter.PROFILE.packages}
        print(json.dumps(dataclasses.asdict(adapter.PROFILE) | {"versions": versions}))
    else:
        protocol.serve(adapter.Adapter)


if __name__ == "__main__":
    main()
