"""emorank serve"""

import os
from argparse import ArgumentParser, Namespace

import emorank
from emorank.cli import options
from emorank.progress import log

_PORT = 8000


def define(parser: ArgumentParser) -> None:
    parser.epilog = "Beyond loopback, calls need a token. One is made at each start, unless EMORANK_TOKEN sets it."
    parser.add_argument("--archive", metavar="DIR", help="an archive to search, which then supplies the model")
    options.add_address(parser, _PORT)
    add = parser.add_argument_group("limits").add_argument
    add("--max-mb", type=options.positive, metavar="N", help="the largest upload (default: 100)")
    add("--max-minutes", type=options.positive, metavar="N", help="the longest recording (default: 30)")
    add("--queue", type=options.whole, metavar="N", help="requests that may wait for a core (default: 32)")
    options.add_model(parser)


def run(arguments: Namespace) -> int:
    from emorank.web.address import Address
    from emorank.web.serve.app import serve_app
    from emorank.web.serve.limits import Limits
    from emorank.web.server import Server
    from emorank.web.tokens import chosen_token, new_token

    limits = Limits(**options.given(arguments, "max_mb", "max_minutes", "queue"))
    address = Address(**options.given(arguments, "host", "port", "public_url"))
    chosen = chosen_token(os.environ)
    made = None if chosen or address.is_private else new_token()
    with Server(address) as server:
        archive = None if arguments.archive is None else emorank.open_archive(arguments.archive, jobs=arguments.jobs)
        model = options.chosen_model(arguments) or (archive.model if archive else options.load_model(arguments, None))
        app = serve_app(model, server.address, archive, chosen or made, limits)
        print(f"App: {server.address.url}{f'#token={made}' if made else ''}")
        print(f"API: {server.address.url}docs", flush=True)
        if chosen or made:
            log.info("Calls need the token %s.", "in the first link" if made else "from EMORANK_TOKEN")
        log.info("Ctrl-C stops the server.")
        server.run(app)
    return 0
