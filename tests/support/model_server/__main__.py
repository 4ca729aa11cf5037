"""Serve a script on a free loopback port, and print the URL."""

import argparse
import pkgutil
import sys
import threading
from contextlib import suppress

from model_server.server import ModelServer

parser = argparse.ArgumentParser(prog="python -m model_server", description=__doc__)
parser.add_argument("script", nargs="?", default="model_server:call_then_answer")
parser.add_argument("--latency", type=float, default=0.0, help="seconds for each reply")
parser.add_argument("--slots", type=int, help="work on so many requests at once; queue the rest")
parser.add_argument("--max-in-flight", type=int, help="answer 429 past so many")
parser.add_argument("--until-eof", action="store_true", help="end when stdin closes")
options = vars(parser.parse_args())
script = pkgutil.resolve_name(options.pop("script"))
wait = sys.stdin.read if options.pop("until_eof") else threading.Event().wait

with ModelServer(script, record=False, **options) as server, suppress(KeyboardInterrupt):
    print(server.url, flush=True)
    wait()
